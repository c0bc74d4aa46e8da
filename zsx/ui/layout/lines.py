"""Lines of styled text, and wrapping them to a width in cells."""

import re
from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct
from rich.cells import cell_len, set_cell_size, split_graphemes
from rich.segment import Segment
from rich.style import Style

_SPACES = re.compile(" *")
TAB = 4


class Line(Struct, frozen=True, gc=False):
    """One row of the screen. The fields after `segments` serve selection and search."""

    segments: list[Segment]
    text: str | None = None  # without gutters and padding; None for a row that is only decoration
    column: int = 0  # the cell where `text` starts
    joint: str = "\n"  # what stood between the row above and this one before wrapping


BLANK = Line([], "")


def cells(segments: Iterable[Segment]) -> int:
    return sum(len(text) if text.isascii() else cell_len(text) for text, _, _ in segments)


def even_shares(room: int, wanted: Sequence[int]) -> list[int]:
    """Whoever wants less than a share gets that, and the others share what is left."""
    given = list(wanted)
    for done, index in enumerate(sorted(range(len(wanted)), key=wanted.__getitem__)):
        given[index] = min(wanted[index], room // (len(wanted) - done))
        room -= given[index]
    return given


def line_of(segments: list[Segment]) -> Line:
    return Line(segments, "".join(segment.text for segment in segments))


def shortened(text: str, width: int) -> str:
    if cell_len(text) <= width:
        return text
    return set_cell_size(text, width - 1).rstrip() + "…" if width > 0 else ""


def indented(line: Line, gutter: Sequence[Segment], copied: bool = False) -> Line:
    """`copied` is for list markers and indents, which belong to the text where a line of prose begins."""
    segments = [*gutter, *line.segments]
    if copied and line.text and not line.column and line.joint == "\n":
        return Line(segments, "".join(segment.text for segment in gutter) + line.text)
    return Line(segments, line.text, line.column + cells(gutter), line.joint)


def shaded(line: Line, width: int, shade: Style) -> Line:
    """The line on a background that runs to `width`."""
    if not shade:
        return line
    segments = [Segment(text, shade + style) for text, style, _ in line.segments]
    if (rest := width - cells(segments)) > 0:
        segments.append(Segment(" " * rest, shade))
    return Line(segments, line.text, line.column, line.joint)


def wrap_text(text: str, width: int, style: Style) -> Iterator[Line]:
    """Lines for text that is already terminal-safe."""
    for row in text.split("\n"):
        yield from wrap([Segment(row.expandtabs(TAB), style)], width)


def wrap(spans: Sequence[Segment], width: int, hang: int = 0) -> list[Line]:
    """Wrap one line of spans at its spaces. Rows after the first are indented by `hang` cells."""
    text = "".join(span.text for span in spans)
    if not text:
        return [BLANK]
    if len(text) <= width and text.isascii():
        return [Line(list(spans), text)]
    lines: list[Line] = []
    index = offset = previous_end = 0  # spans[index] begins at text[offset]
    for start, end in _rows(text, width, hang):
        column = hang if lines else 0
        segments = [Segment(" " * column)] if column else []
        while offset < end:
            piece, style, _ = spans[index]
            if part := piece[max(0, start - offset) : end - offset]:
                segments.append(Segment(part, style))
            if offset + len(piece) > end:
                break
            index, offset = index + 1, offset + len(piece)
        lines.append(Line(segments, text[start:end], column, text[previous_end:start] if lines else "\n"))
        previous_end = end
    return lines


def _rows(text: str, width: int, hang: int) -> Iterator[tuple[int, int]]:
    start = 0
    while start < len(text):
        end = _fitting(text, start, max(1, width - hang if start else width))
        # Scripts with wide characters have no spaces, and break anywhere.
        if end < len(text) and text[end] != " " and cell_len(text[end]) < 2:
            words = text[start : max(start, text.rfind(" ", start, end))].rstrip(" ")
            end = start + len(words) if words else end
        yield start, end
        spaces = _SPACES.match(text, end)
        start = spaces.end() if spaces else end


def _fitting(text: str, start: int, width: int) -> int:
    """Where the most graphemes that fit end. At least one is taken."""
    if text[start : start + width + 1].isascii():
        return min(len(text), start + width)
    reach = width + 8
    while True:
        used = 0
        for offset, _, size in split_graphemes(text[start : start + reach])[0]:
            used += size
            if used > width and offset:
                return start + offset
        if start + reach >= len(text):
            return len(text)
        reach *= 2
