"""Other agents' sessions as the rest of zsx sees them. Nothing here looks at their files anew but `refresh`."""

import hashlib
import os
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import nullcontext, suppress
from itertools import count
from pathlib import Path
from typing import NamedTuple, TypeVar

from zsx import __version__
from zsx.config.folders import Folders
from zsx.config.settings import Settings
from zsx.core import events as ev
from zsx.core.runtime import RUNTIME_VERSION, SessionRuntime
from zsx.core.text import one_line, valid_text
from zsx.providers.price_list import PriceList
from zsx.sessions.watching import liveness
from zsx.sessions.watching.families import member, root_of, shown_copy
from zsx.sessions.watching.folding import RUNTIME
from zsx.sessions.watching.glimpse import Glimpse
from zsx.sessions.watching.indexing import Backlog, Indexer, OnProgress, backlog
from zsx.sessions.watching.listing import Listing
from zsx.sessions.watching.liveness import Signs, Trace
from zsx.sessions.watching.pages import Pages
from zsx.sources.registry import Registry
from zsx.sources.source import Sought
from zsx.store.disposable import Mending
from zsx.store.index import Index
from zsx.store.log import END, now_ms

# Raise this whenever a source, the scribe or the index changes what it makes of the same files.
INDEX_VERSION = 7
RECENT_MS = 24 * 3600 * 1000
_UNUSED_FOR_S = 14 * 24 * 3600
_ROUNDS = 4
_GLANCED = 20
_BRIEF = 32 << 20  # bytes that take about a second to read
_LONG = 512 << 20  # bytes whose claims fill SQLite's usual cache
_T = TypeVar("_T")


class Stored(NamedTuple):
    """A session as its files alone have it."""

    state: SessionRuntime
    trace: Trace


