"""Fitting a terminal's screen into a place that may be smaller than it. Of its codes, only colours and styles stay."""

import re
from functools import lru_cache
from itertools import groupby, islice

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
_BARS = " │┃"
_EDGE = 3  # cells that an agent may leave free
_LEAST_FILLER = 2
_FEW_ROWS = 14  # too few to spend any on a gap
_CONSOLE = Console(color_system=None)


@lru_cache(maxsize=4)
def fit(ansi: str, columns: int, width: int, height: int, *, no_color: bool = False) -> list[list[Segment]]:
    """The bottom of a screen that is `columns` wide. One that fits stays as it is."""
    lines = _decoded(ansi, columns)
    widest = max(line.cell_len for line in lines)  # an attach may have resized it
    if widest > width:
        lines = _unwrapped(lines, max(widest, columns))
    texts = [y for y, line in enumerate(lines) if _has_text(line)]
    first = (
        texts[-height - 1] if len(texts) > height else 0
    )  # all above it is cut anyway, and folding is slow
    lines = [piece for line in lines[first:] for piece in _folded(line, width)]
    return [_segments(line, no_color) for line in _shortened(lines, height)]


def _decoded(ansi: str, columns: int) -> list[Text]:
    """tmux leaves out the spaces that end a line, so a background that is still on went to the edge."""
    decoder, lines = AnsiDecoder(), []
    for raw in ansi.split("\n"):
        pieces = _SGR.split(raw)
        pieces[::2] = (terminal_safe(text).replace("\n", " ") for text in pieces[::2])
        lines.append(line := decoder.decode_line("".join(pieces)))
        line.expand_tabs(8)
        if raw and (shade := decoder.style.bgcolor) and not shade.is_default:
            line.append(" " * (columns - line.cell_len), Style(bgcolor=shade))
    return lines


def _words(line: Text) -> Text:
    """Without the spaces at its end, which may be painted."""
    return line[: len(line.plain.rstrip())]


def _indent(line: Text) -> int:
    """Where its next line would begin."""
    return match.end() if (match := _LEAD.match(line.plain)) else 0


def _unwrapped(lines: list[Text], columns: int) -> list[Text]:
    """Join prose that the agent broke at its own edge, or folding it again would leave it ragged."""
    joined: list[Text] = []
    before = ""
    for line in lines:
        text, indent = line.plain.rstrip(), _indent(line)
        goes_on = (
            before
            and text[indent:]
            and cell_len(before) + cell_len(text[indent:].split()[0]) + _EDGE >= columns
            and not (_FILLER.search(before.lstrip()) or _FILLER.search(text.lstrip()))
            and not text[:indent].strip(_BARS)
            and indent == _indent(joined[-1])
        )
        if goes_on:
            line = _words(joined.pop()) + (line[indent - 1 :] if indent else Text(" ") + line)
        joined.append(line)
        before = text
    return joined


def _folded(line: Text, width: int) -> list[Text]:
    if line.cell_len <= width:
        return [line]
    words = _words(line)
    pieces, rest = [words := _squeezed(words, width)], line[len(line.plain.rstrip()) :]
    if words.cell_len > width:
        indent = min(_indent(words), width // 3)
        lead, hanging = words[:indent], words[:indent]
        hanging.plain = re.sub(f"[^{_BARS}]", " ", lead.plain)
        wrapped = words[indent:].wrap(_CONSOLE, max(2, width - lead.cell_len), overflow="fold", no_wrap=False)
        pieces = [(hanging if y else lead) + piece for y, piece in enumerate(wrapped)]
    paint = rest.get_style_at_offset(_CONSOLE, 0) if rest else Style()
    return [piece + Text(" " * (width - piece.cell_len) * bool(paint), paint) for piece in pieces]


def _squeezed(line: Text, width: int) -> Text:
    """Rules and gaps give way before words do, the longest first. A small indent stays."""
    while (excess := line.cell_len - width) > 0:
        runs = [run.span() for run in _FILLER.finditer(line.plain) if run.end() > width // 3]
        if not runs:
            break
        start, end = max(runs, key=lambda run: run[1] - run[0])
        line = line[: max(start + _LEAST_FILLER, end - excess)] + line[end:]
    return line


def _has_text(line: Text) -> bool:
    return bool(line.plain.strip())


def _shortened(lines: list[Text], height: int) -> list[Text]:
    """Gaps close before anything is cut off, and then the top goes."""
    while lines and not _has_text(lines[-1]):
        lines.pop()
    if len(lines) > height:
        gap, runs = int(height >= _FEW_ROWS), groupby(lines, key=_has_text)
        lines = [line for has_text, run in runs for line in islice(run, None if has_text else gap)]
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
