"""The top of the statistics view: the main figures, and a chart of turn times."""

from collections.abc import Callable, Sequence
from functools import partial

from rich.segment import Segment

from zsx.core.figures import short_count
from zsx.core.ledgers import Turn
from zsx.sessions.statistics.gathering import Statistics
from zsx.sessions.statistics.tables import cost_of, took
from zsx.ui import marks
from zsx.ui.palette import Palette
from zsx.ui.rows import BOLD, Row, cell, row, span

_LEAST_TILE, _WIDEST_TILE = 10, 14
_WIDEST_STEP = 4
_AXIS = 10  # cells


def figures(statistics: Statistics, width: int, palette: Palette) -> list[Row]:
    times, session, streak = statistics.times, statistics.session, statistics.streak
    tiles = {
        "turns": f"{len(statistics.turns):,}",
        "time": took(times.total_ms) if times.turns else "–",
        "median": took(times.median_ms) if times.turns else "–",
        "longest": took(times.longest_ms) if times.turns else "–",
        "tokens": short_count(session.total.total),
        "cost": cost_of(session),
        "repeats": f"×{streak.times}" if streak else "–",
    }
    size = max(_LEAST_TILE, min(_WIDEST_TILE, (width - 2) // len(tiles)))
    shown = list(tiles.items())[: (width - 2) // size]
    return [
        row(width, [cell(span(label, palette.muted), size) for label, _ in shown]),
        row(width, [cell(span(value, palette.text + BOLD), size) for _, value in shown]),
    ]


def chart(
    turns: Sequence[Turn],
    chosen: int,
    size: tuple[int, int],
    now: int,
    palette: Palette,
    choose: Callable[[int], object],
) -> list[Row]:
    """A column a turn: of a long session, the stretch that holds the chosen one."""
    width, height = size
    room = max(1, width - 2 - _AXIS)
    step = max(1, min(_WIDEST_STEP, room // len(turns)))
    count = room // step
    first = max(0, len(turns) - ((len(turns) - 1 - chosen) // count + 1) * count)
    shown = list(enumerate(turns[first : first + count], first))
    top = max(1, *(turn.duration_ms(now) for _, turn in shown))
    columns = []
    for index, turn in shown:
        mark = marks.turn_mark(turn, palette)
        style = palette.muted if turn.outcome == "success" else mark.style
        eighths = max(1, round(turn.duration_ms(now) / top * height * 8))
        columns.append((eighths, palette.accent if index == chosen else style))
    starts = range(1 + _AXIS, 1 + _AXIS + len(shown) * step, step)
    clicks = [(x, x + step, partial(choose, index)) for index, x in enumerate(starts, first)]
    rows = []
    for level in reversed(range(height)):
        bars = [
            Segment(
                (marks.EIGHTHS[max(0, min(8, eighths - 8 * level))] * max(1, step - 1)).ljust(step), style
            )
            for eighths, style in columns
        ]
        label = took(top) if level == height - 1 else "" if level else "0"
        axis = [span(f" {label:>{_AXIS - 3}} ", palette.muted), span("┤ " if label else "│ ", palette.border)]
        rows.append(Row([*axis, *bars], clicks))
    return rows
