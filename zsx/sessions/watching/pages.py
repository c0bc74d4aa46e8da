"""A watched thread's records, read again from its file, from the nearest bookmark."""

import threading
from collections.abc import Iterator
from typing import NamedTuple, get_args

from zsx.core import events as ev
from zsx.sessions.watching.cursors import BOOKMARK
from zsx.sessions.watching.families import shown_copy
from zsx.sessions.watching.folding import PAGE
from zsx.sources.reading import Reading
from zsx.sources.registry import Registry
from zsx.sources.scribe import Prices
from zsx.sources.source import Transcript
from zsx.store.database import StoreError
from zsx.store.index import FileRow, Index, Page, ThreadRow

_MESSAGES = get_args(ev.Message)
_PAGES_KEPT = 4


class _Span(NamedTuple):
    thread: str
    epoch: int
    first: int
    last: int


class Pages:
    """A file that cannot be read just now gives no records: the next look at it finds out why."""

    def __init__(self, registry: Registry, prices: Prices) -> None:
        self._registry, self._prices = registry, prices
        self._kept: dict[_Span, list[ev.Record]] = {}
        self._mutex = threading.Lock()

    def read(self, index: Index, thread: str, after: int, to: int) -> Iterator[ev.Record]:
        if (row := shown_copy(index.threads(thread))) is None or after >= (to := min(to, row.head)):
            return iter(())
        found = index.page(row.file, thread, after + 1)
        records = self._replay(index, row, found[0], to) if found else ()
        return (record for record in records if record.seq > after)

    def messages(self, index: Index, thread: str, seq: int, limit: int, step: int) -> list[ev.Record]:
        """The nearest ones after `seq`, or with a `step` of -1 before it, in ascending order."""
        if (row := shown_copy(index.threads(thread))) is None:
            return []
        found: list[ev.Record] = []
        wanted = min(seq - 1, row.head) if step < 0 else max(seq + 1, 1)
        while len(found) < limit and 0 < wanted <= row.head and (at := index.page(row.file, thread, wanted)):
            page, following = at
            span = _Span(thread, row.epoch, page.seq, following - 1 if following else row.head)
            found += [
                r for r in self._messages_of(index, row, page, span)[::step] if (r.seq - seq) * step > 0
            ]
            wanted = span.first - 1 if step < 0 else span.last + 1
        return found[:limit][::step]

    def _messages_of(self, index: Index, row: ThreadRow, page: Page, span: _Span) -> list[ev.Record]:
        with self._mutex:
            if (messages := self._kept.pop(span, None)) is None:
                records = self._replay(index, row, page, span.last)
                messages = [record for record in records if isinstance(record.event, _MESSAGES)]
            self._kept[span] = messages
            if len(self._kept) > _PAGES_KEPT:
                del self._kept[next(iter(self._kept))]
        return messages

    def _replay(self, index: Index, row: ThreadRow, page: Page, last: int) -> Iterator[ev.Record]:
        file = index.file(row.file)
        if file is None or (agent := self._registry.agents.get(file.agent)) is None:
            return iter(())
        bookmark = index.decoded(page.bookmark, BOOKMARK)
        seen = index.seen(row.file, "fold")[: bookmark.seen]
        foreign = index.progress(row.file, "fold").foreign

        def records() -> Iterator[ev.Record]:
            try:
                reading = Reading(
                    agent.source, _transcript(file), self._prices, bookmark, seen=seen, foreign=foreign
                )
                for records in reading.pages(PAGE // 4):
                    for record in records:
                        if record.session == row.id:
                            yield record
                            if record.seq >= last:
                                return
            except StoreError:
                raise
            except Exception:
                return

        return records()


def _transcript(file: FileRow) -> Transcript:
    return Transcript(file.path, file.fold or "", 0, file.position, file.part, file.whole)
