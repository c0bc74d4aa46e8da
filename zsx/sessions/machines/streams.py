"""The client's end of a call that gives an iterator."""

import queue
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Generic, TypeVar

import msgspec

from zsx.core.errors import ZsxError

_T = TypeVar("_T")


class Stream(Generic[_T]):
    def __init__(self, decode: Callable[[msgspec.Raw], _T]) -> None:
        self._decode = decode
        self._parts: queue.SimpleQueue[msgspec.Raw | ZsxError | None] = queue.SimpleQueue()
        self.add = self._parts.put
        self.is_over = False

    def end(self, outcome: msgspec.Raw | ZsxError) -> None:
        self.add(outcome if isinstance(outcome, ZsxError) else None)

    def take(self, wait_s: float | None) -> list[_T]:
        """The next item, if one comes in time. A failure is raised after all that came before it."""
        with suppress(queue.Empty):
            if isinstance(part := self._parts.get(timeout=wait_s), ZsxError):
                raise part
            if part is not None:
                return [self._decode(part)]
            self.is_over = True
        return []

    def __iter__(self) -> Iterator[_T]:
        while not self.is_over:
            yield from self.take(None)
