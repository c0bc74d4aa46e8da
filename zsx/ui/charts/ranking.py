"""Ranked bars, stacked by agent."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from rich.segment import Segment

from zsx.core.figures import short_count
from zsx.sessions.usage_report import Usage
from zsx.ui import marks
from zsx.ui.charts.fills import shares
from zsx.ui.charts.look import Look
from zsx.ui.charts.subject import Part, amount
from zsx.ui.rows import BOLD, Row, fitted, row, span, width_of

_SHORTEST_BAR = 6
_FIGURES_FROM = 56  # columns, for more than the one figure


class Ranking(NamedTuple):
    parts: Sequence[Part]
    whole: Usage
    name: Callable[[Part], list[Segment]]  # all but its first segment can be left out
    pick: Callable[[int], object]


def ranked_bars(look: Look, ranking: Ranking, shown: range, chosen: int) -> list[Row]:
    palette, parts = look.palette, ranking.parts
    names = {n: ranking.name(parts[n]) for n in shown}
    figures_width = width_of(_figures(look, ranking.whole, ranking.whole))
    room = look.width - 2 - 2 - figures_width - 3
    longest = room if parts[0].grouping == "session" else max(len(part.name) for part in parts)
    name_width = min(max(longest, *map(width_of, names.values())), max(room * 2 // 3, min(room, 16)))
    bar_width = room - name_width if room - name_width >= _SHORTEST_BAR else 0
    rows = []
    for n in shown:
        usage, is_chosen = parts[n].usage, n == chosen
        limit = name_width if bar_width else room + 2
        name = names[n] if width_of(names[n]) <= limit else fitted(names[n][:1], limit)
        left = [marks.pointer(is_chosen, palette), *name]
        if bar_width:
            left.append(Segment(" " * (name_width + 2 - width_of(name))))
            left += _bar(look, usage, amount(parts[0].usage, look.measure), bar_width)
        # Reversed, a bar would read as its opposite.
        on = (palette.on_highlight if palette.on_highlight.bgcolor else BOLD) if is_chosen else None
        rows.append(
            row(look.width, left, _figures(look, usage, ranking.whole), on=on, click=partial(ranking.pick, n))
        )
    return rows


def _bar(look: Look, usage: Usage, top: int, width: int) -> list[Segment]:
    if look.measure == "cost" and usage.unpriced.items and not usage.spend.cost_ticks:
        return [span("no price", look.palette.warning)]
    sizes = shares(look.stack(usage), top, width)
    return [fill.drawn("▆", size) for fill, size in zip(look.fills.values(), sizes, strict=True) if size]


def _figures(look: Look, usage: Usage, whole: Usage) -> list[Segment]:
    palette, is_cost, text = look.palette, look.measure == "cost", usage.short_cost
    text = (text if text.endswith("+") else f"{text} ").rjust(max(9, len(whole.short_cost) + 3))
    cost = span(text, palette.text if is_cost else palette.muted)
    tokens = span(f"{short_count(usage.spend.total):>7}", palette.muted if is_cost else palette.text)
    if look.width < _FIGURES_FROM:
        return [cost if is_cost else tokens]
    share = percent(amount(usage, look.measure), amount(whole, look.measure))
    return [span(f"{share:>4}", palette.muted), tokens, cost]


def percent(part: int, whole: int) -> str:
    if not part:
        return "–"
    return "<1%" if part * 200 <= whole else f"{min(part / whole, 1 if part == whole else 0.99):.0%}"
