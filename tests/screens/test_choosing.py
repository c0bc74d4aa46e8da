"""Menus that drop keys, lag and change, on a clock that only the test moves."""

import random

import pytest

from tests.support import mock_tui
from zsx.core.commands import Answer
from zsx.core.errors import Refusal
from zsx.drivers.panes.screens.choosing import Choosing
from zsx.drivers.panes.screens.menus import picks_for
from zsx.drivers.panes.screens.reading import read_screen
from zsx.drivers.panes.screens.terminal import Terminal

KEYS = {"up": mock_tui.UP, "down": mock_tui.DOWN, "enter": "\r", "escape": "\x1b", "space": " "}


class Unsteady(Terminal):
    def __init__(self, menu, width=80, dropped=0, lag_s=0.0):
        super().__init__(None, None, "claude")
        self.menu, self.chosen, self.pressed = menu, [], []
        self.after_key = lambda: None
        self._width, self._dropped, self._lag_s = width, dropped, lag_s
        self._clock, self._under_way = 0.0, []

    def now(self):
        return self._clock

    async def look(self):
        self._clock += 0.05
        while self._under_way and self._under_way[0][0] <= self._clock:
            key = self._under_way.pop(0)[1]
            if self.menu and (labels := self.menu.take(KEYS[key])) is not None:
                self.chosen.append(labels)
                self.menu = None
            self.after_key()
        return read_screen("claude", "\n".join(self.menu.rows(self._width) if self.menu else []), 0)

    async def press(self, key):
        self.pressed.append(key)
        if len(self.pressed) > self._dropped:
            self._under_way.append((self._clock + self._lag_s, key))

    async def answer(self, choice, text=""):
        menu = (await self.look()).menu
        await Choosing(self, menu).choose(picks_for(menu, Answer("r", choice, text)))


@pytest.fixture(autouse=True)
def _no_pauses(monkeypatch):
    monkeypatch.setattr("zsx.drivers.panes.screens.terminal._GLANCE_S", 0)


async def test_exactly_what_was_meant_is_chosen():
    for seed in range(40):
        chance = random.Random(seed)
        labels = [f"Option {at}" + " and more" * chance.randrange(8) for at in range(chance.randint(2, 11))]
        menu = mock_tui.Menu(
            chance.choice(["single", "multiple"]), "Which?", labels, chance.randrange(len(labels))
        )
        menu.ticked = {at for at in range(len(labels)) if chance.random() < 0.3}
        meant = chance.sample(labels, chance.randint(1, 2) if menu.kind == "multiple" else 1)
        terminal = Unsteady(menu, chance.choice([36, 80]), chance.randrange(4), chance.choice([0, 0.2, 0.8]))
        await terminal.answer("reply", "\n".join(meant))
        assert terminal.chosen == [sorted(meant, key=labels.index)], seed


@pytest.mark.parametrize("keys_before", [1, 2])
async def test_a_menu_that_is_replaced_gets_no_more_keys(keys_before):
    terminal = Unsteady(mock_tui.approval("ls"))

    def replace():
        if len(terminal.pressed) == keys_before:
            terminal.menu = mock_tui.approval("rm -r src")

    terminal.after_key = replace
    with pytest.raises(Refusal, match="no longer asks"):
        await terminal.answer("allow")
    assert (terminal.chosen, len(terminal.pressed)) == ([], keys_before)


async def test_one_yes_never_approves_the_same_command_twice():
    terminal = Unsteady(mock_tui.approval())

    def ask_again():
        terminal.menu = terminal.menu or mock_tui.approval()

    terminal.after_key = ask_again
    with pytest.raises(Refusal, match="the same again"):
        await terminal.answer("allow")
    assert terminal.chosen == [["Yes"]]


async def test_a_frozen_menu_gets_no_enter():
    terminal = Unsteady(mock_tui.approval(), dropped=1000)
    with pytest.raises(Refusal, match="does not follow"):
        await terminal.answer("deny")
    assert "enter" not in terminal.pressed
