"""Panes in the app: a real tmux, with a program in it that behaves like Claude Code."""

import os
import shlex
import threading
from functools import partial
from pathlib import Path

import pytest

from tests.support import mock_claude
from tests.support.mock_tui import entries
from tests.support.multiplexers import tmux
from tests.support.rig import is_gone
from tests.ui.driver import NARROW
from tests.ui.terminal import Terminal
from zsx.core import events as ev
from zsx.core.driven import ConversationLinked
from zsx.core.values import Request


@pytest.fixture
def claude(need, monkeypatch):
    """Puts the program on the PATH, and gives what it has heard."""
    need("tmux")
    folder = mock_claude.install(Path.home() / "bin")
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")
    return partial(entries, Path.home() / "claude")


def is_followed():
    return any(thread.name == "zsx-live-screen" for thread in threading.enumerate())


async def test_a_pane_is_started_written_to_answered_and_revived(start, claude):
    async with start() as ui:
        await ui.send("/pane")
        await ui.see("Start in a pane", "/pane claude")
        await ui.press("enter")
        await ui.see("◉ LIVE", "? for shortcuts", "in a pane")
        for count, line in enumerate(("/agents", "!ls"), 1):
            await ui.send(line)
            await ui.until(lambda: len(claude("submit")) == count and not ui.desk.running())  # noqa: B023
        assert claude("submit") == ["/agents", "!ls"]
        await ui.press("shift+tab")
        await ui.see("sets that in its own interface")
        await ui.send("several")
        await ui.see("asks:")
        options = ui.desk.session.requests[0].request.options
        await ui.press("ctrl+t", " ", "down", " ", " ", "down", " ")
        await ui.see("answer with 2 ticked")
        await ui.press("enter")
        await ui.until(lambda: claude("choice") == [[options[0], options[2]]])
        await ui.send("exit")
        await ui.see("Closed", "enter revives it")
        await ui.press("enter")
        await ui.see("◉ LIVE", "? for shortcuts")
        pid = ui.desk.session.open_pane.pid
        await ui.send("/archive")
        await ui.see("Its pane is closed")
        await ui.press("y")
        await ui.until(lambda: is_gone(pid) and not is_followed())


async def test_the_screen_is_in_colour_beside_or_below_the_transcript(start, need):
    need("tmux")
    script = r"printf '\033[31m赤い\033[0m [b]text\n'; exec cat"
    async with start() as ui:
        await ui.send(f"/pane sh -c {shlex.quote(script)}")
        await ui.see("赤い [b]text")
        strips = ui.app.screen._compositor.render_strips()
        assert [it.style.color.number for strip in strips for it in strip if it.text == "赤い"] == [1]

        def log(*events):
            for record in ui.desk.sessions.log.append(ui.desk.session.id, events):
                ui.desk.sessions.queue.put(record)

        log(ConversationLinked("c1"), ev.SystemNote("notice", "In the transcript"))
        await ui.until(lambda: any("In the transcript" in it and "赤い [b]text" in it for it in ui.lines))
        await ui.pilot.resize_terminal(*NARROW)
        await ui.until(lambda: "│ ◉ LIVE" not in ui.text)
        assert ui.text.index("In the transcript") < ui.text.index("◉ LIVE") < ui.text.index("赤い [b]text")
        await ui.press("f10")
        await ui.lose("In the transcript")
        await ui.press("f10")
        await ui.see("In the transcript", "F12 attach")
        await ui.until(lambda: not is_followed())
        options = tuple(f"check {letter}" for letter in "abcdefghijkl")
        log(ev.RequestOpened(Request("r1", "question", "", "ask", "Which?", options=options, multiple=True)))
        await ui.see("asks: Which?")
        await ui.press("ctrl+t", " ", "up", " ")
        await ui.see("▸ 12 [✓] check l", "↑ 6 more", "answer with 2 ticked")


async def test_a_running_pane_is_adopted_and_let_go(start, claude, project):
    async with start(size=NARROW) as ui:
        await ui.send("/adopt")
        await ui.see("No pane is there to adopt")
        tmux("new-session", "-d", "-s", "logs", "cat")
        tmux("new-session", "-d", "-s", "work", "-c", str(project), "claude")
        await ui.until(lambda: "for shortcuts" in tmux("capture-pane", "-p", "-t", "work"))
        await ui.press("escape")
        await ui.send("/adopt")
        await ui.see("▸ ● Claude Code", "work:0.0", "logs:0.0")
        await ui.press("enter")
        await ui.see("◉ LIVE", "? for shortcuts")
        pid = ui.desk.session.open_pane.pid
        await ui.send("/delete")
        await ui.see("goes on running")
        await ui.press("y")
        await ui.see("Deleted")
        assert not is_gone(pid)


def test_one_key_attaches_and_the_whole_screen_comes_back(server, claude, project):
    with Terminal(project) as terminal:
        terminal.see("Type a task")
        terminal.type("/pane claude\r")
        terminal.see("? for shortcuts")
        terminal.type("\x1b[24~")  # F12
        terminal.see("To come back to zsx: ctrl+b then d")
        terminal.type("\r")
        terminal.until(lambda: tmux("list-clients"), "the attach")
        terminal.type("by hand")
        terminal.until(lambda: "by hand" in tmux("capture-pane", "-p"), "the typing")
        tmux("detach-client")
        for text in ("◉ LIVE", "by hand", "F1 help"):
            terminal.see(text)
        terminal.type("\x11")  # an idle pane is not at work, so nothing is asked
        assert terminal.exit_status() == 0
