"""Bringing the index up to date with a listing, newest first."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeVar

from zsx.core.driven import NATIVE
from zsx.sessions.watching.cursors import Visit
from zsx.sessions.watching.families import reassemble
from zsx.sessions.watching.folding import Fold, touched_by
from zsx.sessions.watching.listing import Found, Listing, is_under, reason
from zsx.sessions.watching.tallying import Tally, settle
from zsx.sources.scribe import Prices
from zsx.store.database import StoreError
from zsx.store.index import FileRow, Index, Pass
from zsx.store.index_writer import IndexWriter, writing

_BATCH = 24 << 20
_USAGE_BATCH = 128 << 20  # each commit rewrites most pages of the claims, whose keys are scattered
_LARGE = 8 << 20
_FILE_OVERHEAD = 64 << 10  # what opening and saving a file costs, as bytes to read
_QUICK = 1 << 20
_NEWEST = 5
_ROUNDS = 4
_T = TypeVar("_T")

OnProgress = Callable[[int, int], object]


class Due(NamedTuple):
    found: Found
    unread: int  # about how many bytes
    has_failed: bool = False  # as it is now

    @property
    def work(self) -> int:
        """One that will fail again must not be worth a process, or each would be followed by another."""
        return 0 if self.has_failed else self.unread + _FILE_OVERHEAD

    @property
    def is_large(self) -> bool:
        """Whether it is worth a sketch."""
        return self.unread > _LARGE and not self.found.transcript.whole


class Backlog(NamedTuple):
    due: list[Due]
    gone: list[FileRow]
    unreadable: dict[str, str]

    @property
    def work(self) -> int:
        return sum(due.work for due in self.due)

    def quick_part(self) -> "Backlog":
        """What is newest, and takes only a moment to read."""
        quick, room = [], _QUICK
        for due in self.due[:_NEWEST]:
            if due.work <= room:
                quick.append(due)
                room -= due.work
        return Backlog(quick, [], self.unreadable)


def backlog(index: Index, listing: Listing, *, usage_only: bool = False) -> Backlog:
    if listing.scopes is None:
        rows = [row for row in index.files() if row.agent != NATIVE]
    else:
        rows = [row for agent, path in listing.scopes for row in index.files(path) if row.agent == agent]
    known = {row.key: row for row in rows}
    if listing.scopes is not None:
        for path in {path for _, path, _ in listing.found.keys() - known.keys()}:
            known |= {row.key: row for row in index.files(path)}
    due = []
    for key, found in listing.found.items():
        row, transcript = known.get(key), found.transcript
        if row is None or row.tally != transcript.stamp or not (usage_only or row.fold == transcript.stamp):
            grew = row and row.fold and not transcript.whole and row.position <= transcript.size
            has_failed = bool(row and row.problem and row.failed == transcript.stamp)
            due.append(Due(found, transcript.size - (row.position if row and grew else 0), has_failed))
    due.sort(key=lambda each: each.found.transcript.modified, reverse=True)
    missing = {row for row in rows if row.key not in listing.found}
    gone = [row for row in missing if not any(is_under(row.path, path) for path in listing.unreadable)]
    return Backlog(due, gone, listing.unreadable)


class Indexer:
    """Any number of processes may do this at once: a file's revision says whether another got there first."""

    def __init__(self, index: Index, prices: Prices, *, usage_only: bool = False) -> None:
        self._index, self._prices, self._usage_only = index, prices, usage_only
        self.again: set[int] = set()  # files that must be read once more
        self.failures: dict[str, str] = {}  # path -> why

    def run(self, work: Backlog, on_progress: OnProgress | None = None) -> None:
        done, gone = 0, work.gone
        for batch in _batches(work.due, _USAGE_BATCH if self._usage_only else _BATCH):
            self._tally(batch, gone)
            if not self._usage_only:
                self._fold(batch)
            done, gone = done + len(batch), []
            if on_progress:
                on_progress(done, len(work.due))
        if gone:
            self._tally([], gone)

    def sketch(self, found: Found) -> None:
        if Visit(self._index, found, "fold", self._prices).old is None:
            self._fold([found], sketch=True)

    def _tally(self, batch: Sequence[Found], gone: Sequence[FileRow]) -> None:
        """What is gone goes in the same step, so that a file that moved takes its requests along."""
        for _ in range(_ROUNDS):
            tallies = self._read(batch, "tally", Tally)
            if not tallies and not gone:
                return
            with writing(self._index) as writer:
                disputed: set[int] = set()
                for row in gone:
                    disputed |= writer.drop_claims(row.id)
                for tally in tallies:
                    disputed |= tally.save(writer) if self._has_turn(tally.visit, writer) else set()
                changed = settle(writer, disputed)
                self.again |= changed
                self._drop(writer, gone)
            if not changed:
                return
            gone = []

    def _fold(self, batch: Sequence[Found], *, sketch: bool = False) -> None:
        if folds := self._read(batch, "fold", lambda visit: Fold(self._index, visit, sketch=sketch)):
            with writing(self._index) as writer:
                changed = [fold.save(writer) for fold in folds if self._has_turn(fold.visit, writer)]
                reassemble(writer, set().union(*changed))

    def _drop(self, writer: IndexWriter, gone: Sequence[FileRow]) -> None:
        touched = touched_by(thread for row in gone for thread in self._index.threads_in(row.id))
        for row in gone:
            writer.drop_file(row.id)
        reassemble(writer, touched)

    def _has_turn(self, visit: Visit, writer: IndexWriter) -> bool:
        if not (has_turn := visit.take_turn(writer)):
            self.again.add(visit.file)
        return has_turn

    def _read(self, batch: Sequence[Found], of: Pass, read: Callable[[Visit], _T]) -> list[_T]:
        results = []
        # All are looked up first, as each transcript flushes SQLite out of the processor's cache.
        for visit in [Visit(self._index, found, of, self._prices) for found in batch]:
            if not visit.is_due:
                continue
            found = visit.found
            try:
                results.append(read(visit))
            except StoreError:
                raise
            except Exception as error:  # what was read of it before is kept, and the next look tries again
                self.failures[found.transcript.path] = reason(error)
                with writing(self._index) as writer:
                    if visit.take_turn(writer):
                        writer.set_problem(visit.file, reason(error), found.transcript.stamp)
        return results


def _batches(due: Sequence[Due], largest: int) -> Iterator[list[Found]]:
    """The first ones are small, so that something shows soon."""
    batch: list[Found] = []
    size, limit = 0, _BATCH // 16
    for each in due:
        if batch and size + each.work > limit:
            yield batch
            batch, size, limit = [], 0, min(largest, limit * 4)
        batch.append(each.found)
        size += each.work
    if batch:
        yield batch
