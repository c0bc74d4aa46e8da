"""Following other agents' files on a thread, and putting each session that changes on the queue."""

import threading
import time
from collections.abc import Callable, Iterable
from contextlib import closing, suppress

from zsx.config.folders import Folders
from zsx.config.settings import Settings
from zsx.core.errors import ZsxError
from zsx.sessions.event_queue import QueueItem, Scanning, Seen, Trouble
from zsx.sessions.file_changes.waiting import FileChanges
from zsx.sessions.watching import bulk
from zsx.sessions.watching.changes import AgentChanges
from zsx.sessions.watching.indexing import Backlog, Indexer
from zsx.sessions.watching.liveness import Signs, Trace
from zsx.sessions.watching.watched import RECENT_MS, Stored, Watched, is_recent
from zsx.store.index import Index
from zsx.store.log import now_ms

_INLINE = 3 << 20  # bytes that are read on this thread; more goes to a process
_SKETCHES = 8
_LATEST = 5
_PULSE_S = 1.0  # an agent that is killed changes no file
_IDLE_PULSE_S = 10.0  # where the system does not tell of its end
_RETRY_S = 5.0
_REWRITING_S = 1.5  # for so long, a file that is empty or missing may only be being written anew
_HISTORY_AT_ONCE = 250


class Monitor:
    """It gives the recent sessions first, and the older ones only once `want_history` is called."""

    def __init__(self, folders: Folders, settings: Settings, put: Callable[[QueueItem], object]) -> None:
        self._folders, self._settings, self._put = folders, settings, put
        self._changes: FileChanges | None = None
        self._bulk: bulk.Bulk | None = None
        self._bulk_failed = False
        self._unreadable: set[str] = set()  # tried again now and then, as a lock can go without a trace
        self._warned: set[str] = set()
        self._scanning = Scanning(0, 0)
        self._clock = (0, 0)  # the index's, when it was last published
        self._published: set[str] = set()
        self._missing: dict[str, float] = {}  # published sessions, with when they will count as gone
        self._known_before: frozenset[str] = frozenset()
        self._traces: dict[str, Trace] = {}  # of sessions whose agent may be alive
        self._signs: dict[str, Signs] = {}
        self._wants_history = self._has_history = self._stopping = False
        self._thread = threading.Thread(target=self._run, name="zsx-monitor", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def want_history(self, known: Iterable[str] = ()) -> None:
        """Of the sessions that the board has `known` before, those that it does not find are reported gone."""
        self._known_before, self._wants_history = frozenset(known), True
        self._wake()

    @property
    def has_given_all(self) -> bool:
        return self._has_history and self._bulk is None

    def stop(self) -> None:
        self._stopping = True
        self._wake()
        if self._thread.is_alive():
            self._thread.join()

    def _wake(self) -> None:
        if changes := self._changes:
            changes.wake()

    def _run(self) -> None:
        with closing(Watched(self._folders, self._settings, rebuilds=False)) as watched:
            self._watched = watched
            with suppress(OSError):
                self._folders.signals.mkdir(mode=0o700, exist_ok=True)
            agents, poll = watched.registry.agents, self._settings.watch.poll
            with closing(AgentChanges(agents, str(self._folders.signals), poll=poll)) as changes:
                self._changes = changes
                try:
                    self._follow(changes)
                finally:
                    if self._bulk:
                        self._bulk.stop()
                    self._changes = None

    def _follow(self, changes: AgentChanges) -> None:
        changed: set[str] | None = None
        trouble = None
        while not self._stopping:
            try:
                again = self._watched.using_index(lambda index: self._look(index, changed))  # noqa: B023
            except Exception as error:  # without this thread, every watched session would freeze unnoticed
                said = str(error) if isinstance(error, ZsxError) else f"Watching hit a fault: {error!r}"
                if trouble != (trouble := said):
                    self._put(Trouble(trouble))
                changes.wait(_RETRY_S)
                changed = None
                continue
            is_due = again or (self._wants_history and not self._has_history)
            present = filter(None, (signs.presence for signs in self._signs.values()))
            changes.wake_at_exits({each.pid for each in present if each.pid})
            changed = changes.wait(0 if is_due else self._patience(changes)) | again | self._unreadable

    def _patience(self, changes: AgentChanges) -> float | None:
        if self._missing:
            return max(0.0, min(self._missing.values()) - time.monotonic())
        for id, signs in self._signs.items():
            if self._traces[id].sought.at_work or (
                signs.presence and signs.presence.doing not in (None, "idle")
            ):
                return _PULSE_S
        return _RETRY_S if self._unreadable else None if changes.hears_all_exits else _IDLE_PULSE_S

    def _look(self, index: Index, changed: set[str] | None) -> set[str]:
        """Gives the paths to look at again."""
        if index.clock()[1] != self._clock[1]:  # a new index, or one that was rebuilt
            changed = None
        if self._bulk and self._bulk.is_done:
            if self._bulk.failure:
                self._bulk_failed = True
                self._put(Trouble(self._bulk.failure))
            self._bulk = changed = None
        again: list[str] = []
        if changed is None or changed:
            work = self._watched.backlog(index, changed)
            self._unreadable = set(work.unreadable)
            again = self._watched.work_off(index, self._share(index, work))
        # A lock passes by itself.
        if (
            (warning := self._watched.take_warning())
            and "locked" not in warning
            and warning not in self._warned
        ):
            self._warned.add(warning)
            self._put(Trouble(warning))
        self._publish(index)
        scanning = (
            Scanning(self._bulk.progress[0], self._bulk.progress[1] or 1) if self._bulk else Scanning(0, 0)
        )
        if scanning != self._scanning:
            self._scanning = scanning
            self._put(scanning)
        return set(again)

    def _share(self, index: Index, work: Backlog) -> Backlog:
        """The newest that is quick to read. The rest is left to a process."""
        if self._bulk_failed or index.obstacle or work.work <= _INLINE:
            return work
        self._bulk = self._bulk or bulk.Bulk(bulk.__name__, self._folders, self._wake)
        for found in [due.found for due in work.due if due.is_large][:_SKETCHES]:
            Indexer(index, self._watched.prices).sketch(found)
        return work.quick_part()

    def _publish(self, index: Index) -> None:
        watched, clock = self._watched, index.clock()
        if clock[1] != self._clock[1]:
            self._clock, self._has_history = (0, clock[1]), False
            self._known_before, self._published = self._known_before | self._published, set()
        since = 0 if self._has_history else now_ms() - RECENT_MS
        stored = watched.stored(index, index.sessions(after=self._clock[0], since=since, latest=_LATEST))
        if since:
            stored |= watched.lingering(index, since)
        self._clock = clock
        for id, each in stored.items():
            self._traces.pop(id, None)
            if each and is_recent(each.trace):
                self._traces[id] = each.trace
        before, signs = self._signs, watched.signs(self._traces)
        for id in before.keys() | signs.keys():
            if id not in stored and before.get(id) != signs.get(id):
                stored |= watched.stored(index, index.session(id))
        self._signs = signs
        old = now_ms() - RECENT_MS
        self._traces = {
            id: it for id, it in self._traces.items() if id in signs or it.sought.updated_at > old
        }
        states = watched.made_true(index, [each.state for each in stored.values() if each], signs)
        gone = self._gone(stored)
        self._published = self._published.union(stored).difference(gone)
        if states or gone:
            self._put(Seen(states, gone))
        if self._wants_history and not self._has_history:
            self._publish_history(index)
        if self._known_before and self._has_history and self._bulk is None:
            self._put(Seen([], list(self._known_before - self._published)))
            self._known_before = frozenset()

    def _gone(self, stored: dict[str, Stored | None]) -> list[str]:
        now = time.monotonic()
        for id, each in stored.items():
            if each:
                self._missing.pop(id, None)
            elif id in self._published:
                self._missing.setdefault(id, now + _REWRITING_S)
        gone = [id for id, due in self._missing.items() if due <= now]
        self._missing = {id: due for id, due in self._missing.items() if due > now}
        return gone

    def _publish_history(self, index: Index) -> None:
        rows = index.sessions()
        present = {id for id, _, body in rows if body}
        for start in range(0, len(rows), _HISTORY_AT_ONCE):
            stored = self._watched.stored(index, rows[start : start + _HISTORY_AT_ONCE])
            states = [each.state for id, each in stored.items() if each and id not in self._traces]
            self._put(Seen(self._watched.made_true(index, states, self._signs), []))
        self._published |= present
        self._has_history = True
