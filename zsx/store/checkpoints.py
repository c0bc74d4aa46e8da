"""A session's runtime at any position, from a snapshot and the few events after it."""

from itertools import islice

from msgspec.structs import replace

from zsx.core.fold import apply_all
from zsx.core.runtime import LATEST_MESSAGES, RUNTIME_VERSION, Live, SessionRuntime
from zsx.store.log import END, Log
from zsx.store.snapshots import Snapshots

CHECKPOINT_EVERY = 200
RUNTIMES = Snapshots("runtime", SessionRuntime, RUNTIME_VERSION, stride=2000)
# Its first event says so. A fork of a driven session is a copy, with a first event of its own.
_IS_DRIVEN = """EXISTS (
    SELECT 1 FROM events WHERE events.stream = streams.id AND events.seq = 1
    AND (instr(CAST(events.body AS TEXT), '"kind":"acp"') OR instr(CAST(events.body AS TEXT), '"kind":"pane"'))
)"""


def save_checkpoint(log: Log, state: SessionRuntime, *, waits: bool = True) -> None:
    # The log has the messages, and reads them back faster than they could be saved again each time.
    RUNTIMES.save(log, state.id, state.seq, replace(state, messages=[], live=Live()), waits=waits)


def load_runtime(log: Log, session: str, at: int = END) -> SessionRuntime:
    """The state after event `at`: the same as folding the whole log up to there."""
    state = _restored(log, session, at)
    latest = log.messages_before(session, state.seq + 1, LATEST_MESSAGES)
    state.messages = [record for record in latest if record.seq > state.rewound_at]
    return _caught_up(log, state, at)


def load_all_runtimes(log: Log, *, only_driven: bool = False) -> list[SessionRuntime]:
    """Every session but the subagents, without messages."""
    rows = log.database.rows(
        "SELECT id, head, seq, checksum, body FROM streams LEFT JOIN snapshots ON snapshots.rowid = ("
        "  SELECT rowid FROM snapshots WHERE stream = id AND kind = ? AND version = ? ORDER BY seq DESC LIMIT 1"
        f") WHERE streams.kind = 'session' AND {_IS_DRIVEN if only_driven else 'TRUE'}",
        (RUNTIMES.kind, RUNTIMES.version),
    )
    states = []
    for session, head, *snapshot in rows:
        state = RUNTIMES.decoded(*snapshot) or _restored(log, session, END)
        state.id = session
        if state.seq < head:
            _caught_up(log, state, END).messages.clear()
        states.append(state)
    return states


def _restored(log: Log, session: str, at: int) -> SessionRuntime:
    state = RUNTIMES.newest(log, session, at) or SessionRuntime(session)
    state.id = session  # it may be an ancestor's
    return state


def _caught_up(log: Log, state: SessionRuntime, at: int) -> SessionRuntime:
    """A long replay leaves snapshots behind it. A reader is never held up by a writer for them."""
    saved, records = state.seq, log.read(state.id, state.seq, at)
    while True:
        before = state.seq
        apply_all(state, islice(records, RUNTIMES.stride - before % RUNTIMES.stride))
        if state.seq - saved > CHECKPOINT_EVERY and (at == END or not state.seq % RUNTIMES.stride):
            save_checkpoint(log, state, waits=False)
            saved = state.seq
        if state.seq == before:
            return state
