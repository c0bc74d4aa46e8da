"""A session as a story: its conversation as it stands, and all that it spent."""

from collections.abc import Iterator
from functools import partial

from msgspec.structs import replace

from zsx.core import events as ev
from zsx.core.errors import ZsxError
from zsx.core.fold_subagents import OF_SUBAGENTS, every_subagent
from zsx.core.gaps import gap_with
from zsx.core.runtime import SessionRuntime
from zsx.sessions.host import Sessions
from zsx.sessions.transfer.story import Moment, Story, Strand, portable
from zsx.sessions.twins.past import with_usage
from zsx.sessions.watching.families import shown_copy
from zsx.sessions.watching.tallying import request_of
from zsx.sources.reading import Reading
from zsx.sources.source import Transcript
from zsx.store.index import FileRow, Index
from zsx.store.log import MissingSessionError

_PAGE = 1 << 20
_EVENTS_AT_ONCE = 50
_NEVER_REWOUND = (ev.UsageRecorded, ev.HistoryInherited)


def story_of(sessions: Sessions, session: str) -> Story:
    state, subagents = sessions.runtime(session), []
    rewound = _rewound_subagents(sessions, state)
    for entry in every_subagent(state, sessions.log.read(state.id, 0, state.seq, OF_SUBAGENTS)):
        is_rewound = entry.id in rewound
        try:
            own = sessions.runtime(entry.id)
            strand = _strand(sessions, replace(own, gaps=((1, own.seq),)) if is_rewound else own)
        except MissingSessionError:  # its session tells of it, but its own file is gone
            strand = Strand(entry.id, "", "", lambda: iter(()))
        title = "rewound" if is_rewound else entry.name
        subagents.append(
            strand._replace(title=title, role=entry.role, status=entry.status, is_rewound=is_rewound)
        )
    return Story(_strand(sessions, state), subagents, state.agent, state.native_id, state.cwd, state.usage)


def _rewound_subagents(sessions: Sessions, state: SessionRuntime) -> set[str]:
    """An import logs its subagents after all of its messages, so there their time must tell."""
    if not state.gaps:
        return set()
    log = sessions.log
    began: dict[str, ev.Record] = {}
    for record in log.read(state.id, 0, state.seq, [ev.SubagentUpdated]):
        if isinstance(record.event, ev.SubagentUpdated) and record.event.id not in began:
            began[record.event.id] = record
    opened_at = {gap: next(log.read(state.id, gap[0] - 1, gap[0])).at for gap in state.gaps}
    return {
        id
        for id, first in began.items()
        if (gap := gap_with(state.gaps, first.seq)) and first.at >= opened_at[gap]
    }


def _strand(sessions: Sessions, state: SessionRuntime) -> Strand:
    if not state.is_watched:
        state.messages.clear()  # a session can have hundreds of subagents
    return Strand(state.id, state.title, state.model, partial(_moments, sessions, state))


def _records(sessions: Sessions, state: SessionRuntime) -> Iterator[ev.Record]:
    """The log's own pages are long, and would fill the memory where events are large."""
    step = max(state.seq, 1) if state.is_watched else _EVENTS_AT_ONCE
    for after in range(0, state.seq, step):
        yield from sessions.read(state.id, after, min(after + step, state.seq))


def _moments(sessions: Sessions, state: SessionRuntime) -> Iterator[Moment]:
    seq, in_turn = 0, False
    for record in with_usage(sessions, state, _records(sessions, state)):
        seq = record.seq
        ends_kept_turn = in_turn and isinstance(record.event, ev.TurnEnded)  # rewound to a steered prompt
        if gap_with(state.gaps, seq) and not (ends_kept_turn or isinstance(record.event, _NEVER_REWOUND)):
            continue
        if isinstance(record.event, ev.TurnStarted | ev.TurnEnded):
            in_turn = isinstance(record.event, ev.TurnStarted)
        yield from _moment(record)
    # The messages that close the turn of a watched agent that died are in no file.
    closing = [record for record in state.messages if record.seq > seq]
    if (closing[0].seq - 1 if closing else state.seq) > seq:
        raise ZsxError(f"The transcript of {state.id} changed or went while it was read. Try again.")
    threads = [state] if state.is_watched else [replace(state, id=twin) for twin in state.twins]
    for record in (*closing, *(each for thread in threads for each in _spent_aside(sessions, thread))):
        yield from _moment(record)
    if in_turn and not state.in_turn and state.outcome:
        yield state.updated_at, ev.TurnEnded(state.outcome, state.outcome_detail)


def _moment(record: ev.Record) -> Iterator[Moment]:
    if event := portable(record.event):
        if isinstance(event, ev.UsageRecorded):
            event = replace(event, request=request_of(record.session, event))
        yield record.at, event


def _spent_aside(sessions: Sessions, state: SessionRuntime) -> Iterator[ev.Record]:
    """Usage that counts in a watched thread, but lies in another file than the one that is shown."""

    def other_files(index: Index) -> list[tuple[FileRow | None, frozenset[int]]]:
        rows = index.threads(state.id)
        others = (row.file for row in rows if row is not shown_copy(rows))
        return [(index.file(file), index.progress(file, "fold").foreign) for file in others]

    watched = sessions.watched
    for file, foreign in watched.using_index(other_files):
        if file and (agent := watched.registry.agents.get(file.agent)):
            transcript = Transcript(file.path, "", state.updated_at, file.position, file.part, file.whole)
            reading = Reading(agent.source, transcript, watched.prices, usage_only=True, foreign=foreign)
            try:
                for page in reading.pages(_PAGE):
                    own = (record for record in page if record.session == state.id)
                    yield from (record for record in own if isinstance(record.event, ev.UsageRecorded))
            except OSError as error:
                raise ZsxError(f"Cannot read {file.path}: {error.strerror}. Try again.") from error
