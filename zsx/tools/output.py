"""A command's output, in bounded memory and at a pace that a screen can follow."""

import asyncio
from collections.abc import Callable

from zsx.core.text import cut_mark, terminal_safe

HEAD_CHARACTERS = 10_000
TAIL_CHARACTERS = 20_000
_RECENT_CHARACTERS = 4000
_LIVE_LINES = 10
_LIVE_INTERVAL_SECONDS = 0.1


class Capture:
    """Keeps both ends of a stream."""

    def __init__(self) -> None:
        self._head = ""
        self._tail = ""
        self._total = 0

    def add(self, text: str) -> None:
        self._total += len(text)
        room = HEAD_CHARACTERS - len(self._head)
        self._head += text[:room]
        self._tail = (self._tail + text[room:])[-TAIL_CHARACTERS:]

    def text(self) -> str:
        cut = self._total - len(self._head) - len(self._tail)
        parts = [self._head, cut_mark(cut), self._tail] if cut else [self._head + self._tail]
        return "".join(map(terminal_safe, parts)).rstrip()


class LiveTail:
    """Shows the last lines at most ten times a second. What came during a pause is shown after it."""

    def __init__(self, show: Callable[[str], None]) -> None:
        self._show = show
        self._recent = ""
        self._unshown = False
        self._pause: asyncio.TimerHandle | None = None

    def add(self, text: str) -> None:
        self._recent = (self._recent + text)[-_RECENT_CHARACTERS:]
        self._unshown = True
        if self._pause is None:
            self._tick()

    def recent(self) -> str:
        return terminal_safe(self._recent).rstrip()

    def flush(self) -> None:
        if self._unshown:
            self._unshown = False
            self._show("\n".join(self.recent().split("\n")[-_LIVE_LINES:]))

    def close(self) -> None:
        if self._pause:
            self._pause.cancel()

    def _tick(self) -> None:
        loop = asyncio.get_running_loop()
        self._pause = loop.call_later(_LIVE_INTERVAL_SECONDS, self._tick) if self._unshown else None
        self.flush()
