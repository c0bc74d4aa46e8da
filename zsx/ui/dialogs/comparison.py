"""Two sessions side by side. Only the turns on screen are laid out."""

from collections.abc import Callable
from concurrent.futures import Future
from functools import lru_cache
from typing import TYPE_CHECKING

from zsx.sessions.branches.comparing import Comparison, compare
from zsx.ui.aside import read_aside
from zsx.ui.dialogs.base import Dialog
from zsx.ui.dialogs.frame import WHOLE_SCREEN
from zsx.ui.rows import Row, paragraph, row, span
from zsx.ui.views.comparison import Columns

if TYPE_CHECKING:
    from zsx.ui.app import ZsxApp

_BLOCKS_KEPT = 64


class ComparisonDialog(Dialog):
    title = "Diff"
    context = "branches"
    placement = "sheet"
    width = WHOLE_SCREEN

    def __init__(self, app: "ZsxApp", one: str, other: str, back_to: Dialog | None = None) -> None:
        super().__init__(app)
        self._ids, self._back_to = (one, other), back_to
        self._comparison: Comparison | None = None
        self._columns: Columns | None = None
        self._block: Callable[[int], list[Row]] = lambda _: []
        self._top = self._line = 0  # the first block on screen, and how many of its rows are above
        self._room = 1

    def opened(self) -> None:
        read_aside(self.app, lambda sessions: compare(sessions, *map(sessions.find, self._ids)), self._take)

    def _take(self, read: "Future[Comparison]") -> None:
        if read.exception() and self.app.dialog is self:
            self.do_back()
        self._comparison = read.result()

    def rows(self, width: int, height: int) -> tuple[list[Row], list[Row]]:
        palette, columns = self.desk.palette, self._columns
        way_out = ("back", "branches" if self._back_to else "close")
        if self._comparison is None:
            return paragraph("Reading…", width, palette.muted), self.hints(width, way_out)
        if columns is None or (columns.width, columns.palette) != (width, palette):
            self._columns = columns = Columns(self._comparison, width, palette)
            self._block = lru_cache(_BLOCKS_KEPT)(columns.block)
        head = columns.heading()
        foot = self.hints(
            width, ("down", "scroll"), ("next_turn", "next turn"), ("previous_turn", "previous"), way_out
        )
        self._room = max(1, height - len(head) - len(foot) - 1)
        rows, has_more = self._view(columns.blocks)
        place = f"turn {max(1, self._top):,} of {columns.blocks - 1:,}{'  ↓ more' * has_more}"
        is_scrolled = has_more or self._top or self._line
        return [*head, *rows], [row(width, [], [span(place if is_scrolled else "", palette.muted)]), *foot]

    def _view(self, blocks: int) -> tuple[list[Row], bool]:
        """It first brings the position within the rows, so that the screen is as full as it can be."""
        self._top = max(0, min(self._top, blocks))
        while self._line < 0 < self._top:
            self._top -= 1
            self._line += len(self._block(self._top))
        self._line = max(0, self._line)
        while self._top < blocks and self._line >= (size := len(self._block(self._top))):
            self._top, self._line = self._top + 1, self._line - size
        rows: list[Row] = []
        for index in range(self._top, blocks):
            rows += self._block(index)
            if len(rows) > self._line + self._room:
                return rows[self._line :][: self._room], True
        while self._top and len(rows) < self._room:
            self._top -= 1
            rows[:0] = self._block(self._top)
        self._line = max(0, len(rows) - self._room)
        return rows[self._line :], False

    def do_back(self) -> None:
        if self._back_to:
            self.app.open_dialog(self._back_to)
        else:
            super().do_back()

    def do_compare(self) -> None:
        self.do_back()

    def do_down(self) -> None:
        self._line += 1

    def do_up(self) -> None:
        self._line -= 1

    def do_page_down(self) -> None:
        self._line += self._room

    def do_page_up(self) -> None:
        self._line -= self._room

    def do_next_turn(self) -> None:
        self._top, self._line = self._top + 1, 0

    def do_previous_turn(self) -> None:
        self._top, self._line = self._top - (not self._line), 0

    def do_top(self) -> None:
        self._top = self._line = 0

    def do_bottom(self) -> None:
        self._top, self._line = self._columns.blocks if self._columns else 0, 0
