"""Input that comes late, and work that fails where it seldom does."""

import errno
import os

import pytest
from textual import events

from zsx.sessions.host import Sessions


def out_of_files(*_, **__):
    raise OSError(errno.EMFILE, os.strerror(errno.EMFILE))


async def test_a_turn_of_the_wheel_that_escape_overtakes_does_nothing(start):
    async with start() as ui:
        await ui.send("/help")
        await ui.see("New session")
        ui.app.post_message(events.MouseScrollDown(None, 60, 12, 0, 0, 0, False, False, False))
        await ui.press("escape")
        await ui.lose("New session")
        await ui.pilot.pause()
        await ui.press(*"still here")
        assert ui.draft == "still here"


async def test_a_session_that_the_system_will_not_start_gives_the_prompt_back(start, server, monkeypatch):
    server.script("Hello.")
    async with start() as ui:
        with monkeypatch.context() as patch:
            patch.setattr(Sessions, "create", out_of_files)
            await ui.send("my task")
            await ui.see("ulimit -n")
        assert ui.draft == "my task"
        await ui.press("enter")
        await ui.see("Hello.")


@pytest.mark.parametrize("command", ["/stats", "/changes"])
async def test_a_dialog_says_what_the_system_would_not_let_it_read(start, server, monkeypatch, command):
    server.script("Hello.")
    async with start() as ui:
        await ui.send("my task")
        await ui.idle()
        monkeypatch.setattr(Sessions, "apart", out_of_files)
        await ui.send(command)
        await ui.see("ulimit -n")
