"""What every dialog has in common."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

from zsx.config.actions import Context
from zsx.ui.rows import BOLD, Item, OnClick, Row, bar, row, span, width_of
from zsx.ui.views.status_bar import hint

if TYPE_CHECKING:
    from rich.style import Style

    from zsx.ui.app import ZsxApp

Placement = Literal["box", "sheet", "bar"]  # a sheet fills a narrow screen; a bar covers the composer


class Dialog(ABC):
    """An action named x is handled by a method `do_x`, where the dialog has one."""

    title = ""
    context: Context = "dialog"
    placement: Placement = "box"
    width = 80
    veils = True  # false where what is behind it is the point
    is_live = False  # it is drawn again on any session's tokens and job output
    # Someone who types on has not read the question, and the next "y" in their sentence is no answer.
    yields_to_typing = False
    placeholder: str | None = None  # None: no text field
    text = ""  # what the field holds

    def __init__(self, app: "ZsxApp") -> None:
        self.app = app
        self.desk = app.desk

    @property
    def contexts(self) -> tuple[Context, ...]:
        """Where its keys are looked up, in order. A text field takes the plain ones."""
        own = (self.context,) if self.placeholder is None else ()
        return (*own, "dialog", "anywhere")

    @abstractmethod
    def rows(self, width: int, height: int) -> tuple[list[Row], list[Row]]:
        """What stands above and below the field, in `height` rows at most."""

    def opened(self) -> None:  # noqa: B027 - these three are optional
        pass

    def closed(self) -> None:  # noqa: B027
        pass

    def text_changed(self) -> None:  # noqa: B027
        pass

    def do_back(self) -> None:
        self.app.close_dialog()

    def hints(self, width: int, *hints: tuple[str, str]) -> list[Row]:
        """Keys and what they do, on as many rows as they need."""
        lines: list[list[Item]] = [[]]
        used = 0
        for action, words in (each for each in hints if self.desk.offers(each[0])):
            context = next((each for each in self.contexts if self.desk.keymap.keys(action, each)), None)
            item = hint(self.desk, action, words, context)
            size = width_of(item.segments) + 3
            if used + size > width + 1 and lines[-1]:
                lines.append([])
                used = 0
            lines[-1].append(item)
            used += size
        gap = span("   ", self.desk.palette.muted)
        return [bar(width, line, [], gap) for line in lines]

    def rule(self, width: int, words: str = "") -> Row:
        """With `words` at its right end."""
        palette = self.desk.palette
        line = span("─" * (width - 2 - len(words) - bool(words)), palette.border)
        return row(width, [line], [span(words, palette.muted)] * bool(words))

    def pill(self, label: str, is_on: bool, click: OnClick) -> Item:
        """One of a row of tabs."""
        palette = self.desk.palette
        style = palette.accent + BOLD + palette.on_highlight if is_on else palette.muted
        return Item([span(f" {label} ", style)], click)


class CursorDialog(Dialog):
    """One with a list, in which all keys that move come to `do_down`."""

    _page = 1  # rows

    @abstractmethod
    def do_down(self, step: int = 1) -> None:
        """It stops at either end."""

    def do_up(self) -> None:
        self.do_down(-1)

    def do_page_down(self) -> None:
        self.do_down(self._page)

    def do_page_up(self) -> None:
        self.do_down(-self._page)

    def do_top(self) -> None:
        self.do_down(-sys.maxsize)

    def do_bottom(self) -> None:
        self.do_down(sys.maxsize)


class Scroll:
    """A window on rows that may not fit, which says how many it leaves out."""

    def __init__(self, at_end: bool = False) -> None:
        self.top = 0
        self.page = 1
        self.overflows = False
        self._follows = self.at_end = at_end

    def move(self, lines: int) -> None:
        self.top = max(0, self.top + lines)
        self.at_end = False

    def view(self, rows: Sequence[Row], width: int, height: int, style: "Style") -> list[Row]:
        self.overflows = len(rows) > height
        if not self.overflows:
            self.top, self.at_end = 0, self._follows
            return list(rows)
        self.page = max(1, height - 1)
        last = len(rows) - self.page
        self.top = last if self.at_end else min(self.top, last)
        self.at_end = self._follows and self.top == last
        counts = left_out(self.top, last - self.top)
        return [*rows[self.top : self.top + self.page], row(width, [], [span(counts, style)])]


class ScrollingDialog(Dialog):
    scroll: Scroll

    def do_up(self) -> None:
        self.scroll.move(-1)

    def do_down(self) -> None:
        self.scroll.move(1)

    def do_top(self) -> None:
        self.scroll.move(-self.scroll.top)

    def do_bottom(self) -> None:
        self.scroll.move(sys.maxsize)

    def do_page_up(self) -> None:
        self.scroll.move(-self.scroll.page)

    def do_page_down(self) -> None:
        self.scroll.move(self.scroll.page)


def left_out(above: int, below: int) -> str:
    return "  ".join(f"{arrow} {count} more" for arrow, count in (("↑", above), ("↓", below)) if count)
