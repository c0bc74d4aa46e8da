import errno
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.rig import until
from zsx.sessions.file_changes import polling, waiting
from zsx.sessions.file_changes.waiting import FileChanges
from zsx.sessions.watcher import Watcher

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs inotify")
only_inotify = pytest.mark.parametrize("method", [pytest.param("inotify", marks=on_linux)])


# On Linux "fsevents" is the same code over watchfiles' inotify.
@pytest.fixture(params=[pytest.param("inotify", marks=on_linux), "fsevents", "polling"])
def method(request):
    return request.param


@pytest.fixture
def watch(method, monkeypatch):
    monkeypatch.setattr(waiting, "_POLL_S", 0.005)
    monkeypatch.setattr(waiting, "_SYSTEM", "darwin" if method == "fsevents" else sys.platform)
    with ExitStack() as stack:

        def start(*folders, recursive=True):
            places = [(str(folder), recursive) for folder in folders]
            return stack.enter_context(closing(FileChanges(places, poll=method == "polling")))

        yield start


@pytest.fixture
def top(tmp_path):
    (tmp_path / "agent" / "top").mkdir(parents=True)
    return tmp_path / "agent" / "top"


def write(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        file.write("line\n")
    return path


def reported(changes, *paths, or_above=False):
    """All that is reported until these are."""
    seen, deadline = set(), time.monotonic() + 20
    while not all(seen & set(map(str, [path, *(path.parents if or_above else [])])) for path in paths):
        assert time.monotonic() < deadline, seen
        seen |= changes.wait(1)
    return seen


def follows(changes, file):
    """A file, perhaps in new folders, is reported, and then under its own name when it grows."""
    reported(changes, write(file), or_above=True)
    until(lambda: write(file) and str(file) in changes.wait(0.05))
    return True


def test_a_file_is_reported_when_made_written_replaced_and_removed(watch, top, method):
    (top / "a").mkdir()
    changes, file = watch(top), top / "a" / os.fsdecode("é [1].jsonl".encode())
    assert changes.method == method
    for change in (write, write, lambda file: write(top.parent / "new").replace(file), Path.unlink):
        change(file)
        assert reported(changes, file) == {str(file)}


def test_writes_to_a_file_that_stays_open_are_reported(watch, top):
    with (top / "open").open("wb", buffering=0) as file:
        changes = watch(top)
        file.write(b"line")
        assert reported(changes, top / "open") == {str(top / "open")}


def test_reading_and_changes_elsewhere_are_not_reported(watch, top):
    read, inner = write(top / "read"), write(top / "inner" / "file")
    changes = watch(top, top.parent / "missing", recursive=False)
    read.read_text()
    list(top.iterdir())
    for path in (inner, top / "inner" / "new", top.parent / "beside"):
        write(path)
    assert reported(changes, write(top / "last")) == {str(top / "last")}


def test_a_folder_is_picked_up_when_it_comes_and_when_it_comes_again(watch, top):
    folder = top / "home" / "projects"
    changes = watch(folder)
    assert follows(changes, folder / "a" / "file")
    for remove in (shutil.rmtree, lambda path: path.rename(tempfile.mkdtemp(dir=top))):
        for removed in (folder, folder.parent):
            with (folder / "a" / "file").open():  # which keeps a removed folder alive
                remove(removed)
                reported(changes, folder)
                assert follows(changes, folder / "a" / "file")


def test_a_moved_folder_is_followed_under_its_new_name(watch, top):
    write(top / "old" / "inner" / "file")
    changes = watch(top)
    (top / "old").rename(top / "new")
    reported(changes, top / "old", top / "new")
    assert follows(changes, top / "new" / "inner" / "file")
    (top / "new").rename(top.parent / "out")
    reported(changes, top / "new")
    write(top.parent / "out" / "inner" / "file")
    assert reported(changes, write(top / "last")) == {str(top / "last")}


def test_paths_are_spelt_as_given_also_when_places_overlap_and_a_link_is_turned(watch, top, tmp_path):
    (link := tmp_path / "link").symlink_to("agent")
    changes = watch(top, f"{link}/top/", top.parent)
    reported(changes, write(top / "file"), link / "top" / "file")
    (tmp_path / "turned").symlink_to(write(tmp_path / "other" / "top" / "file").parents[1])
    (tmp_path / "turned").replace(link)
    reported(changes, link / "top")
    assert follows(changes, link / "top" / "new") and follows(changes, top / "new")


def test_links_in_a_place_are_followed_unless_they_lead_in_a_circle(watch, top, tmp_path):
    target = write(tmp_path / "outside" / "file")
    (top / "file").symlink_to(target)
    (top / "up").symlink_to("..")
    (top / "loop").symlink_to("loop")
    (target.parent / "back").symlink_to(top)
    changes = watch(top)
    write(target)
    assert reported(changes, top / "file") == {str(top / "file")}
    (top / "folder").symlink_to(target.parent)
    assert follows(changes, top / "folder" / "new")
    write(tmp_path / "saved").replace(target)
    reported(changes, top / "file", top / "folder" / "file")
    assert follows(changes, top / "file")
    (top / "folder").unlink()
    reported(changes, top / "folder")
    write(target.parent / "new")
    assert reported(changes, write(top / "last")) == {str(top / "last")}


def contents(folder):
    files = [folder] if folder.is_file() else [path for path in folder.rglob("*") if path.is_file()]
    return {path: path.read_text() for path in files}


paths = st.lists(st.sampled_from("ab"), max_size=3).map("/".join)
steps = st.tuples(st.sampled_from(["write", "write", "remove", "move", "look"]), paths, paths)


@settings(max_examples=25)
@given(steps=st.lists(steps, min_size=5, max_size=25))
def test_a_copy_kept_from_the_reports_alone_ends_up_right(watch, tmp_path, steps):
    top, copy = Path(tempfile.mkdtemp(dir=tmp_path)) / "top", {}

    def look():
        for changed in map(Path, changes.wait(0.002)):
            for path in [path for path in copy if path.is_relative_to(changed)]:
                del copy[path]
            copy.update(contents(changed))
        return copy == contents(top)

    with closing(watch(top)) as changes:
        for number, (action, path, other) in enumerate(steps):
            with suppress(OSError):
                if action == "write":
                    (top / path).mkdir(parents=True, exist_ok=True)
                    (top / path / "file").write_text("x" * number)
                elif action == "remove":
                    shutil.rmtree(top / path)
                elif action == "move":
                    (top / path).rename(top / other)
                else:
                    look()
        until(look, 10)
        for file in contents(top):
            write(file)
        assert until(look, 10)


def test_a_wait_ends_on_a_timeout_a_wake_or_a_close(watch, top):
    descriptors = psutil.Process().num_fds()
    changes = watch(top)
    assert changes.wait(0) == changes.wait(0.01) == set()
    changes.wake()
    assert changes.wait(1e12) == set()
    with ThreadPoolExecutor() as pool:
        for end in (changes.wake, changes.close):
            pending = pool.submit(changes.wait, None)
            until(changes._waiting.locked)
            end()
            assert pending.result(20) == set()
    changes.wake()
    assert changes.wait(None) == set()
    until(lambda: psutil.Process().num_fds() <= descriptors)


def test_an_unreadable_folder_affects_only_itself(method, top):
    code = """if True:
        import os, sys
        from pathlib import Path
        from tests.sessions.test_file_changes import FileChanges, follows, waiting, write
        import zsx.sessions.file_changes.fsevents
        method = sys.argv[2]
        FileChanges([]).close()  # its imports may be out of the next user's reach
        waiting._POLL_S, waiting._SYSTEM = 0.005, "darwin" if method == "fsevents" else sys.platform
        os.chdir(sys.argv[1])
        if os.getuid() == 0:  # root reads everything
            os.chroot(".")
            os.setuid(65534)
        top = Path.cwd() / "place"
        shut = write(top / "shut" / "file").parent
        shut.chmod(0)
        changes = FileChanges([(str(top), True)], poll=method == "polling")
        follows(changes, top / "open" / "file")
        shut.chmod(0o700)
        follows(changes, shut / "file")
        print(changes.method)
        changes.close()
    """
    top.chmod(0o777)
    command = [sys.executable, "-c", code, top, method]
    assert subprocess.check_output(command, cwd=Path(__file__).parents[2], text=True) == f"{method}\n"


@pytest.mark.parametrize("method", ["fsevents"])
def test_fsevents_does_not_wait_for_a_poll(watch, top, monkeypatch):
    file = write(top / "a" / "file")
    changes = watch(top)
    monkeypatch.setattr(waiting, "_POLL_S", 3600)
    changes.wait(0)
    assert follows(changes, file) and follows(changes, top / "b" / "file")


def test_polling_looks_at_recent_files_each_time_and_at_old_ones_in_turn(top, monkeypatch):
    old = [write(top / f"{number % 6}" / f"{number}") for number in range(600)]
    for path in [*old, *top.iterdir()]:
        os.utime(path, (0, 0))
    recent = write(old.pop())
    polled, asked, stat = polling.PolledFolder(str(top), recursive=True), [], os.stat
    for changed in (recent, recent.with_name("new"), recent):
        write(changed)
        with monkeypatch.context() as patch:
            patch.setattr(os, "stat", lambda path, **options: asked.append(path) or stat(path, **options))
            assert polled.changes() == {str(changed)}
    assert len(asked) < 200
    write(old[300])
    assert set().union(*(polled.changes() for _ in range(22))) == {str(old[300])}


@only_inotify
@pytest.mark.parametrize("at_once", [True, False])
def test_a_place_is_polled_when_the_watches_run_out(watch, top, tmp_path, monkeypatch, at_once):
    from inotify_simple import INotify

    def add_watch(inotify, path, mask, add=INotify.add_watch):
        if path.endswith("one-too-many"):
            raise OSError(errno.ENOSPC, "No space left on device")
        return add(inotify, path, mask)

    monkeypatch.setattr(INotify, "add_watch", add_watch)
    if at_once:
        (top / "one-too-many").mkdir()
    changes = watch(top, tmp_path / "other")
    assert changes.method == ("polling" if at_once else "inotify")
    assert follows(changes, top / "one-too-many" / "file") and follows(changes, tmp_path / "other" / "file")
    assert changes.method == "polling"


@only_inotify
def test_a_network_file_system_is_polled(watch, top, monkeypatch):
    mounts = waiting._mounts()
    assert mounts["/proc/"] == "proc"
    monkeypatch.setattr(waiting, "_mounts", lambda: mounts | {f"{top.resolve()}/": "nfs4"})
    assert [watch(folder).method for folder in (top / "inner", f"{top}-beside")] == ["polling", "inotify"]


@only_inotify
def test_after_an_overflow_everything_is_looked_at_again(watch, top):
    queue = int(Path("/proc/sys/fs/inotify/max_queued_events").read_text())
    if queue > 100_000:
        pytest.skip("the queue is too long to fill quickly")
    files, changes = [write(top / name) for name in "ab"], watch(top)
    for number in range(queue + 1):
        os.utime(files[number % 2])
    (top / "unseen").mkdir()
    reported(changes, top)
    assert follows(changes, top / "unseen" / "file")


@on_linux
def test_an_idle_watcher_sleeps_until_a_linked_config_is_saved(rig, tmp_path, monkeypatch):
    config = rig.sessions.folders.config_file
    config.symlink_to(config.rename(tmp_path / "dotfiles.toml"))
    timeouts, wait, saved = [], FileChanges.wait, threading.Event()
    monkeypatch.setattr(FileChanges, "wait", lambda self, limit: timeouts.append(limit) or wait(self, limit))
    monkeypatch.setattr("zsx.sessions.watcher._LOOK_AGAIN_S", (0.01,))
    watcher = Watcher(rig.sessions, rig.board, saved.set)
    watcher.start()
    try:
        until(lambda: None in timeouts)
        write(tmp_path / "dotfiles.toml")
        assert saved.wait(20)
    finally:
        watcher.stop()
