"""The keyboard, in real tmux."""

import asyncio
import os
import sys
from pathlib import Path

import pytest

from tests.support import mock_tui
from tests.support.multiplexers import private_tmux
from tests.support.real_agents import comes_true
from zsx.core.commands import Answer
from zsx.core.errors import Refusal, UsageError, ZsxError
from zsx.drivers.panes.backends import backend
from zsx.drivers.panes.backends.backend import Launch
from zsx.drivers.panes.screens.keyboard import Keyboard
from zsx.drivers.panes.screens.reading import read_screen


class Desk:
    def __init__(self, project, *command, agent="claude"):
        self.log = project / "log"
        self.tmux = backend("tmux", os.environ)
        command = command or (sys.executable, "-S", mock_tui.__file__, str(self.log))
        self.pane = self.tmux.start(Launch("agent", command, str(project), dict(os.environ), 60, 24))
        self.keyboard = Keyboard(self.tmux, self.pane, agent)

    def look(self):
        return read_screen("claude", self.tmux.capture(self.pane), 0)

    def until(self, is_awaited):
        assert comes_true(lambda: is_awaited(self.look()), 20), self.look().text
        return self.look()

    def touch(self, ending):
        Path(f"{self.log}.{ending}").touch()

    def recorded(self, kind):
        return mock_tui.entries(self.log, kind)

    async def answer(self, prompt, choice, text=""):
        await self.keyboard.submit(prompt)
        await self.keyboard.answer(self.until(lambda sight: sight.menu).menu, Answer("r", choice, text))

    def after_paste(self, happening):
        paste = self.tmux.paste

        def paste_and_more(pane, text):
            self.tmux.paste = paste
            paste(pane, text)
            happening()

        self.tmux.paste = paste_and_more


@pytest.fixture
def open_desk(project, need):
    need("tmux")
    with private_tmux():
        yield lambda *command, **options: Desk(project, *command, **options)


@pytest.fixture
def desk(open_desk):
    return open_desk()


@pytest.mark.prevents("unsent prompt")
async def test_each_prompt_arrives_whole_and_once(desk):
    prompts = [
        "one\n\n  two",
        "héllo 日本語 👩‍👧",
        "ends in \\",
        "!ls",
        "/x @y",
        "1. a\n2. b",
        "long line\n" * 10_000 + ".",
    ]
    for prompt in prompts:
        await desk.keyboard.submit(prompt)
    await desk.keyboard.submit("a\r\nb\x1b[201~\x03\n")
    assert desk.recorded("submit") == [*prompts, "a\nb[201~"]
    with pytest.raises(UsageError, match="empty"):
        await desk.keyboard.submit(" \n")
    await desk.keyboard.submit("exit")
    assert desk.recorded("submit")[-1] == "exit"


async def test_menus_are_answered(desk):
    await desk.answer("approve", "always")
    await desk.answer("choose", "reply", "mauve")
    await desk.answer("several", "reply", "Olives\nCheese")
    await desk.answer("choose", "deny")
    await desk.answer("approve", "deny", "use ls")
    assert desk.recorded("choice") == [[mock_tui.ALWAYS], ["mauve"], ["Cheese", "Olives"], [], ["No"]]
    assert desk.recorded("submit")[-2:] == ["approve", "use ls"]


async def test_a_users_draft_is_left_alone(desk):
    desk.until(lambda sight: sight.doing)
    desk.tmux.type(desk.pane, "my own")
    desk.until(lambda sight: sight.draft == "my own")
    with pytest.raises(Refusal, match="holds a draft, “my own”"):
        await desk.keyboard.submit("hello")
    assert (desk.look().draft, desk.recorded("submit")) == ("my own", [])


async def test_enter_never_lands_on_a_menu_that_opens_after_the_paste(desk):
    def ask():
        desk.until(lambda sight: sight.draft)
        desk.touch("ask")
        desk.until(lambda sight: sight.menu)

    desk.after_paste(ask)
    for _ in range(2):
        with pytest.raises(Refusal, match="is asking"):
            await desk.keyboard.submit("hello")
    assert desk.recorded("choice") == []
    await desk.keyboard.answer(desk.look().menu, Answer("r", "deny"))
    await desk.keyboard.submit("hello")
    assert desk.recorded("submit") == ["hello"]


@pytest.mark.prevents("unsent prompt")
async def test_a_prompt_that_is_not_taken_is_reported(desk, monkeypatch):
    monkeypatch.setattr("zsx.drivers.panes.screens.keyboard._TAKE_S", 0.05)
    desk.touch("deaf")
    with pytest.raises(ZsxError, match="did not take the prompt"):
        await desk.keyboard.submit("hello")
    assert desk.recorded("submit") == []


@pytest.mark.prevents("unsent prompt")
async def test_an_enter_that_was_swallowed_is_pressed_again(desk):
    desk.touch("deaf")
    press, presses = desk.tmux.press, []

    def press_and_count(pane, *keys):
        if presses:
            Path(f"{desk.log}.deaf").unlink(missing_ok=True)
        presses.extend(keys)
        press(pane, *keys)

    desk.tmux.press = press_and_count
    await desk.keyboard.submit("one\ntwo\nthree")
    assert desk.recorded("submit") == ["one\ntwo\nthree"]


@pytest.mark.prevents("unsent prompt")
async def test_a_program_that_gets_only_one_enter_gets_it_after_the_paste_is_over(open_desk):
    desk = open_desk(agent=None)
    desk.until(lambda sight: sight.doing == "idle")
    await desk.keyboard.submit("one\ntwo\nthree")
    assert comes_true(lambda: desk.recorded("submit") == ["one\ntwo\nthree"], 20)


@pytest.mark.prevents("unsent prompt")
async def test_a_paste_that_lost_its_start_is_reported_and_not_sent(desk, monkeypatch):
    """As in vim's normal mode, where the first letters are commands."""
    monkeypatch.setattr("zsx.drivers.panes.screens.keyboard._SHOW_S", 0.05)
    paste = desk.tmux.paste
    desk.tmux.paste = lambda pane, text: paste(pane, text.partition("i")[2])
    with pytest.raises(ZsxError, match="does not show the whole prompt"):
        await desk.keyboard.submit("fix the tests")
    desk.until(lambda sight: sight.draft == "x the tests")
    assert desk.recorded("submit") == []


async def test_a_cancelled_prompt_does_not_mix_with_the_next(desk):
    loop = asyncio.get_running_loop()
    desk.after_paste(lambda: loop.call_soon_threadsafe(sending.cancel))
    sending = asyncio.create_task(desk.keyboard.submit("first\nof two"))
    with pytest.raises(asyncio.CancelledError):
        await sending
    await desk.keyboard.submit("second")
    assert desk.recorded("submit") == ["second"]


async def test_an_interrupted_prompt_that_is_put_back_is_cleared(desk):
    await desk.keyboard.submit("early\nand more")
    await desk.keyboard.interrupt()
    assert (desk.look().draft, desk.recorded("end")) == ("", ["interrupted"])


@pytest.mark.prevents("unsent prompt")
async def test_an_unknown_program_gets_its_prompt_but_no_answer(open_desk):
    script = 'printf "say: "; read a; printf "got $a. Delete it? [y/N] "; read b; echo deleted; read c'
    desk = open_desk("sh", "-c", script, agent=None)
    await desk.keyboard.submit("hello")
    desk.until(lambda sight: "got hello." in sight.text)
    with pytest.raises(Refusal, match="is asking"):
        await desk.keyboard.submit("yes please")
    assert desk.look().text.endswith("[y/N]")
