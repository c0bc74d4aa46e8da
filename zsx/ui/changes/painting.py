"""The part of a page that is in view. No other row is laid out, however long the diff."""

from collections.abc import Callable
from functools import partial

from rich.segment import Segment

from zsx.sessions.changes.comments import Comment
from zsx.ui.changes.page import Page
from zsx.ui.layout.blocks import plain_lines
from zsx.ui.layout.diffs import Sides, lay_out_row, margin_for
from zsx.ui.layout.lines import Line, indented, shaded
from zsx.ui.palette import Palette
from zsx.ui.rows import BOLD, Row

_LONGEST_LINE = 1000
_LEAD_IN = 40  # rows that are lexed above a jump, in case a string or comment opens there
_KEPT_IN_VIEW = 2  # rows on each side of the cursor
_MOST_CACHED = 2000


class Painter:
    def __init__(self, page: Page, width: int, palette: Palette) -> None:
        self.made_for = (page, id(page.rows), width, palette)
        self._page, self._rows, self._width, self._palette = page, page.rows, max(4, width - 1), palette
        self._margin = margin_for(page.highest_number, self._width)
        self._laid_out: dict[int, tuple[list[Line], Sides]] = {}
        self.shown = range(0)

    def rows(self, height: int, writing: Comment | None, on_click: Callable[[int], object]) -> list[Row]:
        """`writing` stands under the cursor, in place of any comment there."""
        page, count = self._page, len(self._rows)
        comments = page.comments | ({page.cursor: writing} if writing else {})
        if len(self._laid_out) > _MOST_CACHED:
            self._laid_out.clear()

        def lines(at: int) -> list[Line]:
            comment = comments.get(at)
            return self._code(at) + (self._comment(comment) if comment else [])

        def top_for(last: int) -> int:
            """The first row, when `last` is at the bottom."""
            room = height - len(lines(last))
            while last > 0 and (room := room - len(lines(last - 1))) >= 0:
                last -= 1
            return last

        top = min(page.top, max(0, page.cursor - _KEPT_IN_VIEW))
        top = max(top, top_for(min(count - 1, page.cursor + _KEPT_IN_VIEW)))
        at = page.top = min(top, page.cursor, top_for(count - 1) if top > count - height else top)
        rows: list[Row] = []
        while at < count and len(rows) < height:
            click = [(0, self._width + 1, partial(on_click, at))]
            rows += [Row(self._marked(line, at, y), click) for y, line in enumerate(lines(at))]
            at += 1
        self.shown = range(page.top, at)
        return rows[:height]

    def _marked(self, line: Line, at: int, y: int) -> list[Segment]:
        palette, segments = self._palette, line.segments
        if at not in self._page.selection:
            return [Segment(" "), *segments]
        if y < len(self._code(at)):
            if self._rows[at].kind not in ("+", "-"):
                segments = shaded(line, self._width, palette.on_highlight).segments
            if self._margin and self._rows[at].number is not None:
                segments = [
                    Segment(segments[0].text, palette.accent + BOLD + palette.on_highlight),
                    *segments[1:],
                ]
        return [Segment("▌", palette.accent), *segments]

    def _code(self, at: int) -> list[Line]:
        if at not in self._laid_out:
            first = at
            while first > max(0, at - _LEAD_IN) and first - 1 not in self._laid_out:
                first -= 1
            for each in range(first, at + 1):
                self._lay_out(each)
        return self._laid_out[at][0]

    def _lay_out(self, at: int) -> None:
        row, above = self._rows[at], self._laid_out.get(at - 1)
        # The lexer gives up after so many lines, which is no concern when few are lexed at a time.
        sides = Sides(*(side._replace(lines=0) for side in above[1])) if above else Sides.of(self._page.path)
        if (more := len(row.text) - _LONGEST_LINE) > 0:
            row = row._replace(text=f"{row.text[:_LONGEST_LINE]} [… {more:,} more characters …]")
        if row.kind == "note":
            lines, sides = lay_out_row(row, sides, 0, self._width - 1, self._palette)
            self._laid_out[at] = [indented(line, [Segment(" ")]) for line in lines], sides
        else:
            self._laid_out[at] = lay_out_row(row, sides, self._margin, self._width, self._palette)

    def _comment(self, comment: Comment) -> list[Line]:
        palette, width = self._palette, max(4, self._width - self._margin)
        lines = plain_lines(
            comment.text[:_LONGEST_LINE] + "…" * (len(comment.text) > _LONGEST_LINE), width - 3, palette.text
        )
        if len(comment.lines) > 1:
            lines = [*plain_lines(f"On {comment.place}", width - 3, palette.muted), *lines]
        boxed = (
            shaded(indented(line, [Segment("┃ ", palette.warning)]), width, palette.on_surface)
            for line in lines
        )
        return [indented(line, [Segment(" " * self._margin)]) for line in boxed]
