"""What tells one agent's part of a chart from another's: a colour, or else a pattern."""

from collections.abc import Sequence
from colorsys import hls_to_rgb, rgb_to_hls
from functools import lru_cache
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


@lru_cache(1)
def _far_apart(palette: Palette) -> list[Color]:
    """The accent, and then each time the theme's colour that is least like those before it."""
    calm = [palette.accent, palette.warning, palette.success, palette.info]
    calm += [palette.syntax["keyword"], palette.syntax["number"]]
    taken: list[Color] = []

    def unlikeness(color: Color) -> float:
        return min((dist(color.get_truecolor(), other.get_truecolor()) for other in taken), default=0)

    # Red reads as a warning, so it is kept for when there are many agents.
    for styles, wanted in ((calm, 3), ([*calm, palette.error], 7)):
        colors = [_for_areas(style.color, palette) for style in styles if style.color]
        while len(taken) < wanted and (rest := [color for color in colors if color not in taken]):
            taken.append(max(rest, key=unlikeness))
    return taken


def _for_areas(color: Color, palette: Palette) -> Color:
    """A light theme's colours are dark enough for thin letters, which makes a large area muddy."""
    if palette.theme.dark or color.triplet is None:
        return color
    hue, _, saturation = rgb_to_hls(*color.triplet.normalized)
    return Color.from_rgb(*(round(255 * part) for part in hls_to_rgb(hue, 0.56, saturation * 0.75)))


def shares(values: Sequence[int], top: float, size: int) -> list[int]:
    """Lengths for values laid end to end, where `top` is `size` long. The whole is never nothing."""
    if not (total := sum(values)):
        return [0] * len(values)
    length = max(1, min(size, round(total / top * size)))
    ends = [round(end * length / total) for end in accumulate(values)]
    return [end - start for start, end in zip([0, *ends], ends, strict=False)]
