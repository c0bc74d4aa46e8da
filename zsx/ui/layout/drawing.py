"""Drawing parsed Markdown blocks."""

import re
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, TypeVar, cast

from msgspec import Struct
from msgspec.structs import replace
from rich.segment import Segment
from rich.style import Style

from zsx.ui.layout.inline import inline_spans
from zsx.ui.layout.lines import BLANK, TAB, Line, cells, indented, shaded, shortened, wrap, wrap_text
from zsx.ui.layout.syntax import LexerState, code_rows
from zsx.ui.layout.tables import Cell, Table, table_lines
from zsx.ui.layout.tree import Block, is_blank
from zsx.ui.palette import Palette

# These start the later pieces of an overlong line. Terminal-safe text cannot hold them.
CONTINUED = "\x01"
CONTINUED_PLAIN = "\x02"

_T = TypeVar("_T")
_BOLD = Style(bold=True)
_ITALIC = Style(italic=True)
_BULLETS = "•◦"
_TASK = re.compile(r"\[([ xX])\] +")
_LEAST_WIDTH = 8  # deeper nesting is no longer indented


class Carry(Struct):
    """What the next part of a block needs to know about the part that is drawn."""

    started: bool = False
    lexer: LexerState = LexerState("")
    columns: Sequence[int] = ()
    numbers: dict[int, int] = {}  # of the last list item, by depth

    def copy(self) -> "Carry":
        return replace(self, numbers=dict(self.numbers))


class Memo:
    """Results of the previous drawing, so that only what changed in an open block is worked out again."""

    def __init__(self) -> None:
        self._old: dict[Hashable, Any] = {}
        self._new: dict[Hashable, Any] = {}

    def call(self, function: Callable[..., _T], *arguments: Hashable) -> _T:
        key = (function, arguments)
        result = self._new[key] = self._old.get(key) or self._new.get(key) or function(*arguments)
        return cast(_T, result)

    def age(self) -> None:
        self._old, self._new = self._new, {}


def code_block_rows(
    code: str, state: LexerState, width: int, palette: Palette
) -> tuple[list[Line], LexerState]:
    """One line of a code block: on the surface colour, or behind a bar where there is none."""
    gutter = _code_gutter(width, palette)
    lines, state = code_rows(code, state, width - 2 * len(gutter), palette)
    return [shaded(indented(line, gutter), width, palette.on_surface) for line in lines], state


def fence_language(info: str) -> str:
    return re.split(r"[\s,:{]", info.strip(), maxsplit=1)[0]


def _code_gutter(width: int, palette: Palette) -> list[Segment]:
    if width < _LEAST_WIDTH:
        return []
    return [Segment(" ") if palette.on_surface else Segment("│ ", palette.border)]


def _text_lines(text: str, style: Style, width: int, palette: Palette) -> list[Line]:
    first, *pieces = re.split(f"\n?([{CONTINUED}{CONTINUED_PLAIN}])", text)
    lines = [line for spans in inline_spans(first, style, palette) for line in wrap(spans, width)] * bool(
        first
    )
    for mark, piece in zip(pieces[::2], pieces[1::2], strict=True):
        words = piece.lstrip(" ")
        rows = (
            _text_lines(words, style, width, palette) if mark == CONTINUED else wrap_text(words, width, style)
        )
        lines += _rejoined(list(rows), piece[: len(piece) - len(words)])
    return lines


def _rejoined(lines: list[Line], joint: str) -> list[Line]:
    return [replace(lines[0], joint=joint), *lines[1:]] if lines else []


