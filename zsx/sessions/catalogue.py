"""Every transcript that there is to read, for whoever keeps an index of their text."""

from collections import defaultdict
from typing import NamedTuple

from zsx.sessions.host import Sessions
from zsx.sessions.watching.families import root_of, shown_copy
from zsx.store.index import Index, ThreadRow


class Entry(NamedTuple):
    """A session or a subagent. While its `epoch` stays the same, records are only added to it."""

    id: str
    session: str  # itself, or the session that it works for
    epoch: int
    head: int
    updated_at: int  # 0 for zsx's own


def catalogue(sessions: Sessions) -> list[Entry]:
    """As far as the index has come: it does not look at the agents' files."""
    own = [
        Entry(stream.id, stream.owner or stream.id, 0, stream.head, 0)
        for stream in sessions.log.streams()
        if stream.kind in ("session", "subagent")
    ]
    return own + sessions.watched.using_index(_watched)


def _watched(index: Index) -> list[Entry]:
    copies: dict[str, list[ThreadRow]] = defaultdict(list)
    for copy in index.heads():
        copies[copy.id].append(copy)
    return [
        Entry(row.id, root_of(index, row.id) if row.owner else row.id, row.epoch, row.head, row.updated_at)
        for rows in copies.values()
        if (row := shown_copy(rows))
    ]
