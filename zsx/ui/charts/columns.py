"""The chart over time: columns stacked by agent, between two axes."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import groupby
from math import ceil, floor, log10
from typing import NamedTuple

from rich.segment import Segment
from rich.style import Style

from zsx.core.usage import TICKS_PER_DOLLAR
from zsx.ui.charts.fills import Fill, shares
from zsx.ui.charts.look import Look
from zsx.ui.charts.subject import Measure, Part, amount, amount_text
from zsx.ui.marks import EIGHTHS
from zsx.ui.rows import BOLD, Row

_GUTTER = 6
_WIDEST_COLUMN = 14
_HEADROOM_FROM = 4  # rows, of which one is kept for the figure over the tallest column
_LEAST_TOP = {"cost": TICKS_PER_DOLLAR // 100, "tokens": 100}
_Line = list[Segment]  # one for each cell


def room_for_columns(width: int) -> int:
    return max(1, width - _GUTTER - 2)


class _Layout(NamedTuple):
    room: int
    pitch: int
    thickness: int
    starts: list[int]

    def centred(self, text: str, column: int) -> int:
        return max(0, min(self.starts[column] + (self.thickness - len(text) + 1) // 2, self.room - len(text)))


def column_chart(
    look: Look,
    parts: Sequence[Part],
    height: int,
    chosen: int | None = None,
    pick: Callable[[int], object] = lambda _: None,
) -> list[Row]:
    palette, room = look.palette, room_for_columns(look.width)
    pitch = min(_WIDEST_COLUMN, room // len(parts))
    thickness = max(1, pitch - max(1, pitch // 4))
    margin = (room - pitch * len(parts) + pitch - thickness) // 2
    layout = _Layout(room, pitch, thickness, [margin + pitch * n for n in range(len(parts))])
    levels = max(1, height - 2)
    tallest = max(_LEAST_TOP[look.measure], *(amount(part.usage, look.measure) for part in parts))
    step, every = _scale(tallest, levels - (levels >= _HEADROOM_FROM and chosen is not None))
    blank, grid = Segment(" ", palette.muted), Segment("_", palette.border)
    plot = [[grid if level and level % every == 0 else blank] * room for level in range(levels)]
    _draw_columns(look, plot, layout, parts, chosen, step / every * levels)
    axis = [Segment("▔", palette.border)] * room
    if chosen is not None:
        _write(axis, layout.starts[chosen], "━" * thickness if thickness > 1 else "▲", palette.text + BOLD)
    labels = [
        "" if level % every else _round_figure(step * (level // every), look.measure)
        for level in range(levels)
    ]
    lines = [
        *zip(labels[::-1], plot[::-1], strict=True),
        ("", axis),
        ("", _ticks(look, layout, parts, chosen)),
    ]
    clicks = [
        (_GUTTER + 1 + x, _GUTTER + 1 + x + pitch, partial(pick, n)) for n, x in enumerate(layout.starts)
    ]
    return [
        Row([Segment(f"{label:>{_GUTTER}} ", palette.muted), *_runs(line)], clicks)
        for label, line in lines[:height]
    ]


def _draw_columns(
    look: Look, plot: list[_Line], layout: _Layout, parts: Sequence[Part], chosen: int | None, top: float
) -> None:
    """The chosen one stands in a band, with its figure at the top. The others have theirs where it fits."""
    palette, levels, thickness = look.palette, len(plot), layout.thickness
    band = palette.on_highlight if palette.on_highlight.bgcolor else None
    for n, (part, start) in enumerate(zip(parts, layout.starts, strict=True)):
        cells = _column(look.stack(part.usage), look.fills.values(), top, levels)
        height = len(cells)
        if n == chosen and band:
            cells += [Segment(" ")] * (levels - height)
            cells = [Segment(cell.text, band + cell.style) for cell in cells]
        for line, cell in zip(plot, cells, strict=False):
            line[start : start + thickness] = [cell] * thickness
        text = amount_text(part.usage, look.measure) if part.usage.items else ""
        style = palette.text + BOLD if n == chosen else palette.muted
        if part.usage.unpriced.items and not height:
            text, style = text[-thickness:], palette.warning
        if text and len(text) <= thickness and height < levels:
            _write(plot[height], layout.centred(text, n), text, style + band if n == chosen else style)
    if chosen is not None and (usage := parts[chosen].usage).items and levels >= _HEADROOM_FROM:
        tag = f" {amount_text(usage, look.measure)} "
        if len(tag) - 2 > thickness:
            _write(plot[-1], layout.centred(tag, chosen), tag, palette.text + BOLD + palette.on_highlight)


def _scale(tallest: int, levels: int) -> tuple[float, int]:
    """A round step between grid lines, and the rows that it takes, so that the tallest column stands highest."""
    choices = []
    for every in range(max(1, min(levels // 2, max(2, levels // 6))), max(2, levels // 2 + 1)):
        least = tallest * every / levels
        power = 10.0 ** floor(log10(least))
        choices.append((next(n * power for n in (1, 2, 2.5, 4, 5, 10) if n * power >= least), every))
    return min(choices, key=lambda choice: (choice[0] / choice[1], -choice[1]))


def _round_figure(value: float, measure: Measure) -> str:
    sign, value = ("$", value / TICKS_PER_DOLLAR) if measure == "cost" else ("", value)
    for unit, size in (("T", 1e12), ("B", 1e9), ("M", 1e6), ("k", 1e3)):
        if value >= size:
            return f"{sign}{value / size:.3g}{unit}"
    is_cents = sign and round(value, 2) == round(value, 6) != round(value)
    return f"{sign}{value:.2f}" if is_cents else f"{sign}{value:.3g}"


def _column(values: Sequence[int], fills: Iterable[Fill], top: float, levels: int) -> list[Segment]:
    """Its cells from the ground up. One cell can show two colours, one in front and one behind."""
    sizes = shares(values, top, levels * 8)
    eighths = [fill for fill, size in zip(fills, sizes, strict=True) for _ in range(size)]
    cells = []
    for start in range(0, len(eighths), 8):
        own = eighths[start : start + 8]
        runs = [(fill, len(list(run))) for fill, run in groupby(own)]
        most = max(runs, key=lambda run: run[1])[0]
        if len(own) < 8 and most.pattern in (None, "█"):
            cells.append(Segment(EIGHTHS[len(own)], most.style))
        elif len(own) < 4:  # a pattern fills its cell or is left out
            cells += [] if cells else [Segment(".", most.style)]
        elif len(runs) == 1 or any(fill.pattern for fill, _ in runs):
            cells.append(most.drawn("█"))
        else:
            largest = sorted(runs, key=lambda run: run[1])[-2:]
            (lower, low), (upper, high) = (run for run in runs if run in largest)
            style = lower.style + Style(bgcolor=upper.style.color)
            cells.append(Segment(EIGHTHS[round(8 * low / (low + high))], style))
    return cells


def _ticks(look: Look, layout: _Layout, parts: Sequence[Part], chosen: int | None) -> _Line:
    """The chosen column is named, and as many others, evenly spaced, as leave it room."""
    palette, is_hours = look.palette, parts[0].grouping == "hour"
    line = [Segment(" ", palette.muted)] * layout.room
    needed = ceil((max(len(part.tick) for part in parts) + 2) / layout.pitch)
    stride = next((n for n in ((1, 2, 3, 6, 12) if is_hours else (1, 2, 4, 7, 14)) if n >= needed), needed)
    others = range(0, len(parts), stride) if is_hours else range(len(parts) - 1, -1, -stride)
    for n in others if chosen is None else (chosen, *others):
        text = parts[n].tick
        x = layout.centred(text, n)
        if all(cell.text == " " for cell in line[max(0, x - 2) : x + len(text) + 2]):
            _write(line, x, text, palette.text + BOLD if n == chosen else palette.muted)
    return line


def _write(line: _Line, x: int, text: str, style: Style) -> None:
    text = text[: len(line) - x]
    line[x : x + len(text)] = [Segment(character, style) for character in text]


def _runs(line: _Line) -> list[Segment]:
    runs = groupby(line, key=lambda cell: id(cell.style))
    return [
        Segment("".join(cell.text for cell in cells), cells[0].style)
        for cells in (list(run) for _, run in runs)
    ]
