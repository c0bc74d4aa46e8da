"""Markdown that arrives in pieces. The lines depend on the text alone, never on how it was cut up.

Only a bounded window of the source is ever parsed. A top-level block is closed, and never drawn again,
once the next one begins. A block that outgrows the window is closed up to a line, and the few lines that
opened it and its containers are kept as context, so that the rest parses as it would have.
"""

import re

from zsx.core.text import terminal_safe
from zsx.ui.layout.drawing import CONTINUED, CONTINUED_PLAIN, Carry, Drawing, Memo
from zsx.ui.layout.lines import Line
from zsx.ui.layout.syntax import LexerState
from zsx.ui.layout.tree import CONTAINERS, Block, is_blank, parse_blocks
from zsx.ui.palette import Palette

WINDOW = 4000  # characters
_LINE_COST = 24  # a short line takes about as long to parse as this many more characters
_STYLED_PIECES = 16  # a line with more pieces than this is data, not prose
_CONTAINER_MARKS = re.compile(r"(?:[ \t>]|(?:[-+*]|\d{1,9}[.)]) ){0,40}")
_ONLY_MARKUP = re.compile(r"[\s`~=*#|>:+-]*")


class MarkdownStream:
    def __init__(self, width: int, palette: Palette) -> None:
        self.lines: list[Line] = []
        self._width, self._palette = width, palette
        self._closed = 0  # how many of `lines` are final
        self._context: list[str] = []
        self._open: list[str] = []  # whole, terminal-safe source lines that are not closed yet
        self._partial = ""  # the raw text after them
        self._pieces = 0  # how many pieces of an overlong line came before `_partial`
        self._margin = ""  # what keeps a later piece inside that line's containers
        self._carry = Carry()
        self._memo = Memo()

    def begin_inside_fence(self, opening: str, lexer: LexerState) -> None:
        """What is fed goes on with the code block that this line opened."""
        self._context, self._carry = [opening], Carry(started=True, lexer=lexer)

    def feed(self, text: str, last: bool = False) -> None:
        """Add text and bring `lines` up to date. `last` says that no more will come."""
        del self.lines[self._closed :]
        if whole_lines := self._take_lines(text):
            self._open += whole_lines
            self._close_blocks()
        self._closed = len(self.lines)
        source = self._context + self._open
        # Half a fence or a lone dash would flash up as something that it is not.
        if self._partial and (last or not _ONLY_MARKUP.fullmatch(self._partial)):
            source += self._safe_lines(self._partial)
        if source:
            self._draw(parse_blocks(source), source, self._carry.copy())
        self._memo.age()
        if last:
            self._memo.age()

    def _take_lines(self, text: str) -> list[str]:
        raw, start = self._partial + text, 0
        lines: list[str] = []
        while True:
            if (end := raw.find("\n", start, start + WINDOW)) >= 0:
                lines += self._safe_lines(raw[start:end])
                start, self._pieces = end + 1, 0
            elif len(raw) - start >= WINDOW:
                end = _piece_end(raw, start)
                lines += self._safe_lines(raw[start:end])
                if not self._pieces and (marks := _CONTAINER_MARKS.match(lines[-1])):
                    self._margin = re.sub(r"[^\t>]", " ", marks[0])
                start, self._pieces = end, self._pieces + 1
            else:
                self._partial = raw[start:]
                return lines

    def _safe_lines(self, raw: str) -> list[str]:
        text = terminal_safe(raw)
        if self._pieces:
            text = self._margin + (CONTINUED if self._pieces < _STYLED_PIECES else CONTINUED_PLAIN) + text
        return text.split("\n")

    def _close_blocks(self) -> None:
        done, is_full = 0, True
        while is_full:
            end, size = done, 0
            while end < len(self._open) and size < WINDOW:
                end, size = end + 1, size + len(self._open[end]) + _LINE_COST
            is_full, skip = size >= WINDOW, len(self._context)
            source = self._context + self._open[done:end]
            blocks = parse_blocks(source)
            if blocks and blocks[-1].start > skip:
                self._draw(blocks[:-1], source, self._carry)
                self._context, done = [], done + blocks[-1].start - skip
            elif is_full:
                cut, context = _cut(blocks, source, skip)
                self._draw(blocks if cut == len(source) else parse_blocks(source[:cut]), source, self._carry)
                self._context, done = context, done + cut - skip
        del self._open[:done]

    def _draw(self, blocks: list[Block], source: list[str], carry: Carry) -> None:
        drawing = Drawing(source, len(self._context), carry, self._memo, self._palette)
        self.lines += drawing.document(blocks, self._width)


def _piece_end(raw: str, start: int) -> int:
    """Before a run of spaces, which the next piece then keeps."""
    window = raw[start : start + WINDOW]
    space = window.rfind(" ", WINDOW // 2)
    return start + (len(window[: max(0, space)].rstrip(" ")) or WINDOW)


def _cut(blocks: list[Block], source: list[str], skip: int) -> tuple[int, list[str]]:
    """The line to close an oversized block at, and the context for what follows."""
    path = blocks[-1:]
    while path and path[-1].kind in CONTAINERS and path[-1].children:
        path.append(path[-1].children[-1])
    cut = path[-1].start if path and path[-1].start > skip else len(source)
    # Blank lines at the cut go with what follows, which they may set apart.
    cut = next((at for at in range(cut, skip, -1) if not is_blank(source[at - 1])), cut)
    kept = {block.start for block in path}
    for block in path:
        while block.kind in CONTAINERS and block.children:
            block = block.children[0]
        # A kept line that opens a table or a fence needs the line that completes it.
        if block.kind == "table":
            kept.add(block.start + 1)
        elif block.kind == "fence" and block.end - block.start > block.content.count("\n") + 1:
            kept.add(block.end - 1)
    kept |= {at - 1 for at in kept if at and is_blank(source[at - 1])}
    return cut, [source[at] for at in sorted(kept) if at < cut]
