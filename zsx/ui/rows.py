"""Rows of styled text. No markup parser is involved, so data can never be taken for markup."""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from rich.cells import set_cell_size
from rich.segment import Segment
from rich.style import Style

from zsx.core.text import terminal_safe
from zsx.ui.layout.lines import Line, wrap_text

BOLD = Style(bold=True)
_MARGIN = Segment(" ")
OnClick = Callable[[], object]


class Row(NamedTuple):
    segments: Sequence[Segment] = ()
    clicks: Sequence[tuple[int, int, OnClick]] = ()  # from cell, to cell, what it does


def span(text: str, style: Style) -> Segment:
    return Segment(terminal_safe(text).replace("\n", " ").replace("\t", " "), style)


def width_of(segments: Iterable[Segment]) -> int:
    return sum(segment.cell_length for segment in segments)


def fitted(segments: Sequence[Segment], width: int) -> list[Segment]:
    """At most `width` cells, with an ellipsis where it was cut."""
    if width_of(segments) <= width:
        return list(segments)
    kept = []
    for segment in segments:
        if segment.cell_length >= width:
            if width > 0:
                kept.append(Segment(set_cell_size(segment.text, width - 1) + "…", segment.style))
            break
        kept.append(segment)
        width -= segment.cell_length
    return kept


def row(
    width: int,
    left: Sequence[Segment],
    right: Sequence[Segment] = (),
    *,
    on: Style | None = None,
    click: OnClick | None = None,
) -> Row:
    """`left` gives way to `right`. Each edge keeps a cell of space."""
    return Row(_spread(width, tuple(left), tuple(right), on), [(0, width, click)] if click else ())


@lru_cache(maxsize=256)  # measuring is slow, and most rows of the screen are the same at each redraw
def _spread(
    width: int, left: Sequence[Segment], right: Sequence[Segment], on: Style | None
) -> Sequence[Segment]:
    right = fitted(right, width - 2)
    left = fitted(left, width - 2 - width_of(right) - bool(right))
    gap = " " * max(0, width - 2 - width_of(left) - width_of(right))
    segments = [Segment(" "), *left, Segment(gap), *right, Segment(" ")]
    if on and on.reverse:  # each colour would become a patch of background
        segments = [Segment(each.text, (each.style or Style()).without_color + on) for each in segments]
    elif on:
        segments = [
            each if each.style and each.style.bgcolor else Segment(each.text, (each.style or Style()) + on)
            for each in segments
        ]
    return segments


def paragraph(text: str, width: int, style: Style) -> list[Row]:
    return [row(width, line.segments) for line in wrap_text(terminal_safe(text), max(1, width - 2), style)]


def line_rows(lines: Iterable[Line]) -> list[Row]:
    """For lines that are laid out to fit. Much quicker than `row`, as nothing is measured."""
    return [Row([_MARGIN, *line.segments]) for line in lines]


@lru_cache(maxsize=512)  # cutting is slow, and a live table cuts the same words in every frame
def cell(segment: Segment, width: int, *, to_right: bool = False) -> Segment:
    """Exactly `width` cells, for a table's column."""
    if (spare := width - segment.cell_length) < 0:
        return Segment(set_cell_size(segment.text, width - 1) + "…" if width > 0 else "", segment.style)
    return Segment(" " * spare + segment.text if to_right else segment.text + " " * spare, segment.style)


class Item(NamedTuple):
    """One clickable piece of a bar."""

    segments: Sequence[Segment]
    click: OnClick | None = None


def bar(
    width: int, left: Sequence[Item], right: Sequence[Item], separator: Segment, on: Style | None = None
) -> Row:
    """Items in a line. Those at the end of `left` that do not fit are left out whole."""
    tail = _joined(right, separator, 0)
    room = width - 2 - width_of(tail.segments) - 2 * bool(right)
    left = list(left)
    while len(left) > 1 and width_of(_joined(left, separator, 1).segments) > room:
        left.pop()
    head = _joined(left, separator, 1)
    tail = _joined(right, separator, width - 1 - width_of(tail.segments))
    return Row(row(width, head.segments, tail.segments, on=on).segments, [*tail.clicks, *head.clicks])


def _joined(items: Sequence[Item], separator: Segment, x: int) -> Row:
    segments: list[Segment] = []
    clicks = []
    for item in items:
        if segments:
            segments.append(separator)
            x += separator.cell_length
        end = x + width_of(item.segments)
        segments += item.segments
        if item.click:
            clicks.append((x, end, item.click))
        x = end
    return Row(segments, clicks)


def window(count: int, chosen: int, room: int, first: int) -> int:
    """The first of `count` rows to show, moved from `first` no more than it takes to include `chosen`."""
    return max(0, min(max(first, chosen - room + 1), chosen, count - room))
