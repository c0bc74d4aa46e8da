"""What an import keeps while it reads: the events, on disk, and what could not be read."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import BinaryIO

import msgspec

from zsx.core import events as ev
from zsx.core.figures import plural
from zsx.core.text import one_line
from zsx.sessions import json_lines
from zsx.sessions.transfer.story import Moment

_MOMENT: msgspec.json.Decoder[Moment] = msgspec.json.Decoder(Moment)
_LINES_NAMED = 5


class Spool:
    """Strands come mixed, and who owns whom is known only at the end. All is added before any is read."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self._size = file, 0
        self._starts: dict[str, array[int]] = defaultdict(lambda: array("q"))

    def add(self, strand: str, at: int, event: ev.TurnEvent) -> None:
        self._starts[strand].append(self._size)
        self._size += self._file.write(json_lines.encode((at, event))) + self._file.write(b"\n")

    def reader(self, strand: str) -> Callable[[], Iterator[Moment]]:
        def moments() -> Iterator[Moment]:
            for start in self._starts[strand]:
                self._file.seek(start)
                yield _MOMENT.decode(self._file.readline())

        return moments


class Losses:
    def __init__(self) -> None:
        self.warnings: list[str] = []
        self.skipped = 0
        self._named: list[str] = []

    def add(self, name: str, line: int | None, reason: str) -> None:
        self.skipped += 1
        if len(self._named) < _LINES_NAMED:
            self._named.append(f"{name}{f', line {line}' if line else ''}: {one_line(reason, 200)}. Skipped.")

    def check_tail(self, name: str, file: BinaryIO, read: int, line: int) -> bool:
        """Whether half a line follows all that was `read`."""
        file.seek(read)
        if is_torn := bool(file.read(1 << 16).strip()):
            self.add(name, line, "the last line is cut short")
        return is_torn

    def told(self) -> list[str]:
        more = self.skipped - len(self._named)
        return [*self._named, *([f"Skipped {plural(more, 'more record')}."] if more else []), *self.warnings]
