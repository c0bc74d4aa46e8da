"""The full pass: each thread's runtime, and the bookmarks from which its messages are read again."""

import zlib
from collections.abc import Iterable

import msgspec

from zsx.core import events as ev
from zsx.core.fold import apply
from zsx.core.runtime import SessionRuntime
from zsx.sessions.watching.cursors import Visit
from zsx.sources.scribe import Thread
from zsx.store.index import Index, Page, ThreadRow
from zsx.store.index_writer import IndexWriter

PAGE = 128 << 10
RUNTIME = msgspec.msgpack.Decoder(SessionRuntime)
FACTS = msgspec.msgpack.Decoder(Thread)
_SKETCHED_TAIL = 4 * PAGE
_LARGEST = (1 << 63) - 1


class Fold:
    """A sketch is only the start and the end of a large file, to show until all of it is read."""

    def __init__(self, index: Index, visit: Visit, *, sketch: bool = False) -> None:
        self.visit, self._is_sketch = visit, sketch
        reading = visit.open()
        self._rows = {row.id: row for row in index.threads_in(visit.file)} if visit.old else {}
        self._states = {
            id: index.decoded(row.state, RUNTIME) for id, row in self._rows.items() if visit.goes_on
        }
        self._pages: dict[tuple[str, int], Page] = {}
        if not visit.goes_on:
            self._begin_page()
        if sketch:
            self._take(next(reading.pages(PAGE)))
            reading.skip_to(visit.found.transcript.size - _SKETCHED_TAIL)
            self._begin_page()
        for records in reading.pages(PAGE):
            self._take(records)
            if visit.cursor.whole:
                self._compare(records)
            elif reading.position - visit.cursor.page_position >= PAGE:
                self._begin_page()
        visit.close()
        self._new_rows = [self._row(thread) for thread in reading.threads()]

    def save(self, writer: IndexWriter) -> set[str]:
        """Gives the threads that have changed or gone, and their owners."""
        visit = self.visit
        changed = [row for row in self._new_rows if not visit.goes_on or row != self._rows.get(row.id)]
        visit.save(writer, is_complete=not self._is_sketch)
        writer.put_threads(
            visit.file, visit.cursor.position, visit.cursor.whole, changed, self._pages.values()
        )
        return touched_by([*changed, *(() if visit.goes_on else self._rows.values())])

    def _begin_page(self) -> None:
        cursor, reading = self.visit.cursor, self.visit.reading
        cursor.page_position, cursor.page_bookmark = reading.position, reading.bookmark()

    def _take(self, records: Iterable[ev.Record]) -> None:
        cursor, state = self.visit.cursor, None
        for record in records:
            if state is None or state.id != record.session:
                thread = record.session
                state = self._states.get(thread) or self._states.setdefault(thread, SessionRuntime(thread))
                page = Page(thread, cursor.page_position, record.seq, cursor.page_bookmark)
                self._pages.setdefault((thread, page.position), page)
            apply(state, record)
        for each in self._states.values():
            each.messages.clear()  # they are not saved, and fifty large ones would be most of the file

    def _compare(self, records: list[ev.Record]) -> None:
        """A whole transcript keeps its epoch for as long as each reading only adds to the one before."""
        cursor, old = self.visit.cursor, self.visit.old

        def checksum(count: int) -> int:
            return zlib.crc32(msgspec.msgpack.encode([(r.session, _shown(r.event)) for r in records[:count]]))

        if old and checksum(old.story[0]) == old.story[1]:
            cursor.epoch = old.epoch
        cursor.story = len(records), checksum(len(records))

    def _row(self, thread: Thread) -> ThreadRow:
        visit, state = self.visit, self._states.get(thread.id) or SessionRuntime(thread.id)
        id_of = visit.reading.scribe.id_of
        state.messages, state.epoch = [], visit.cursor.epoch
        state.kind, state.agent, state.native_id = (
            "watched",
            visit.found.source.name,
            thread.native_id or None,
        )
        state.owner, state.parent = (
            id_of(other) if other else None for other in (thread.owner, thread.parent)
        )
        state.cwd, state.model = thread.cwd, thread.model
        state.started_at = thread.begun_at or state.started_at
        state.usage.incomplete |= self._is_sketch
        facts = msgspec.msgpack.encode(msgspec.structs.replace(thread, open_calls={}))
        place = (thread.id, visit.file, state.owner, not thread.is_aside)
        return ThreadRow(*place, state.epoch, state.seq, state.updated_at, facts, _encoded(state))


def _encoded(state: SessionRuntime) -> bytes:
    try:
        return msgspec.msgpack.encode(state)
    except OverflowError:  # JSON has no limit on whole numbers
        return msgspec.msgpack.encode(_in_range(msgspec.to_builtins(state), False))


def _in_range(value: object, is_argument: bool) -> object:
    if isinstance(value, dict):
        return {key: _in_range(each, is_argument or key == "arguments") for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_in_range(each, is_argument) for each in value]
    if isinstance(value, int) and abs(value) > _LARGEST:
        return str(value) if is_argument else _LARGEST
    return value


def touched_by(rows: Iterable[ThreadRow]) -> set[str]:
    return {id for row in rows for id in (row.id, row.owner) if id}


def _shown(event: ev.TurnEvent) -> ev.TurnEvent | None:
    """A title that comes later changes the first event, and nothing on the page."""
    return None if isinstance(event, ev.SessionStarted) else event
