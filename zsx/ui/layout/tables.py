"""Tables: a grid whose cells wrap, or one record after another where no grid fits."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

from rich.segment import Segment

from zsx.ui.layout.lines import BLANK, Line, cells, even_shares, line_of, wrap
from zsx.ui.palette import Palette

Cell = list[Segment]
_DIVIDER = " │ "
_LEAST_COLUMN = 9


class Table(NamedTuple):
    header: list[Cell]
    rows: list[list[Cell]]
    aligns: list[str]
    continued: bool  # the header and earlier rows are already drawn

    def natural_widths(self, earlier: Sequence[int]) -> list[int]:
        widths = [max(1, *map(cells, column)) for column in zip(self.header, *self.rows, strict=True)]
        return list(map(max, widths, earlier)) if self.continued and len(earlier) == len(widths) else widths


def table_lines(table: Table, natural: list[int], width: int, palette: Palette) -> Iterator[Line]:
    widths = even_shares(width - len(_DIVIDER) * (len(natural) - 1), natural)
    if any(given < min(wanted, _LEAST_COLUMN) for given, wanted in zip(widths, natural, strict=True)):
        yield from _records(table, width, palette)
        return
    rule = Line([Segment("─┼─".join("─" * size for size in widths), palette.border)])
    if not table.continued:
        yield from _row(table.header, widths, table.aligns, palette)
        yield rule
    for at, row in enumerate(table.rows):
        if widths != natural and (at or table.continued):  # rows that wrap would run together
            yield rule
        yield from _row(row, widths, table.aligns, palette)


def _row(row: list[Cell], widths: list[int], aligns: list[str], palette: Palette) -> Iterator[Line]:
    for parts in zip_longest(*map(wrap, row, widths), fillvalue=BLANK):
        segments: list[Segment] = []
        for part, size, align in zip(parts, widths, aligns, strict=True):
            spare = size - cells(part.segments)
            left = spare if align == "right" else spare // 2 if align == "center" else 0
            segments += [Segment(" " * left), *part.segments, Segment(" " * (spare - left))]
            segments.append(Segment(_DIVIDER, palette.border))
        yield line_of([segment for segment in segments[:-2] if segment.text])


def _records(table: Table, width: int, palette: Palette) -> Iterator[Line]:
    if not table.rows and not table.continued:
        for name in table.header:
            yield from wrap(name, width)
    for at, row in enumerate(table.rows):
        if at or table.continued:
            yield Line([Segment("─" * width, palette.border)])
        for name, cell in zip(table.header, row, strict=True):
            label = [*name, Segment(": ", palette.muted)] if name else []
            yield from wrap([*label, *cell], width, hang=min(2, width // 3))
