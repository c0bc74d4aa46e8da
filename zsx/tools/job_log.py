"""A job's output on disk: a private, capped UTF-8 file that keeps the newest part."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from zsx.core.text import terminal_safe
from zsx.tools.output import TAIL_CHARACTERS
from zsx.tools.text_files import open_regular

MAX_BYTES = 1 << 20
_KEPT_BYTES = MAX_BYTES // 2
_CUT_MARK = "[… earlier output cut …]\n"
# A file that has been cut says how much went, so that whoever follows it finds their place again.
_HEADING = _CUT_MARK + "[… {} bytes of it …]\n"
_HEADING_PATTERN = re.compile(re.escape(_HEADING).replace(r"\{\}", r"(\d{1,20})").encode())


class JobLog:
    """Output gathers in memory until `flush`, so that a flood does not wear the disk."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._pending = bytearray()
        self._overflowed = False
        self._size = 0
        self._total = 0
        path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        path.touch(mode=0o600, exist_ok=False)

    def add(self, text: str) -> None:
        self._pending += (content := text.encode())
        self._total += len(content)
        if len(self._pending) > MAX_BYTES:
            del self._pending[:-_KEPT_BYTES]
            self._overflowed = True

    def flush(self) -> None:
        # On a full disk the job goes on, and the next flush tries again.
        with suppress(OSError):
            if self._overflowed or self._size + len(self._pending) > MAX_BYTES:
                self._start_over()
            else:
                _write_at(self.path, self._size, bytes(self._pending))
                self._size += len(self._pending)
            self._pending.clear()
            self._overflowed = False

    def _start_over(self) -> None:
        """Replaces the file, so that whoever follows it by its path never sees half of one."""
        earlier = b"" if self._overflowed else self.path.read_bytes()[: self._size]
        kept = (earlier + self._pending)[-_KEPT_BYTES:].decode(errors="ignore").encode()
        content = _HEADING.format(self._total - len(kept)).encode() + kept
        draft = self.path.with_suffix(".new")
        _write_at(draft, 0, content)
        draft.replace(self.path)
        self._size = len(content)


class LogReader:
    """Gives each byte of a log once, though the file is cut and replaced meanwhile."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._position = 0  # in all that the job has printed

    def read(self) -> bytes:
        """The next piece, which is empty at the end. What was cut before it could be read is marked."""
        with open_regular(self._path, str(self._path)) as file:
            cut = _skip_heading(file)
            mark = _CUT_MARK.encode() if cut > self._position else b""
            self._position = max(self._position, cut)
            file.seek(self._position - cut, os.SEEK_CUR)
            content = file.read(MAX_BYTES)
        self._position += len(content)
        return mark + content


def _skip_heading(file: BinaryIO) -> int:
    """How many bytes were cut before those that follow."""
    heading = _HEADING_PATTERN.match(file.read(100))
    file.seek(heading.end() if heading else 0)
    return int(heading[1]) if heading else 0


def _write_at(path: Path, offset: int, content: bytes) -> None:
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as file:
        file.seek(offset)
        file.write(content)
        file.truncate()


def newest_output(path: Path) -> str:
    try:
        with path.open("rb") as file:
            start = file.seek(max(0, path.stat().st_size - TAIL_CHARACTERS))
            text = terminal_safe(file.read(TAIL_CHARACTERS).decode(errors="ignore")).rstrip()
    except OSError as error:
        return f"(its output cannot be read: {error.strerror})"
    return _CUT_MARK + text if start else text
