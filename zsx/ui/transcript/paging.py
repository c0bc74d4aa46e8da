"""Stepping through a session's messages, which are read a page at a time."""

from bisect import bisect_left
from collections import deque
from operator import attrgetter
from typing import NamedTuple, Protocol

from zsx.core.events import Record
from zsx.core.gaps import gap_with
from zsx.core.runtime import SessionRuntime

_PAGE = 50
_PAGES_KEPT = 6
_SEQ = attrgetter("seq")


class MessageSource(Protocol):
    """Both ends are exclusive, and the order is ascending. A search calls it from a thread."""

    def messages_before(self, session: str, seq: int, limit: int) -> list[Record]: ...

    def messages_after(self, session: str, seq: int, limit: int) -> list[Record]: ...


class Page(NamedTuple):
    """Every message with a seq from `first` to `last`."""

    first: int
    last: int
    records: list[Record]


class NotLoadedError(Exception):
    """The page is on another machine, and has been asked for."""


class Pager:
    """The log can be ahead of the runtime. What is not folded in yet is left out, as is what was rewound."""

    def __init__(self, runtime: SessionRuntime, source: MessageSource) -> None:
        self._runtime, self._source = runtime, source
        self._pages: deque[Page] = deque(maxlen=_PAGES_KEPT)
        # How often None has only meant "not yet".
        self.misses_above = self.misses_below = 0

    @property
    def misses(self) -> int:
        return self.misses_above + self.misses_below

    @property
    def why_missing(self) -> str:
        return "loading"

    async def load(self, seq: int) -> None:
        """So that its message is no miss."""

    def before(self, seq: int) -> Record | None:
        try:
            return self._before(seq)
        except NotLoadedError:
            self.misses_above += 1
            return None

    def after(self, seq: int) -> Record | None:
        try:
            return self._after(seq)
        except NotLoadedError:
            self.misses_below += 1
            return None

    def _before(self, seq: int) -> Record | None:
        wanted = min(seq - 1, self._runtime.seq)
        while wanted > 0:
            if gap := gap_with(self._runtime.gaps, wanted):
                wanted = gap[0] - 1
                continue
            page = self._page_with(wanted) or self._read_back(wanted)
            at = bisect_left(page.records, wanted + 1, key=_SEQ)
            wanted = page.records[at - 1].seq if at else page.first - 1
            if at and not gap_with(self._runtime.gaps, wanted):
                return page.records[at - 1]
        return None

    def _after(self, seq: int) -> Record | None:
        wanted = max(seq + 1, 1)
        while wanted <= self._runtime.seq:
            if gap := gap_with(self._runtime.gaps, wanted):
                wanted = gap[1] + 1
                continue
            page = self._page_with(wanted) or self._read_on(wanted)
            at = bisect_left(page.records, wanted, key=_SEQ)
            wanted = page.records[at].seq if at < len(page.records) else page.last + 1
            if at < len(page.records) and not gap_with(self._runtime.gaps, wanted):
                return page.records[at]
        return None

    def _page_with(self, seq: int) -> Page | None:
        runtime, latest = self._runtime, self._runtime.messages
        if len(latest) >= runtime.message_count or (latest and seq >= latest[0].seq):
            return Page(1 if len(latest) >= runtime.message_count else latest[0].seq, runtime.seq, latest)
        return next((page for page in self._pages if page.first <= seq <= page.last), None)

    def _read_back(self, last: int) -> Page:
        records = self._source.messages_before(self._runtime.id, last + 1, _PAGE)
        self._pages.appendleft(Page(records[0].seq if len(records) == _PAGE else 1, last, records))
        return self._pages[0]

    def _read_on(self, first: int) -> Page:
        read = self._source.messages_after(self._runtime.id, first - 1, _PAGE)
        records = [record for record in read if record.seq <= self._runtime.seq]
        # The latest messages may be in no source: those that close the turn of a watched agent that died.
        end = self._runtime.messages[0].seq - 1 if self._runtime.messages else self._runtime.seq
        last = records[-1].seq if len(records) == _PAGE else end
        self._pages.appendleft(Page(first, last, records))
        return self._pages[0]
