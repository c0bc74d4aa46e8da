"""One session's events as they come, until the caller stops or the session is gone."""

from collections.abc import Iterator
from contextlib import closing

from zsx.core import events as ev
from zsx.sessions.file_changes import FileChanges
from zsx.sessions.host import Sessions
from zsx.sessions.watching.changes import AgentChanges
from zsx.sessions.watching.families import shown_copy
from zsx.store.index import ThreadRow

# A dead worker changes no file, and a write to the log is reported a moment before it can be read.
_LOOK_ANYWAY_S = 0.5


def follow(sessions: Sessions, session: str) -> Iterator[ev.Record]:
    return _own(sessions, session) if sessions.is_own(session) else _watched(sessions, session)


def _own(sessions: Sessions, session: str) -> Iterator[ev.Record]:
    seq = 0
    with closing(FileChanges([(str(sessions.folders.data), False)])) as changes:
        while sessions.is_own(session):
            sessions.runtime(session)  # closes the turn if its worker has died
            for record in sessions.log.read(session, seq):
                seq = record.seq
                yield record
            changes.wait(_LOOK_ANYWAY_S)


def _watched(sessions: Sessions, session: str) -> Iterator[ev.Record]:
    """When its file is rewritten, the events start again from 1."""
    watched, seq, epoch = sessions.watched, 0, None

    def look() -> ThreadRow | None:
        return watched.using_index(lambda index: shown_copy(index.threads(session)))

    def look_everywhere() -> ThreadRow | None:
        """Its file may have moved, or the index have been deleted."""
        watched.refresh()
        return look()

    with closing(AgentChanges(watched.registry.agents, poll=sessions.settings().watch.poll)) as changes:
        watched.refresh()
        while thread := look() or look_everywhere():
            seq, epoch = seq if thread.epoch == epoch else 0, thread.epoch
            for record in watched.read(session, seq):
                seq = record.seq
                yield record
            watched.refresh(changes.wait(None))
