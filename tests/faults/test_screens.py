"""A terminal that is tiny, resized, or taken away for a while. ZSX_TEST_EVERY_KEY=1 also presses each dialog's keys."""

import os
import signal
import termios

import psutil
import pytest

from tests.support.model_server import Call
from tests.support.repositories import commit
from tests.ui.terminal import Terminal
from zsx.config.actions import ACTIONS

EVERY_KEY = bool(os.environ.get("ZSX_TEST_EVERY_KEY"))
LEAVING = ("quit", "demo", "interrupt", "editor", "stop")
OPENERS = [
    name for name, it in ACTIONS.items() if ("anywhere" in it.keys or it.command) and name not in LEAVING
]
SIZES = [(24, 8), (20, 5), (1, 1), (200, 2), (2, 60)] if EVERY_KEY else [(24, 8)]


@pytest.mark.parametrize("size", SIZES, ids=str)
async def test_every_dialog_opens_on_a_tiny_screen(start, server, project, size):
    commit(project, {"a.py": ""})
    server.default = "Fine."
    server.script(
        Call("write", path="b.py", content="x = 1\n"),
        "| a | b |\n|-|-|\n| 漢 | `c` |",
        Call("bash", command="true"),
    )
    async with start() as ui:
        await ui.send("/mode edit")
        await ui.send("alpha")
        await ui.idle()
        await ui.send("/remember Kiwis are peeled before each commit.")
        await ui.send("more")
        await ui.see("wants: true")
        session, seen = ui.desk.session.id, set()
        await ui.app.mount_dialog_frame()
        await ui.pilot.resize_terminal(*size)
        for action in OPENERS:
            ui.app.show(session)
            ui.desk.perform(action, "")
            await ui.handled()
            assert len(ui.lines) == size[1]
            if dialog := ui.app.dialog:
                seen.add(type(dialog))
            if EVERY_KEY:
                await ui.pilot.pause(0.2)
                print(f"{action}\n{ui.text}")
                for key in (
                    "down",
                    "pagedown",
                    "end",
                    "up",
                    "right",
                    "left",
                    "tab",
                    "tab",
                    "tab",
                    "tab",
                    "x",
                    "home",
                ):
                    await ui.press(key)
                    assert ui.lines
                for other in ((120, 36), size):
                    await ui.pilot.resize_terminal(*other)
            ui.app.close_dialog()
        assert len(seen) >= 15
        ui.app.show(session)
        await ui.pilot.resize_terminal(120, 36)
        await ui.see("alpha", "PENDING TOOLS")


async def test_a_screen_that_is_too_small_says_so_and_nothing_is_approved_unseen(start, server, project):
    server.script(Call("bash", command="touch ran"), "Done.")
    async with start((20, 5)) as ui:
        await ui.press(*"alpha")
        await ui.see("Too small", "24×8", "› alpha")
        await ui.press("enter")
        await ui.until(lambda: ui.desk.session.requests)
        await ui.press(*"a draft", "ctrl+t")
        await ui.see("esc close")
        await ui.press("enter", "y", "t", "n")
        assert not ui.desk.answered and ui.app.dialog and not ui.app.dialog.text
        for size in ((1, 1), (120, 36)):
            await ui.pilot.resize_terminal(*size)
        await ui.see("touch ran", "y allow")
        await ui.press("escape")
        await ui.see("a draft", "PENDING TOOLS")


def test_the_app_takes_the_terminal_back_after_sigstop(server, project):
    with Terminal(project) as terminal:
        cooked = termios.tcgetattr(terminal.slave)
        cooked[3] |= termios.ECHO | termios.ICANON
        terminal.see("Type a task")
        terminal.type("before")
        terminal.see("before")
        terminal.process.send_signal(signal.SIGSTOP)
        process = psutil.Process(terminal.process.pid)
        terminal.until(lambda: process.status() == psutil.STATUS_STOPPED, "the stop")
        termios.tcsetattr(terminal.slave, termios.TCSANOW, cooked)  # as a shell does
        terminal.output = b""
        terminal.process.send_signal(signal.SIGCONT)
        terminal.see("Type a task")
        assert not terminal.echoes
        terminal.type(" after")
        terminal.see("before after")
