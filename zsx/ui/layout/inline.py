"""The Markdown inside a paragraph, heading or table cell."""

import re
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING

from rich.segment import Segment
from rich.style import Style

from zsx.core.text import one_line, terminal_safe
from zsx.ui.layout.lines import TAB
from zsx.ui.palette import Palette

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

_MARKUP = re.compile(r"[*_`~\[<&\\]")
_MOST_MARKUP = 1200  # more is not prose, and the parser's time grows faster than the count
_CLICKABLE = re.compile(r"(?:https?://|mailto:)[!-~]{1,2000}", re.IGNORECASE)
_BARE_LINK = re.compile(r"(https?://[\w\-.~:/?#@!$&*+,;=%]*[\w/=#])", re.ASCII)
_EMPHASIS = {"strong_open": Style(bold=True), "em_open": Style(italic=True), "s_open": Style(strike=True)}
_UNDERLINE = Style(underline=True)
_BREAK = Segment("\n")


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    # Each level of nesting multiplies the cost of an unclosed bracket.
    return MarkdownIt("commonmark", {"html": False, "maxNesting": 5}).enable("strikethrough")


def inline_spans(text: str, style: Style, palette: Palette) -> list[list[Segment]]:
    """The spans of each line. A line break in the source stays one, as in any chat."""
    if 0 < len(_MARKUP.findall(text)) <= _MOST_MARKUP:
        spans = _spans(_parser().parseInline(text)[0].children or [], style, palette)
    else:
        spans = _prose(text, style, palette)
    lines: list[list[Segment]] = [[]]
    for span in spans:
        if span is _BREAK:
            lines.append([])
        elif span.text:
            lines[-1].append(span)
    return lines


def _spans(tokens: "list[Token]", style: Style, palette: Palette) -> Iterator[Segment]:
    styles = [style]
    target = label = ""
    for token in tokens:
        label += token.content
        if token.type in _EMPHASIS:
            styles.append(styles[-1] + _EMPHASIS[token.type])
        elif token.type == "link_open":
            target, label = str(token.attrs["href"]), ""
            styles.append(styles[-1] + _link(target, palette))
        elif token.nesting < 0:
            styles.pop()
            if token.type == "link_close":
                yield _target(target, label, palette)
                target = ""
        elif token.type == "image":
            source = str(token.attrs["src"])
            yield Segment(f"image: {one_line(token.content)}".rstrip(": "), style + _link(source, palette))
            yield _target(source, "", palette)
        elif token.type == "code_inline":
            code = token.content.expandtabs(TAB)
            yield Segment(f"`{code}`" if palette.no_color else code, styles[-1] + palette.info)
        elif token.type in ("softbreak", "hardbreak"):
            yield _BREAK
        else:
            # An entity can spell a control code.
            yield from _prose(terminal_safe(token.content), styles[-1], None if target else palette)


def _prose(text: str, style: Style, palette: Palette | None) -> Iterator[Segment]:
    """With a palette, bare addresses become links."""
    for at, line in enumerate(text.expandtabs(TAB).split("\n")):
        if at:
            yield _BREAK
        if palette is None or "://" not in line:
            yield Segment(line, style)
            continue
        for index, part in enumerate(_BARE_LINK.split(line)):
            yield Segment(part, style + _link(part, palette) if index % 2 else style)


def _link(target: str, palette: Palette) -> Style:
    style = palette.accent + _UNDERLINE
    return style + Style(link=target) if _CLICKABLE.fullmatch(target) else style


def _target(target: str, label: str, palette: Palette) -> Segment:
    """Where a link leads is shown too: not every terminal has OSC 8, and a label can mislead."""
    is_plain = not target or target.removeprefix("mailto:") == label
    return Segment("" if is_plain else f" ({one_line(target)})", palette.muted)
