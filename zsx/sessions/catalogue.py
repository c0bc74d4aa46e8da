"""Every transcript that there is to read, for whoever keeps an index of their text."""

from collections import defaultdict
from typing import NamedTuple

from zsx.core.runtime import SessionRuntime
from zsx.sessions.host import Sessions
from zsx.sessions.twins.finding import complete, pairing_of
from zsx.sessions.watching.families import root_of, shown_copy
from zsx.sessions.watching.marks import apply_marks
from zsx.store.checkpoints import load_runtime
from zsx.store.index import Index, ThreadRow
from zsx.store.log import END, Log, Stream
from zsx.store.relatives import origins


class Entry(NamedTuple):
    """A session or a subagent. While its `epoch` stays the same, records are only added to it."""

    id: str
    session: str  # itself, or the session that it works for
    epoch: int
    head: int
    updated_at: int  # 0 for zsx's own
    shared: int = 0  # the records up to this one are to be found in another entry


def catalogue(sessions: Sessions) -> list[Entry]:
    """As far as the index has come: it does not look at the agents' files."""
    streams = [stream for stream in sessions.log.streams() if stream.kind in ("session", "subagent")]
    shared = _shared_by_forks(sessions.log, streams) | _shared_by_copies(sessions, streams)
    own = [
        # As the epoch, it has a fork read anew once what it shared has become its own.
        Entry(id, owner or id, shared.get(id, 0), head, 0, shared.get(id, 0))
        for id, _, head, owner, *_ in streams
        if shared.get(id, 0) < head
    ]
    pairing = pairing_of(sessions)
    return [
        entry._replace(session=pairing.row_of(entry.session))
        for entry in own + sessions.watched.using_index(_watched)
        if pairing.row_of(entry.id) == entry.id  # a driven session's log has all that its twins say
    ]


def visible(sessions: Sessions, id: str) -> SessionRuntime | None:
    """As stored, without a look at whether its agent is alive."""
    if sessions.is_own(id):
        if (state := load_runtime(sessions.log, id)).is_driven:
            complete(sessions, state)
        return None if state.superseded_by else state
    watched = sessions.watched
    stored = watched.using_index(lambda index: watched.stored(index, index.session(id))).get(id)
    return None if stored is None or apply_marks(sessions.log, [stored.state]) else stored.state


def _shared_by_forks(log: Log, streams: list[Stream]) -> dict[str, int]:
    """What a removed ancestor left behind goes to the first fork that has it."""
    covered = {stream.id: END for stream in streams}
    shared = {}
    for fork in sorted((each.id for each in streams if each.parent), key=lambda id: (len(log.spans(id)), id)):
        for stream, after, to in log.spans(fork)[:-1]:
            if (known := covered.get(stream, 0)) > after:
                shared[fork] = min(to, known)
            covered[stream] = max(to, known)
    return shared


def _shared_by_copies(sessions: Sessions, streams: list[Stream]) -> dict[str, int]:
    """The forks of other agents' sessions that are still listed, and the subagents that were copied with them."""
    shared = {}
    for id, original in origins(sessions.log).items():
        is_native = sessions.is_own(original) and load_runtime(sessions.log, original, 1).is_native
        if is_native or not visible(sessions, original):
            continue
        if (copy := visible(sessions, id)) and copy.forked_at:
            shared[id] = copy.forked_at
            shared |= {each.id: END for each in streams if each.owner == id and each.id not in copy.subagents}
    return shared


def _watched(index: Index) -> list[Entry]:
    copies: dict[str, list[ThreadRow]] = defaultdict(list)
    for copy in index.heads():
        copies[copy.id].append(copy)
    return [
        Entry(row.id, root_of(index, row.id) if row.owner else row.id, row.epoch, row.head, row.updated_at)
        for rows in copies.values()
        if (row := shown_copy(rows))
    ]
