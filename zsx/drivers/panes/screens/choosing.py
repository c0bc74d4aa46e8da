"""Pressing the keys that answer a menu. Each is pressed just after a look that showed the same menu."""

from zsx.core.errors import Refusal
from zsx.drivers.panes.backends.backend import Key
from zsx.drivers.panes.screens.menus import Menu, Option, Picks
from zsx.drivers.panes.screens.reading import Sight
from zsx.drivers.panes.screens.screen import squeezed
from zsx.drivers.panes.screens.terminal import Terminal

_ECHO_S = 0.6  # after this a key counts as dropped, and the next is given longer
_STILL_S = 0.06
_NEW_S = 0.4  # for so long a menu may take arrows but no Enter
_LEAVE_S = 2.0
_MOST_DROPPED = 6
_MOST_REPEATS = 3
_MOST_KEYS = 300


class Choosing:
    def __init__(self, terminal: Terminal, menu: Menu) -> None:
        self._terminal, self._menu = terminal, menu
        self._name = terminal.rules.label
        self._pressed = self._dropped = 0
        self._may_lag = False

    async def choose(self, picks: Picks) -> None:
        await self._see(await self._terminal.watch(lambda sight: sight.menu, _ECHO_S))
        if self._menu.cursor < 0:
            raise Refusal(
                f"The screen does not show which option {self._name} has chosen. Attach, and answer there."
            )
        if not picks.options:
            await self._leave("escape")
            return
        old_at = self._terminal.now() + _NEW_S
        await self._wake()
        await self._changes(old_at - self._terminal.now())
        last = picks.options[-1]
        if self._menu.is_multiple:
            await self._tick(picks.options)
        if picks.written:
            await self._write(last, picks.written)
            last = self._menu.options[self._menu.cursor]
        if self._menu.is_multiple:
            last = self._menu.having("finish") or self._menu.options[self._menu.cursor]
        await self._go_to(last)
        if self._menu.is_multiple and self._wrongly_ticked(picks.options):
            raise self._stuck()
        await self._leave("enter")

    async def _see(self, sight: Sight) -> None:
        if sight.menu is None:  # it may be half drawn
            sight = await self._terminal.watch(lambda sight: sight.menu, _STILL_S)
        if sight.menu is None or sight.menu.key != self._menu.key:
            raise Refusal(f"{self._name} no longer asks this, so nothing was chosen. See what it shows now.")
        self._menu = sight.menu

    async def _changes(self, within_s: float) -> bool:
        before = self._menu
        await self._see(await self._terminal.watch(lambda sight: sight.menu != before, within_s))
        return self._menu != before

    async def _press(self, key: Key) -> bool:
        """Says whether the key showed."""
        if self._dropped >= _MOST_DROPPED or self._pressed >= _MOST_KEYS:
            raise self._stuck()
        await self._terminal.press(key)
        self._pressed += 1
        patience_s = _ECHO_S * min(1 + self._dropped, 3)
        if not await self._changes(patience_s):
            self._dropped, self._may_lag = self._dropped + 1, True
            return False
        while self._may_lag:  # a key that seemed dropped may only be late
            self._may_lag = await self._changes(patience_s)
        return True

    async def _step(self, is_onward: bool) -> bool:
        if self._menu.is_sideways:
            return await self._press("right" if is_onward else "left")
        return await self._press("down" if is_onward else "up")

    async def _wake(self) -> None:
        """A new menu may drop keys. An arrow finds that out, as it can be repeated and Enter cannot."""
        while len(self._menu.options) > 1 and not await self._step(self._menu.cursor == 0):
            pass

    async def _go_to(self, option: Option) -> None:
        while (distance := self._distance(option)) or await self._changes(_STILL_S):
            if distance:
                await self._step(distance > 0)

    def _distance(self, option: Option) -> int:
        options, cursor = self._menu.options, self._menu.cursor
        if (at := next((at for at, each in enumerate(options) if _is_same(each, option)), None)) is not None:
            return at - cursor
        numbers = [each.number for each in options if each.number]
        if option.number and numbers and option.number not in numbers:  # scrolled out of view
            return option.number - numbers[0]
        raise Refusal(f"{self._name} no longer offers “{option.label}”, so nothing was chosen. Answer again.")

    def _wrongly_ticked(self, wanted: tuple[Option, ...]) -> list[Option]:
        boxes = (each for each in self._menu.options if each.is_ticked is not None)
        return [each for each in boxes if each.is_ticked != any(_is_same(each, pick) for pick in wanted)]

    async def _tick(self, wanted: tuple[Option, ...]) -> None:
        while wrong := [each for each in self._wrongly_ticked(wanted) if each.role != "writes"]:
            await self._go_to(wrong[0])
            if self._menu.options[self._menu.cursor].is_ticked == wrong[0].is_ticked:
                await self._press("space")

    async def _write(self, option: Option, text: str) -> None:
        await self._go_to(option)
        await self._terminal.paste(text)
        await self._see(await self._terminal.watch(lambda sight: _shows(sight.menu, text), _LEAVE_S))
        if not _shows(self._menu, text):
            raise self._stuck()

    async def _leave(self, key: Key) -> None:
        """A yes is given once: the next approval may look just like this one."""
        asked = self._menu
        is_yes = key == "enter" and asked.options[asked.cursor].role in ("allow", "always")
        for _ in range(1 if is_yes else _MOST_REPEATS):
            if (await self._terminal.confirm(key, lambda sight: sight.menu != asked, _LEAVE_S)).menu != asked:
                return
        raise Refusal(f"{self._name} still asks this, or asks the same again. Answer once more, or attach.")

    def _stuck(self) -> Refusal:
        return Refusal(
            f"{self._name} does not follow the keys, so nothing was chosen. Attach, and answer there."
        )


def _is_same(shown: Option, meant: Option) -> bool:
    if meant.role == "writes" and meant.number:  # its label becomes what is written
        return shown.number == meant.number
    return shown.number == meant.number and squeezed(shown.label) == squeezed(meant.label)


def _shows(menu: Menu | None, text: str) -> bool:
    option = menu.options[menu.cursor] if menu else Option("")
    return squeezed(text)[-20:] in squeezed(option.label + option.description)
