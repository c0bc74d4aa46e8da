"""What tells one agent's part of a chart from another's: a colour, or else a pattern."""

from collections.abc import Sequence
from itertools import accumulate, cycle
from math import dist
from typing import NamedTuple

from rich.color import Color
from rich.segment import Segment
from rich.style import Style

from zsx.ui.palette import Palette

_PATTERNS = "█▒▓░▚#=:"


class Fill(NamedTuple):
    style: Style
    pattern: str | None  # None for a solid colour, which can share a cell with another

    def drawn(self, solid: str, cells: int = 1) -> Segment:
        return Segment((self.pattern or solid) * cells, self.style)


def fills_for(agents: Sequence[str], palette: Palette) -> dict[str, Fill]:
    fills = [Fill(Style(color=color), None) for color in _far_apart(palette)]
    fills += [Fill(palette.text, pattern) for pattern in _PATTERNS[bool(fills) :]]
    return dict(zip(agents, cycle(fills)))


def _far_apart(palette: Palette) -> list[Color]:
    """The accent, and then each time the theme's colour that is least like those before it."""
    styles = [palette.accent, palette.warning, palette.success, palette.info, palette.error]
    styles += [palette.syntax[role] for role in ("keyword", "number", "comment")]
    left = {style.color.get_truecolor(): style.color for style in styles if style.color}
    taken = list(left)[:1]
    while rest := [color for color in left if color not in taken]:
        taken.append(max(rest, key=lambda color: min(dist(color, other) for other in taken)))
    return [left[color] for color in taken]


def shares(values: Sequence[int], top: float, size: int) -> list[int]:
    """Lengths for values laid end to end, where `top` is `size` long. The whole is never nothing."""
    if not (total := sum(values)):
        return [0] * len(values)
    length = max(1, min(size, round(total / top * size)))
    ends = [round(end * length / total) for end in accumulate(values)]
    return [end - start for start, end in zip([0, *ends], ends, strict=False)]
