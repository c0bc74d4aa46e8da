"""Saved runtimes, so that opening a session never replays it. Deleting them costs only time."""

from contextlib import suppress

import msgspec

from zsx.core.fold import apply
from zsx.core.runtime import LATEST_MESSAGES, RUNTIME_VERSION, Live, SessionRuntime
from zsx.store.database import StoreError
from zsx.store.log import END, Log

CHECKPOINT_EVERY = 200
_decoder = msgspec.json.Decoder(SessionRuntime)


def save_checkpoint(log: Log, state: SessionRuntime, *, waits: bool = True) -> None:
    """Never fails: on a full disk a session must still open, and what was logged stays logged."""
    # The log has the messages, and reads them back faster than they could be saved again each time.
    body = msgspec.json.encode(msgspec.structs.replace(state, messages=[], live=Live()))
    with suppress(StoreError), log.database.transaction(waits=waits) as sql:
        sql.execute(
            "INSERT OR REPLACE INTO checkpoints SELECT id, ?, ?, ? FROM streams WHERE id = ?",
            (state.seq, RUNTIME_VERSION, body, state.id),
        )


def load_runtime(log: Log, session: str, at: int = END) -> SessionRuntime:
    """The state after event `at`: the same as folding the whole log up to there."""
    rows = log.database.rows(
        "SELECT state FROM checkpoints WHERE stream = ? AND version = ? AND seq <= ?",
        (session, RUNTIME_VERSION, at),
    )
    state = _restored(session, rows[0][0] if rows else None)
    state.messages = log.messages_before(session, state.seq + 1, LATEST_MESSAGES)
    return _caught_up(log, state, at)


def load_all_runtimes(log: Log) -> list[SessionRuntime]:
    """Every session but the subagents, without messages."""
    rows = log.database.rows(
        "SELECT id, head, state FROM streams LEFT JOIN checkpoints ON stream = id AND version = ?"
        " WHERE kind = 'session'",
        (RUNTIME_VERSION,),
    )
    states = []
    for session, head, body in rows:
        state = _restored(session, body)
        if state.seq < head:
            _caught_up(log, state, END).messages.clear()
        states.append(state)
    return states


def _restored(session: str, body: bytes | None) -> SessionRuntime:
    try:
        return _decoder.decode(body) if body else SessionRuntime(session)
    except (msgspec.DecodeError, UnicodeDecodeError):
        return SessionRuntime(session)


def _caught_up(log: Log, state: SessionRuntime, at: int) -> SessionRuntime:
    start = state.seq
    for record in log.read(state.id, start, at):
        apply(state, record)
    if at == END and state.seq - start > CHECKPOINT_EVERY:
        save_checkpoint(log, state, waits=False)  # a reader is never held up by a writer
    return state
