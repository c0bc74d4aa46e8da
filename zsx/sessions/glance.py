"""The sessions that a status line counts, found without waiting for a scan."""

from typing import NamedTuple

from zsx.core.runtime import SessionRuntime
from zsx.sessions.host import Sessions
from zsx.sessions.overview import midnight
from zsx.sessions.twins.finding import as_rows
from zsx.sessions.watching.marks import apply_marks, ever_raised
from zsx.sessions.watching.watched import RECENT_MS


class Glance(NamedTuple):
    states: list[SessionRuntime]
    hidden: set[str]
    reading: int  # files that are still to be read


def glance(sessions: Sessions, now: int) -> Glance:
    reading = sessions.watched.refresh_briefly()
    since = min(now - RECENT_MS, midnight(now))
    watched = sessions.watched.runtimes(since=since, in_haste=True)
    older = ever_raised(sessions.log).difference(state.id for state in watched)
    watched += filter(None, map(sessions.watched.runtime, older))
    hidden = apply_marks(sessions.log, watched)
    own = [
        state
        for state in sessions.own_runtimes()
        if state.updated_at >= since or state.needs_worker or state.raised or state.is_driven
    ]
    watched = [state for state in watched if state.raised or state.id not in older]
    return Glance(as_rows(sessions, own, watched, since), hidden, reading)