class Drawing:
    """One pass over `source`, whose first `skip` lines are drawn already and only give the structure."""

    def __init__(self, source: Sequence[str], skip: int, carry: Carry, memo: Memo, palette: Palette) -> None:
        self._source, self._skip, self._carry, self._memo, self._palette = source, skip, carry, memo, palette

    def document(self, blocks: list[Block], width: int) -> list[Line]:
        lines: list[Line] = []
        for block in blocks:
            if drawn := list(self._block(block, width, self._palette.text, 0)):
                lines += [BLANK, *drawn] if self._carry.started and block.start >= self._skip else drawn
                self._carry.started = True
        return lines

    def _block(self, block: Block, width: int, style: Style, depth: int) -> Iterator[Line]:
        if block.end <= self._skip:
            return
        match block.kind:
            case "paragraph" | "heading":
                yield from self._text(block, width, style)
            case "fence" | "code_block":
                yield from self._code(block, width)
            case "bullet_list" | "ordered_list":
                for item in block.children:
                    yield from self._gap(item, block)
                    yield from self._item(item, block, width, style, depth)
            case "blockquote":
                gutter = [Segment("▎ ", self._palette.border)] * (width - 2 >= _LEAST_WIDTH)
                for line in self._inside(block, width - cells(gutter), self._palette.muted, depth):
                    yield indented(line, gutter)
            case "table":
                yield from self._table(block, width, style)
            case "hr":
                yield Line([Segment("─" * width, self._palette.border)])

    def _inside(self, parent: Block, width: int, style: Style, depth: int) -> Iterator[Line]:
        for block in parent.children:
            yield from self._gap(block, parent)
            yield from self._block(block, width, style, depth)

    def _gap(self, block: Block, parent: Block) -> Iterator[Line]:
        """Inside a list or quote, blocks are as far apart as they were written."""
        is_new = block is not parent.children[0] and block.start >= self._skip
        if is_new and is_blank(self._source[block.start - 1]):
            yield BLANK

    def _text(self, block: Block, width: int, style: Style) -> list[Line]:
        text = "\n".join(block.content.split("\n")[max(0, self._skip - block.start) :])
        level = int(block.token.tag[1]) if block.kind == "heading" else 0
        if level:
            style = (self._palette.accent if level <= 2 else style) + _BOLD
        lines = self._memo.call(_text_lines, text, style, width, self._palette)
        if level == 1 and lines:
            size = max(cells(line.segments) for line in lines)
            return [*lines, Line([Segment("─" * size, self._palette.border)])]
        return lines

    def _code(self, block: Block, width: int) -> Iterator[Line]:
        palette, carry = self._palette, self._carry
        if block.start >= self._skip:
            language = fence_language(block.token.info)
            carry.lexer = LexerState(language)
            if language:
                gutter = _code_gutter(width, palette)
                label = Segment(shortened(language, width - cells(gutter) - 1), palette.muted + _ITALIC)
                # On a shaded block it sits in the corner, where it cannot be taken for code.
                gap = [Segment(" " * (width - cells([*gutter, label]) - 1))] * bool(palette.on_surface)
                yield shaded(Line([*gutter, *gap, label]), width, palette.on_surface)
        first = block.start + (block.kind == "fence")
        for code in block.content.split("\n")[max(0, self._skip - first) : -1]:
            _, mark, piece = code.replace(CONTINUED_PLAIN, CONTINUED).rpartition(CONTINUED)
            lines, carry.lexer = self._memo.call(code_block_rows, piece, carry.lexer, width, palette)
            yield from _rejoined(lines, "") if mark else lines

    def _item(self, item: Block, parent: Block, width: int, style: Style, depth: int) -> Iterator[Line]:
        if item.end <= self._skip:
            return
        marker = self._marker(item, parent, depth)
        if width - cells(marker) < _LEAST_WIDTH:
            marker = []
        indent = [Segment(" " * cells(marker))] * bool(marker)
        lines = self._inside(item, width - cells(marker), style, depth + 1)
        if item.start >= self._skip:
            yield indented(next(lines, BLANK), marker, copied=True)
        for line in lines:
            yield indented(line, indent, copied=True)

    def _marker(self, item: Block, parent: Block, depth: int) -> list[Segment]:
        palette, numbers = self._palette, self._carry.numbers
        marker = []
        if parent.kind == "ordered_list":
            # Numbers stay as written, unless they only repeat the first.
            if item.start >= self._skip:
                first = parent.children[0]
                repeats = item is not first and item.token.info == first.token.info
                numbers[depth] = numbers.get(depth, 0) + 1 if repeats else int(item.token.info)
            marker.append(Segment(f"{numbers.get(depth, 1)}. ", palette.muted))
        if item.children and item.children[0].kind == "paragraph":
            inline = item.children[0].children[0].token
            if task := _TASK.match(inline.content):
                inline.content = inline.content[task.end() :]
                marker.append(
                    Segment("□ ", palette.muted) if task[1] == " " else Segment("✓ ", palette.success)
                )
        return marker or [Segment(f"{_BULLETS[depth % len(_BULLETS)]} ", palette.muted)]

    def _table(self, block: Block, width: int, style: Style) -> Iterator[Line]:
        header, *rows = (row for section in block.children for row in section.children)
        table = Table(
            header=[self._cell(cell, style + _BOLD) for cell in header.children],
            rows=[
                [self._cell(cell, style) for cell in row.children] for row in rows if row.start >= self._skip
            ],
            aligns=[str(cell.token.attrs.get("style", "")).rpartition(":")[2] for cell in header.children],
            continued=block.start < self._skip,
        )
        self._carry.columns = natural = table.natural_widths(self._carry.columns)
        return table_lines(table, natural, width, self._palette)

    def _cell(self, cell: Block, style: Style) -> Cell:
        text = cell.content.lstrip(CONTINUED + CONTINUED_PLAIN).expandtabs(TAB)
        return [span for line in self._memo.call(inline_spans, text, style, self._palette) for span in line]
