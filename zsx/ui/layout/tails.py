"""Laying out only the end of long Markdown, for a view that shows no more of it."""

import re
from collections.abc import Iterator

from zsx.core.text import terminal_safe
from zsx.ui.layout.drawing import fence_language
from zsx.ui.layout.markdown import MarkdownStream
from zsx.ui.layout.syntax import state_after
from zsx.ui.palette import Palette

_FENCE = re.compile(r"(?P<margin>(?: |[-+*] |\d{1,9}[.)] ){0,40})(?P<marks>`{3,}(?!.*`)|~{3,})(?P<info>.*)")
_OUTSIDE_LISTS = re.compile(r"[^\s\d*+\x00-\x1f-]|\*\*\w")
_BULLET_ITEM = re.compile(r"[-+*] [\w`\[]|[-+*] \*\*\w")
_SPARE_ROWS = 4  # an open block can shrink as it goes on


def tail_stream(text: str, width: int, palette: Palette, rows: int) -> tuple[MarkdownStream, bool]:
    """A stream that was fed an end of `text` that fills `rows` and looks as it would in the whole.

    The flag says whether anything was left out.
    """
    lines, wanted = text.split("\n"), rows + _SPARE_ROWS
    starts = list(_block_starts(lines)) if len(lines) > rows else []
    while True:
        first, estimate = len(lines), 0
        while first and estimate < wanted:
            first -= 1
            estimate += len(lines[first]) // width + 1
        start = max((at for at in starts if at <= first), default=0)
        stream = MarkdownStream(width, palette)
        start += _skip_code(stream, lines[start:first])
        stream.feed("\n".join(lines[start:]))
        if not start or len(stream.lines) >= rows + _SPARE_ROWS:
            return stream, start > 0
        wanted = max(wanted + 1, wanted * 5 * (rows + _SPARE_ROWS) // (4 * max(1, len(stream.lines))))


def is_tail_quicker(fed: str, backlog: str, rows: int) -> bool:
    """Than to feed the backlog to a stream. It is not when each tail would go over one long block again."""
    if backlog.count("\n") <= rows:
        return False
    if len(backlog) > len(fed):
        return True
    lines, behind = (fed + backlog).split("\n"), fed.count("\n")
    return any(behind < at <= len(lines) - rows for at in _block_starts(lines))


def _skip_code(stream: MarkdownStream, lines: list[str]) -> int:
    """If they are the start of one code block, begin the stream after them. Gives how many it skipped."""
    fence = _FENCE.match(opening := terminal_safe(lines[0])) if len(lines) > 1 else None
    if not fence or fence["margin"] or any(fence["marks"] in line for line in lines[1:]):
        return 0
    stream.begin_inside_fence(opening, state_after(fence_language(fence["info"]), lines[1:]))
    return len(lines)


def _block_starts(lines: list[str]) -> Iterator[int]:
    """Lines that surely begin a top-level block or bullet. It stops where only a parser could tell."""
    fence, follows_blank = None, False
    for at, line in enumerate(lines):
        found = _FENCE.match(line) if "```" in line or "~~~" in line else None
        if fence is None:
            opens_code = found and not found["margin"]
            if opens_code or _BULLET_ITEM.match(line) or (follows_blank and _OUTSIDE_LISTS.match(line)):
                yield at
            fence = found
        elif line[: len(margin := " " * len(fence["margin"]))].strip():
            return
        elif found and found["marks"].startswith(fence["marks"]) and not found["info"].strip(" \r"):
            if found["margin"] != margin:
                return
            fence = None
        follows_blank = not line.strip(" \t\r")
