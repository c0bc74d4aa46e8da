"""Fitting a terminal's screen into a place that may be smaller than it. Of its codes, only colours and styles stay."""

import re
from functools import lru_cache
from itertools import groupby

from rich.ansi import AnsiDecoder
from rich.cells import cell_len
from rich.console import Console
from rich.segment import Segment
from rich.style import Style
from rich.text import Text

from zsx.core.text import terminal_safe

_SGR = re.compile(r"(\x1b\[[0-9;:]{0,80}m)")
_FILLER = re.compile(r"([─━═╌┄┈▀▄▔▁_=-])\1{7,}| {3,}")
_LEAD = re.compile(r" *(?:(?:[^\w\s]|\d+[.)]) +){0,2}")  # an indent, and a bullet or a number
_LEAST_FILLER = 2
_FEW_ROWS = 14  # too few to spend any on a gap
_CONSOLE = Console(color_system=None)


@lru_cache(maxsize=4)
def fit(ansi: str, columns: int, width: int, height: int, *, no_color: bool = False) -> list[list[Segment]]:
    """The bottom of a screen that is `columns` wide. One that fits stays as it is."""
    lines = _decoded(ansi)
    if width < columns:
        lines = _unwrapped(lines, columns)
    lines = [piece for line in lines for piece in _folded(line, width)]
    return [_segments(line, no_color) for line in _shortened(lines, height)]


def _decoded(ansi: str) -> list[Text]:
    decoder, lines = AnsiDecoder(), []
    for raw in ansi.split("\n"):
        pieces = _SGR.split(raw)
        pieces[::2] = (terminal_safe(text).replace("\n", " ") for text in pieces[::2])
        line = decoder.decode_line("".join(pieces))
        line.expand_tabs(8)
        line.rstrip()
        lines.append(line)
    return lines


def _indent(line: Text) -> int:
    """Where its next line would begin."""
    return match.end() if (match := _LEAD.match(line.plain)) else 0


def _unwrapped(lines: list[Text], columns: int) -> list[Text]:
    """Join prose that the agent broke at its own edge, or folding it again would leave it ragged."""
    joined: list[Text] = []
    before = Text()
    for line in lines:
        words, indent = line.plain.split(), _indent(line)
        goes_on = (
            words
            and before.cell_len + cell_len(words[0]) + 2 >= columns
            and not _FILLER.search(before.plain.strip())
            and not line.plain[:indent].strip()
            and indent == _indent(joined[-1] if joined else before)
        )
        if goes_on and before:
            joined[-1] = joined[-1] + " " + line[indent:]
        else:
            joined.append(line)
        before = line
    return joined


def _folded(line: Text, width: int) -> list[Text]:
    """Rules and gaps give way first, the longest of them before the others. Words are wrapped."""
    while (excess := line.cell_len - width) > 0 and (runs := list(_FILLER.finditer(line.plain))):
        start, end = max(runs, key=lambda run: len(run[0])).span()
        is_indent = start == 0 and line.plain[0] == " " and end < width // 3
        if is_indent:
            if len(runs) == 1:
                break
            start, end = max(runs[1:], key=lambda run: len(run[0])).span()
        line = line[: max(start + _LEAST_FILLER, end - excess)] + line[end:]
    if line.cell_len <= width:
        return [line]
    indent = min(_indent(line), width // 3)
    first, *rest = line[indent:].wrap(_CONSOLE, max(2, width - indent), overflow="fold", no_wrap=False)
    return [line[:indent] + first, *(Text(" " * indent) + each for each in rest)]


def _shortened(lines: list[Text], height: int) -> list[Text]:
    """Gaps close before anything is cut off, and then the top goes."""
    while lines and not lines[-1]:
        lines.pop()
    if len(lines) > height:
        gap = [Text()] * (height >= _FEW_ROWS)
        runs = groupby(lines, key=bool)
        lines = [line for has_text, run in runs for line in (run if has_text else gap)]
    return lines[max(0, len(lines) - height) :]


def _segments(line: Text, no_color: bool) -> list[Segment]:
    def worn(style: Style | None) -> Style | None:
        if style and (style.blink or style.blink2):
            style += Style(blink=False, blink2=False)
        if not style:
            return None
        ink, shade = (
            None if no_color or not it or it.is_default else it for it in (style.color, style.bgcolor)
        )
        return style.without_color + Style.from_color(ink, shade)  # the default colours are the theme's

    return [Segment(each.text, worn(each.style)) for each in line.render(_CONSOLE, end="") if each.text]
