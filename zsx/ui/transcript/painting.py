"""Rows as the strips that Textual draws, with the cursor, selection and hits over them."""

from typing import NamedTuple

from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style
from textual.strip import Strip

from zsx.ui.layout.lines import Line, cells
from zsx.ui.palette import Palette
from zsx.ui.transcript.document import Row
from zsx.ui.transcript.search import Search
from zsx.ui.transcript.selection import Selection

PADDING = 1
MORE_BELOW = " ↓ more below "
_HIT = Style(reverse=True, dim=False)
_CURRENT_HIT = Style(reverse=True, dim=False, bold=True, underline=True)


class Mark(NamedTuple):
    """A style over a part of a line's text."""

    start: int
    end: int
    style: Style


class Paint(NamedTuple):
    """All that decides how a row looks. While it stays equal, the row is not drawn again."""

    line: Line
    marks: tuple[Mark, ...] = ()
    has_cursor: bool = False
    has_more_below: bool = False


def paints(
    rows: list[Row], cursor: int | None, selection: Selection | None, search: Search | None, palette: Palette
) -> list[Paint]:
    marks: dict[int, tuple[Mark, ...]] = {}
    if search:
        current = search.hit and (search.hit.position, search.hit.start.start)
        for pieces in search.hits([row.line for row in rows]):
            is_current = (rows[pieces[0].line].position, pieces[0].start) == current
            style = palette.warning + _CURRENT_HIT if is_current else palette.muted + _HIT
            for y, start, end in pieces:
                marks[y] = (*marks.get(y, ()), Mark(start, end, style))
    if selection:
        for y, row in enumerate(rows):
            if span := selection.span(row):
                marks[y] = (*marks.get(y, ()), Mark(*span, palette.text + palette.on_selection))
    return [
        Paint(line, marks.get(y, ()), position.key == cursor and position.line >= 0)
        for y, (position, line) in enumerate(rows)
    ]


def strip_of(paint: Paint, width: int, palette: Palette) -> Strip:
    base, line = palette.on_background, paint.line
    segments = line.segments
    for mark in paint.marks:
        start, end = (line.column + cell_len((line.text or "")[:index]) for index in (mark.start, mark.end))
        if start < end:
            before, inside, after = Segment.divide(segments, [start, end, end + width])
            segments = [*before, *Segment.apply_style(inside, post_style=mark.style), *after]
    edge = Segment("▌", palette.accent) if paint.has_cursor else Segment(" " * PADDING)
    segments = [edge, *segments]
    if paint.has_more_below:
        room = max(0, width - PADDING - len(MORE_BELOW))
        marker = Segment(MORE_BELOW, palette.accent + palette.on_highlight)
        segments = [*Segment.adjust_line_length(segments, room), marker]
    spare = width - cells(segments)
    segments = (
        [*segments, Segment(" " * spare)] if spare >= 0 else Segment.adjust_line_length(segments, width)
    )
    return Strip([Segment(text, base + style) for text, style, _ in segments if text], width)
