"""Finding the rollouts that belong with another, and reading in them."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress

import msgspec

from zsx.config.files import open_regular
from zsx.sources.codex import ROLLOUT_FOLDERS
from zsx.sources.codex.header import Header, header_of
from zsx.sources.codex.rows import HEADER, Row, decode
from zsx.sources.lines import lines_from, mended
from zsx.sources.source import names_in

_UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
# Going back to an earlier prompt continues the thread in a new file, which has a second id in its name.
_NAME = re.compile(rf"({_UUID})(_{_UUID})?\.jsonl$")
_HEAD = re.compile(
    rb'"type":\s*"session_meta"|^\W*"id":\s*"[^"]*",\s*"timestamp":\s*"[^"]*"(,\s*"(instructions|git)"|\s*\}\s*$)'
)


def ids_in_name(path: str) -> tuple[str, str]:
    """The thread's id, and what tells this file from the thread's first."""
    match = _NAME.search(path)
    return (match[1], match[2] or "") if match else ("", "")


def is_rollout(head: bytes) -> bool:
    return bool(_HEAD.search(head.lstrip().partition(b"\n")[0]))


def rows_from(path: str | bytes, position: int = 0) -> Iterator[tuple[Row, int]]:
    """Each sound row with the position after it. A file that cannot be read has none."""
    with suppress(OSError), open_regular(os.fsdecode(path)) as file:
        file.seek(position)
        for line, size in lines_from(file):
            position += size
            if line and (row := _sound(line) or _sound(mended(line) or b"")):
                yield row, position


def find(thread: str, near: str) -> str:
    """The thread's rollout, or ""."""
    folder = os.path.dirname(near)
    unnamed = []
    for path in _neighbours(near):
        if path.endswith(f"-{thread}.jsonl"):
            return path
        if os.path.dirname(path) == folder and not _NAME.search(path):
            unnamed.append(path)
    return next((path for path in unnamed if (header := _header(path)) and header.id == thread), "")


def with_subagents(path: str) -> list[str]:
    """The rollout, and then those of its subagents at any depth."""
    children: dict[str, list[tuple[str, str]]] = {}
    for other in _neighbours(path):
        if (header := _header(other)) and header.owner:
            children.setdefault(header.owner, []).append((other, header.id))
    family = [(path, header.id if (header := _header(path)) else "")]
    for _, thread in family:
        family += sorted(children.pop(thread, []))
    return [each for each, _ in family]


def _sound(line: bytes) -> Row | None:
    try:
        return decode(line)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return None


def _header(path: str) -> Header | None:
    row, _ = next(rows_from(path), (None, 0))
    return header_of(row.body) if row and row.kind == HEADER else None


def _neighbours(path: str) -> Iterator[str]:
    """The other files in its folder, and then those in the rest of its Codex home."""
    folder, own = os.path.split(os.path.abspath(path))
    names = sorted(name for name in names_in(folder) if name.endswith(".jsonl") and name != own)
    yield from (os.path.join(os.path.dirname(path), name) for name in names)
    top = folder
    while os.path.basename(top) not in ROLLOUT_FOLDERS:
        if top == (top := os.path.dirname(top)):
            return
    for tree in ROLLOUT_FOLDERS:
        for other, _, names in os.walk(os.path.join(os.path.dirname(top), tree)):
            if other != folder:
                yield from (os.path.join(other, name) for name in names if name.endswith(".jsonl"))
