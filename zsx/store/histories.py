"""The model's history at any position, from a snapshot and the few events after it."""

from zsx.core.history import HISTORY_EVENTS, HISTORY_VERSION, History
from zsx.core.runtime import SessionRuntime
from zsx.store.log import Log
from zsx.store.snapshots import Snapshots

# One is as large as the model's window, so fewer are kept than of the runtime.
HISTORIES = Snapshots("history", History, HISTORY_VERSION, stride=20_000)
_SAVE_EVERY = 200


def load_history(log: Log, state: SessionRuntime) -> History:
    """As it was at `state.seq`."""
    return _caught_up(log, state, _restored(log, state))


class KeptHistory:
    """Follows a runtime that moves on, and saves a snapshot now and then."""

    def __init__(self, log: Log, state: SessionRuntime) -> None:
        self._log, self._state = log, state
        self._history: History | None = None
        self._saved = 0

    def current(self) -> History:
        log, state = self._log, self._state
        if self._history is None or self._history.seq < state.rewound_at:
            self._history = _restored(log, state)
            self._saved = self._history.seq
        _caught_up(log, state, self._history)
        if state.seq - self._saved >= _SAVE_EVERY and not state.owner:  # a subagent is never taken up again
            HISTORIES.save(log, state.id, state.seq, self._history)
            self._saved = state.seq
        return self._history


def _restored(log: Log, state: SessionRuntime) -> History:
    return HISTORIES.newest(log, state.id, state.seq, state.gaps) or History()


def _caught_up(log: Log, state: SessionRuntime, history: History) -> History:
    for record in log.read_kept(state, history.seq, HISTORY_EVENTS):
        history.apply(record.event)
    history.seq = state.seq
    return history
