"""A list to choose from, narrowed by typing."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from rich.segment import Segment

from zsx.core.errors import UsageError
from zsx.ui import marks
from zsx.ui.dialogs.base import Dialog
from zsx.ui.matching import best_matches
from zsx.ui.rows import BOLD, Row, fitted, row, span, window

_MOST_ROWS = 14
_MOST_CHOICES = 1000


class Choice(NamedTuple):
    label: str
    then: Callable[[], object]
    note: str = ""
    mark: Segment | None = None
    why_not: str | None = None
    keywords: str = ""


class Picker(Dialog):
    placeholder = "Type to filter"
    empty = "Nothing matches."
    index = 0
    _first = 0

    @abstractmethod
    def choices(self) -> Sequence[Choice]: ...

    def matches(self) -> list[Choice]:
        return best_matches(
            self.text,
            self.choices(),
            lambda choice: f"{choice.keywords} {choice.label}".strip(),
            _MOST_CHOICES,
        )

    def footnote(self, width: int) -> list[Row]:
        return []

    def key_hints(self) -> list[tuple[str, str]]:
        return [("accept", "choose")]

    def moved(self) -> None:
        pass

    def rows(self, width: int, height: int) -> tuple[list[Row], list[Row]]:
        palette, matches, foot = self.desk.palette, self.matches(), self.footnote(width)
        self.index = max(0, min(self.index, len(matches) - 1))
        room = max(1, min(_MOST_ROWS, height - 3 - len(foot)))
        self._first = window(len(matches), self.index, room, self._first)
        rows = [self.rule(width)]
        for index, choice in enumerate(matches[self._first : self._first + room], self._first):
            chosen = index == self.index
            ink = palette.muted if choice.why_not else palette.text + BOLD if chosen else palette.text
            mark = [choice.mark, Segment(" ")] if choice.mark else []
            left = [marks.pointer(chosen, palette), *mark, span(choice.label, ink)]
            note = fitted([span(choice.why_not or choice.note, palette.muted)], width * 3 // 5)
            on = palette.on_highlight if chosen else None
            rows.append(row(width, left, note, on=on, click=partial(self._choose, choice)))
        if not matches:
            rows.append(row(width, [span(f"  {self.empty}", palette.muted)]))
        below = len(matches) - self._first - room
        rows.append(row(width, [], [span(f"↓ {below} more" if below > 0 else "", palette.muted)]))
        return [], [*rows, *foot, *self.hints(width, *self.key_hints(), ("back", "close"))]

    def text_changed(self) -> None:
        self.index = 0
        self.moved()

    def do_down(self, step: int = 1) -> None:
        self.index = (self.index + step) % max(1, len(self.matches()))
        self.moved()

    def do_up(self) -> None:
        self.do_down(-1)

    def do_page_down(self) -> None:
        self.do_down(min(_MOST_ROWS, len(self.matches()) - 1 - self.index))

    def do_page_up(self) -> None:
        self.do_down(-min(_MOST_ROWS, self.index))

    def do_accept(self) -> None:
        if matches := self.matches():
            self._choose(matches[min(self.index, len(matches) - 1)])

    def _choose(self, choice: Choice) -> None:
        if choice.why_not:
            raise UsageError(f"{choice.label}: {choice.why_not}.")
        self.app.close_dialog()
        choice.then()
