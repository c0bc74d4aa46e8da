"""The chart over time: columns stacked by agent, between two axes."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import groupby
from math import floor, log10

from rich.segment import Segment
from rich.style import Style

from zsx.core.usage import TICKS_PER_DOLLAR
from zsx.ui.charts.fills import Fill, shares
from zsx.ui.charts.look import Look
from zsx.ui.charts.subject import Measure, Part, amount, amount_text
from zsx.ui.rows import BOLD, Row

_EIGHTHS = " ▁▂▃▄▅▆▇█"
_GUTTER = 7
_WIDEST_COLUMN = 14
_LEAST_TOP = {"cost": TICKS_PER_DOLLAR // 100, "tokens": 100}
_Line = list[Segment]  # one for each cell


def room_for_columns(width: int) -> int:
    return max(1, width - _GUTTER - 2)


def column_chart(
    look: Look, parts: Sequence[Part], chosen: int, height: int, pick: Callable[[int], object]
) -> list[Row]:
    palette, room = look.palette, room_for_columns(look.width)
    pitch = min(_WIDEST_COLUMN, room // len(parts))
    thickness = max(1, pitch - max(1, pitch // 4))
    starts = [(room - pitch * len(parts) + pitch - thickness) // 2 + pitch * n for n in range(len(parts))]
    levels = max(1, height - 2)
    has_headroom = levels > 3  # for the figure over the tallest column
    tallest = max(_LEAST_TOP[look.measure], *(amount(part.usage, look.measure) for part in parts))
    step, every = _scale(tallest, levels - has_headroom)
    blank, dot = Segment(" ", palette.muted), Segment("_", palette.border)
    plot = [[dot if level and level % every == 0 else blank] * room for level in range(levels)]
    axis, ticks = [Segment("▔", palette.border)] * room, [blank] * room
    tops = []
    for part, start in zip(parts, starts, strict=True):
        cells = _column(look.stack(part.usage), look.fills.values(), step / every * levels, levels)
        for line, cell in zip(plot, cells, strict=False):
            line[start : start + thickness] = [cell] * thickness
        tops.append(len(cells))
    for n in (chosen, *range(len(parts))):
        usage, is_chosen = parts[n].usage, n == chosen
        text, style = amount_text(usage, look.measure), palette.text + BOLD if is_chosen else palette.muted
        if usage.items and (is_chosen or len(text) <= thickness):
            x = _centred(text, starts[n], thickness, room)
            under = (
                top for top, start in zip(tops, starts, strict=True) if x - thickness < start < x + len(text)
            )
            if (level := max(under)) < levels:
                _write(plot[level], x, text, style)
        elif usage.unpriced.items and not tops[n]:
            _write(plot[0], starts[n] + thickness // 2, "?", palette.warning)
    _write(axis, starts[chosen], "▀" * thickness if thickness > 1 else "▲", palette.text + BOLD)
    _write_ticks(look, ticks, parts, chosen, starts, thickness)
    labels = [
        _round_figure(step * (level // every), look.measure) if level % every == 0 else ""
        for level in range(levels)
    ]
    clicks = [(_GUTTER + 1 + x, _GUTTER + 1 + x + pitch, partial(pick, n)) for n, x in enumerate(starts)]
    lines = [*reversed(list(zip(labels, plot, strict=True))), ("", axis), ("", ticks)]
    return [
        Row([Segment(f"{label:>{_GUTTER}} ", palette.muted), *_runs(line)], clicks) for label, line in lines
    ][:height]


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
        if len(own) < 8:
            cells.append(
                Segment(most.pattern if most.pattern and len(own) > 5 else _EIGHTHS[len(own)], most.style)
            )
        elif len(runs) == 1 or any(fill.pattern for fill, _ in runs):
            cells.append(most.drawn("█"))
        else:
            largest = sorted(runs, key=lambda run: run[1])[-2:]
            (lower, low), (upper, high) = (run for run in runs if run in largest)
            style = lower.style + Style(bgcolor=upper.style.color)
            cells.append(Segment(_EIGHTHS[round(8 * low / (low + high))], style))
    return cells


def _write_ticks(
    look: Look, line: _Line, parts: Sequence[Part], chosen: int, starts: Sequence[int], thickness: int
) -> None:
    """The chosen column is named, and as many others, evenly spaced, as leave it room."""
    pitch = starts[1] - starts[0] if len(starts) > 1 else thickness
    needed = -(-(max(len(part.tick) for part in parts) + 2) // pitch)
    is_hours = parts[0].grouping == "hour"
    stride = next((n for n in ((1, 2, 3, 6, 12) if is_hours else (1, 2, 3, 7, 14)) if n >= needed), needed)
    others = range(0, len(parts), stride) if is_hours else range(len(parts) - 1, -1, -stride)
    for n in (chosen, *others):
        text = parts[n].tick
        x = _centred(text, starts[n], thickness, len(line))
        if all(cell.text == " " for cell in line[max(0, x - 2) : x + len(text) + 2]):
            _write(line, x, text, look.palette.text + BOLD if n == chosen else look.palette.muted)


def _centred(text: str, start: int, thickness: int, room: int) -> int:
    return max(0, min(start + (thickness - len(text) + 1) // 2, room - len(text)))


def _write(line: _Line, x: int, text: str, style: Style) -> None:
    text = text[: len(line) - x]
    line[x : x + len(text)] = [Segment(character, style) for character in text]


def _runs(line: _Line) -> list[Segment]:
    runs = groupby(line, key=lambda cell: id(cell.style))
    return [
        Segment("".join(cell.text for cell in cells), cells[0].style)
        for cells in (list(run) for _, run in runs)
    ]
