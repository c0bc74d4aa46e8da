"""A job's output on disk: a private, capped UTF-8 file that keeps the newest part."""

import os
from contextlib import suppress
from pathlib import Path

from zsx.core.text import terminal_safe
from zsx.tools.output import TAIL_CHARACTERS

MAX_BYTES = 1 << 20
_KEPT_BYTES = MAX_BYTES // 2
_CUT_MARK = "[… earlier output cut …]\n"


class JobLog:
    """Output gathers in memory until `flush`, so that a flood does not wear the disk."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._pending = bytearray()
        self._overflowed = False
        self._size = 0
        path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        path.touch(mode=0o600, exist_ok=False)

    def add(self, text: str) -> None:
        self._pending += text.encode()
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
        content = (_CUT_MARK + (earlier + self._pending)[-_KEPT_BYTES:].decode(errors="ignore")).encode()
        draft = self.path.with_suffix(".new")
        _write_at(draft, 0, content)
        draft.replace(self.path)
        self._size = len(content)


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
