"""Whole texts as lines at most `width` cells wide. Each function makes its text terminal-safe."""

from rich.style import Style

from zsx.core.text import terminal_safe
from zsx.ui.layout.diffs import lay_out_diff, parse_diff, without_title
from zsx.ui.layout.drawing import code_block_rows
from zsx.ui.layout.lines import Line, wrap_text
from zsx.ui.layout.markdown import MarkdownStream
from zsx.ui.layout.syntax import LexerState
from zsx.ui.palette import Palette


def markdown_lines(text: str, width: int, palette: Palette) -> list[Line]:
    stream = MarkdownStream(width, palette)
    stream.feed(text, last=True)
    return stream.lines


def plain_lines(text: str, width: int, style: Style) -> list[Line]:
    return list(wrap_text(terminal_safe(text), width, style))


def code_lines(text: str, language: str, width: int, palette: Palette) -> list[Line]:
    lines: list[Line] = []
    state = LexerState(language)
    for code in terminal_safe(text).removesuffix("\n").split("\n"):
        rows, state = code_block_rows(code, state, width, palette)
        lines += rows
    return lines


def diff_lines(unified_diff: str, width: int, palette: Palette, path: str | None = None) -> list[Line]:
    """With a `path`, the caller is taken to name the file."""
    rows = parse_diff(unified_diff)
    return list(lay_out_diff(without_title(rows) if path else rows, width, palette, path))