class Watched:
    def __init__(self, folders: Folders, settings: Settings, *, rebuilds: bool = True) -> None:
        """`rebuilds` is false where the caller cannot wait for a damaged index, and a monitor will see to it."""
        self.folders, self.registry, self._rebuilds = folders, Registry(settings), rebuilds
        self.prices = PriceList(settings)
        self._has_local_files = not settings.watch.poll  # or else their times are another machine's
        agents = self.registry.agents
        # Two shells can name different folders for an agent. Each gets an index, or they would undo each other.
        folders_read = repr([(name, agent.roots) for name, agent in agents.items()])
        self.cache = folders.cache / f"index-{_short_hash(folders_read)}"
        versions = [
            __version__,
            INDEX_VERSION,
            RUNTIME_VERSION,
            *(agent.version for agent in agents.values()),
        ]
        # So does a process that still runs with other prices, or is another version of zsx.
        stamp = f"{versions} {self.prices.stamp}"
        self.index_file = self.cache / f"sessions-{_short_hash(stamp)}.db"
        self._index = Mending(Index, self.index_file, stamp)
        self._pages = Pages(self.registry, self.prices)
        self._unread: dict[str, str] = {}  # path -> why

    def using_index(self, work: Callable[[Index], _T], *, usage_only: bool = False) -> _T:
        """If the index proves damaged, `work` runs again on a rebuilt one."""
        attempts = count()

        def attempt(index: Index) -> _T:
            if next(attempts) and self._rebuilds:
                self._catch_up(index, None, usage_only, None)
            return work(index)

        return self._index.run(attempt)

    def refresh(
        self,
        changed: Iterable[str] | None = None,
        *,
        usage_only: bool = False,
        on_progress: OnProgress | None = None,
    ) -> None:
        """Read all that is new: everywhere, or at the `changed` paths."""
        paths = None if changed is None else list(changed)
        self.using_index(
            lambda index: self._catch_up(index, paths, usage_only, on_progress), usage_only=usage_only
        )
        if paths is None:
            self._drop_unused_indexes()

    def refresh_briefly(self) -> int:
        """Leave a long backlog to a process that outlives this one. Gives how many files are still unread."""

        def read(index: Index) -> int:
            glimpse = Glimpse(self.cache / "complete", index.clock()[1])
            work = self.backlog(
                index, glimpse.changed(self.registry.agents) if self._has_local_files else None
            )
            if work.work > _BRIEF and not index.obstacle:
                from zsx.sessions.watching.bulk import index_detached

                index_detached(self.folders, self.cache / "indexing.lock")
                self.work_off(index, quick := work.quick_part())
                return len(work.due) - len(quick.due)
            if again := self.work_off(index, work):
                self._catch_up(index, again, False, None)
            elif not (work.unreadable or index.obstacle):
                glimpse.all_is_read()
            return 0

        return self._index.run(read)

    def backlog(self, index: Index, changed: Iterable[str] | None, usage_only: bool = False) -> Backlog:
        work = backlog(index, Listing(self.registry.agents, changed), usage_only=usage_only)
        # Another process may have indexed a file that came after the listing.
        there = Listing(self.registry.agents, {row.path for row in work.gone}).found if work.gone else {}
        return work._replace(gone=[row for row in work.gone if row.key not in there])

    def work_off(
        self, index: Index, work: Backlog, usage_only: bool = False, on_progress: OnProgress | None = None
    ) -> list[str]:
        """Gives the paths that must be read once more."""
        indexer = Indexer(index, self.prices, usage_only=usage_only)
        with index.large_cache() if work.work > _LONG else nullcontext():
            indexer.run(work, on_progress)
        self._unread |= work.unreadable | indexer.failures
        return [row.path for file in indexer.again if (row := index.file(file))]

    @property
    def why_unsaved(self) -> str | None:
        return str(self._index.obstacle) if self._index.obstacle else None

    def take_warning(self) -> str | None:
        """About what could not be read since the last call, or else saved."""
        unread, self._unread = self._unread, {}
        if not unread:
            return self.why_unsaved and f"{self.why_unsaved} Until then zsx does without it, and is slower."
        path, more = min(unread), f" and {len(unread) - 1:,} more" * (len(unread) > 1)
        why = unread[path].partition(". ")[0].rstrip(".")
        return f"Sessions may be missing or out of date: cannot read {one_line(path)} ({why}){more}. See `zsx doctor`."

    def glance(self, name: str) -> None:
        """Read just enough to show the transcripts that have `name` in their path."""

        def read(index: Index) -> None:
            due = [each for each in self.backlog(index, None).due if name in " ".join(each.found.key[1:])]
            for each in due[:_GLANCED]:
                if each.is_large:
                    Indexer(index, self.prices).sketch(each.found)
                else:
                    self.work_off(index, Backlog([each], [], {}))

        self.using_index(read)

    def ids_starting_with(self, prefix: str) -> list[str]:
        return self.using_index(lambda index: index.ids_starting_with(valid_text(prefix)))

    def runtimes(self, *, since: int = 0, in_haste: bool = False) -> list[SessionRuntime]:
        """Newest first, without messages. With `since`, only those active from then on, or still at work.

        `in_haste` looks for older ones at work only once a minute, while there are none.
        """

        def load(index: Index) -> list[SessionRuntime]:
            stored = self.stored(index, index.sessions(since=since))
            if since and not (in_haste and _is_fresh(mark := self.cache / "none-linger")):
                stored |= (lingering := self.lingering(index, since))
                if in_haste and not lingering:
                    with suppress(OSError):
                        mark.touch()
            found = [each for each in stored.values() if each]
            signs = self.signs({each.state.id: each.trace for each in found if is_recent(each.trace)})
            return self.made_true(index, [each.state for each in found], signs)

        return self.using_index(load)

    def runtime(self, id: str) -> SessionRuntime | None:
        """A session or a subagent."""

        def load(index: Index) -> SessionRuntime | None:
            root = root_of(index, id)
            if (own := self.stored(index, index.session(root)).get(root)) is None:
                return None
            signs: dict[str, Signs] = {}
            if is_recent(own.trace):  # which process runs it can depend on its neighbours
                others = self.stored(index, index.sessions(since=now_ms() - RECENT_MS)) | {root: own}
                signs = self.signs(
                    {id: it.trace for id, it in others.items() if it and it.trace[0] == own.trace[0]}
                )
            session = self.made_true(index, [own.state], signs)[0]
            return session if id == root else _subagent(index, session, id)

        return self.using_index(load)

    def several(self, ids: Collection[str], *, with_signs: bool = False) -> dict[str, SessionRuntime]:
        """The sessions that are there. Their agents count as gone, but `with_signs` looks for those with work."""

        def load(index: Index) -> list[SessionRuntime]:
            stored = self.stored(index, [row for id in ids for row in index.session(id)])
            states = [each.state for each in stored.values() if each]
            busy = [it.id for it in states if with_signs and (it.active_subagents or it.running_jobs)]
            at_rest = self.made_true(index, [state for state in states if state.id not in busy], {})
            return [*at_rest, *filter(None, map(self.runtime, busy))]

        return {state.id: state for state in self.using_index(load)}

    def heads(self, threads: Collection[str]) -> list[tuple[str, int, int]]:
        """The id, epoch and last seq of those that are there."""
        rows = self.using_index(lambda index: [shown_copy(index.threads(id)) for id in threads])
        return [(row.id, row.epoch, row.head) for row in rows if row]

    def subagent(self, session: SessionRuntime, id: str) -> SessionRuntime | None:
        return self.using_index(lambda index: _subagent(index, session, id))

    def stored(
        self, index: Index, rows: Iterable[tuple[str, bytes, bytes | None]]
    ) -> dict[str, Stored | None]:
        """None for one that is gone."""
        found: dict[str, Stored | None] = {}
        for id, path, body in rows:
            state = index.decoded(body, RUNTIME) if body else None
            found[id] = Stored(state, Trace.of(state, os.fsdecode(path))) if state else None
        return found

    def lingering(self, index: Index, before: int) -> dict[str, Stored | None]:
        """Those long silent in a turn whose agent lives. Most were killed, and are not worth loading."""
        traces = {
            id: Trace(agent, Sought(native_id, cwd, os.fsdecode(path), started_at, updated_at, True))
            for id, agent, native_id, cwd, path, started_at, updated_at in index.left_at_work(before)
        }
        return self.stored(index, [row for id in self.signs(traces) for row in index.session(id)])

    def signs(self, traces: dict[str, Trace]) -> dict[str, Signs]:
        return liveness.signs_of_life(self.registry.agents, str(self.folders.signals), traces)

    def made_true(
        self, index: Index, states: list[SessionRuntime], signs: dict[str, Signs]
    ) -> list[SessionRuntime]:
        _, watching_since = index.clock()
        for state in states:
            liveness.make_true(state, signs.get(state.id, Signs()), lambda id: _own_state(index, id))
            # What had ended before zsx first looked is no news.
            is_news = state.turn_ended_at >= watching_since and state.outcome not in (None, "cancelled")
            state.unread = is_news and not state.in_turn and state.ended_reason is None
        return states

    def read(self, id: str, after: int = 0, to: int = END) -> Iterator[ev.Record]:
        return self.using_index(lambda index: self._pages.read(index, id, after, to))

    def messages_before(self, session: str, seq: int, limit: int) -> list[ev.Record]:
        return self.using_index(lambda index: self._pages.messages(index, session, seq, limit, -1))

    def messages_after(self, session: str, seq: int, limit: int) -> list[ev.Record]:
        return self.using_index(lambda index: self._pages.messages(index, session, seq, limit, 1))

    def close(self) -> None:
        self._index.close()

    def _catch_up(
        self, index: Index, changed: list[str] | None, usage_only: bool, on_progress: OnProgress | None
    ) -> None:
        for _ in range(_ROUNDS):
            work = self.backlog(index, changed, usage_only)
            if not (changed := self.work_off(index, work, usage_only, on_progress)):
                return
            on_progress = None

    def _drop_unused_indexes(self) -> None:
        with suppress(OSError):
            os.utime(self.cache)
            for other in set(self.cache.glob("sessions-*.db")) - {self.index_file}:
                if not os.path.exists(f"{other}-wal"):  # which goes when its last user does
                    other.unlink()
            for folder in self.folders.cache.glob("index-*"):
                if time.time() - folder.stat().st_mtime > _UNUSED_FOR_S:
                    import shutil

                    shutil.rmtree(folder)


def is_recent(trace: Trace) -> bool:
    return trace.sought.at_work or now_ms() - trace.sought.updated_at < RECENT_MS


def _short_hash(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:12]


def _is_fresh(mark: Path) -> bool:
    with suppress(OSError):
        return 0 <= time.time() - mark.stat().st_mtime < 60
    return False


def _own_state(index: Index, id: str) -> SessionRuntime | None:
    found = member(index, id)
    return found.state if found else None


def _subagent(index: Index, session: SessionRuntime, id: str) -> SessionRuntime | None:
    """Its session knows best whether it still runs."""
    state, entry = _own_state(index, id), session.subagents.get(id)
    if state is None or entry is None:
        return None
    state.owner, state.title, state.unread = session.id, entry.name, False
    if entry.status == "interrupted":
        liveness.close_dead(state)
    elif not entry.active:
        liveness.close_finished(state)
    return state
