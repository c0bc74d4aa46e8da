"""Keeping the search index current for a front end that cannot wait for it."""

from zsx.sessions.catalogue import Entry
from zsx.sessions.host import Sessions
from zsx.sessions.searching import indexing
from zsx.sessions.watching.bulk import Bulk
from zsx.store.text_index import Chunk, Indexed, TextIndex

_INLINE = 2000  # records that are read in this process; more goes to another


class Keeper:
    """One thread calls `step` now and then, and at last `close`. Any other may read the rest."""

    def __init__(self, sessions: Sessions) -> None:
        self.failure: str | None = None
        self.progress: tuple[int, int] | None = None  # transcripts done, of how many; None when none is due
        self._sessions, self._index = sessions, indexing.text_index(sessions.watched)
        self._bulk: Bulk | None = None
        self._stale: dict[str, Indexed] = {}
        self._looked_at: TextIndex | None = None
        self._version: object = None  # of the sessions, at the last look
        self._tried: set[Entry] = set()  # so that a file that cannot be read is not tried for ever

    def step(self) -> bool:
        """Whether a search may now find something else."""
        if (bulk := self._bulk) and not bulk.is_done:
            before, self.progress = self.progress, bulk.progress if bulk.progress[1] else self.progress
            return before != self.progress
        if bulk:
            self._bulk, self._version, self.failure = None, None, bulk.failure
        try:
            return self._index.run(self._look) or bulk is not None
        finally:
            self.progress = self.progress if self._bulk else None

    def is_valid(self, chunk: Chunk) -> bool:
        """False for what is only waiting to be dropped."""
        stale = self._stale.get(chunk.thread)
        return stale is None or (stale.session, stale.epoch) != (chunk.session, chunk.epoch)

    def close(self) -> None:
        if self._bulk:
            self._bulk.stop()
        self._index.close()

    def _look(self, index: TextIndex) -> bool:
        sessions = self._sessions
        if index is not self._looked_at:  # the first, or one that was rebuilt
            self._looked_at, self._version, self._tried = index, None, set()
        version = sessions.log.streams(), sessions.watched.using_index(lambda each: each.clock())
        if version == self._version:
            return False
        due, self._stale = indexing.backlog(sessions, index)
        work = indexing.Backlog({entry: due[entry] for entry in due.keys() - self._tried}, self._stale)
        if work.work <= _INLINE or index.obstacle:
            indexing.work_off(sessions, index, work)
            self._stale = {}
        elif self.failure is None:
            self._bulk, self.progress = Bulk(indexing.__name__, sessions.folders, lambda: None), (0, len(due))
        self._version, self._tried = version, set(due)
        return bool(work.work)
