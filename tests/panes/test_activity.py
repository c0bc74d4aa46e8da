import asyncio
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import psutil
import pytest
from msgspec.structs import replace

from tests.panes.multiplexing import Recorded, eventually, launch
from zsx.core.driven import Pane
from zsx.drivers.panes import activity
from zsx.drivers.panes.activity import Activity
from zsx.drivers.panes.backends import backend
from zsx.drivers.panes.processes import is_alive, terminal_of

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs inotify")


@pytest.fixture
def tmux(need):
    need("tmux")
    return backend("tmux", os.environ)


def draw(pane):
    terminal = os.open(terminal_of(pane.pid), os.O_WRONLY | os.O_NOCTTY)
    os.write(terminal, b".")
    os.close(terminal)


@on_linux
async def test_it_wakes_for_its_own_pane_once_for_a_run_of_writes(tmux, project):
    pane, other = Recorded(tmux, project / "a").pane, Recorded(tmux, project / "b").pane
    descriptors = psutil.Process().num_fds()
    with closing(Activity(pane)) as watch:
        draw(other)
        assert not await watch.wait(0.01)
        for _ in range(200):
            draw(pane)
        assert await watch.wait(0)
        assert not await watch.wait(0)

        cancelled = asyncio.create_task(watch.wait(60))
        await asyncio.wait([cancelled], timeout=0.01)
        cancelled.cancel()
        await asyncio.wait([cancelled])
        asyncio.get_running_loop().call_later(0.01, draw, pane)
        assert await watch.wait(60)
    assert psutil.Process().num_fds() == descriptors


@pytest.mark.parametrize("has_pidfd", [True, False])
def test_it_wakes_on_another_thread_when_the_process_ends(tmux, project, monkeypatch, has_pidfd):
    if not has_pidfd:
        monkeypatch.delattr(os, "pidfd_open", raising=False)
    pane = tmux.start(launch(project, "cat"))

    async def until_it_ends():
        with closing(Activity(pane)) as watch:
            asyncio.get_running_loop().call_later(0.01, os.kill, pane.pid, 9)
            return [await watch.wait(60), await watch.wait(60)]

    with ThreadPoolExecutor() as threads:
        assert threads.submit(asyncio.run, until_it_ends()).result() == [True, True]
    assert not is_alive(pane)


@on_linux
@pytest.mark.parametrize("fault", ["refused", "silent"])
async def test_without_inotify_it_asks_for_a_look_now_and_then(tmux, project, monkeypatch, fault):
    def add_watch(*_):
        if fault == "refused":
            raise OSError("No space left on device")

    monkeypatch.setattr("inotify_simple.INotify.add_watch", add_watch)
    monkeypatch.setattr(activity, "_works", activity._works.__wrapped__)
    monkeypatch.setattr(activity, "_POLL_S", 0.02)
    with closing(Activity(tmux.start(launch(project, "cat")))) as watch:
        assert await watch.wait(10)


def test_a_terminal_whose_date_moves_has_drawn(project):
    terminal = project / "terminal"
    terminal.touch()
    sensor = activity._Dated(str(terminal), ExitStack())
    assert not sensor.has_drawn()
    os.utime(terminal, (1, 1))
    assert [sensor.has_drawn(), sensor.has_drawn()] == [True, False]


async def test_a_zombie_or_a_later_process_with_the_pid_is_not_alive():
    with psutil.Popen(["sleep", "60"]) as process:
        pane = Pane("tmux", "", "%0", process.pid, process.create_time(), "/")
        earlier = replace(pane, process_started=pane.process_started - 60)
        states = is_alive(pane), is_alive(earlier)
        with closing(Activity(earlier)) as watch:
            has_woken = await watch.wait(0)
        process.kill()
        assert states == (True, False) and has_woken
        eventually(lambda: process.status() == psutil.STATUS_ZOMBIE)
        assert not is_alive(pane)
