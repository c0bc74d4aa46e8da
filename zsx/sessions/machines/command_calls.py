"""The calls that the command line needs. One that gives an iterator is sent a piece at a time."""

from collections.abc import Iterator

from zsx.core import events as ev
from zsx.core.masking import Masker
from zsx.core.runtime import SessionRuntime
from zsx.sessions import following
from zsx.sessions.clashes import find_clashes
from zsx.sessions.event_queue import Resting
from zsx.sessions.glance import Glance, glance
from zsx.sessions.host import Sessions
from zsx.sessions.machines.calls import call
from zsx.sessions.machines.paths import first_folder
from zsx.sessions.overview import open_requests
from zsx.sessions.prefixes import NoSuchSessionError
from zsx.store.log import now_ms

_TAKE_S = 0.5


@call
def look_up(sessions: Sessions, prefix: str, requests_too: bool) -> str | None:
    """The whole id."""
    for each in open_requests(sessions.own_runtimes()) if requests_too and prefix else ():
        if each.id.startswith(prefix):
            return each.id
    try:
        return sessions.find(prefix, in_haste=True)
    except NoSuchSessionError:
        return None


@call
def existing_folder(sessions: Sessions, paths: list[str]) -> str | None:
    return str(folder) if (folder := first_folder(paths)) else None


@call
def session_count(sessions: Sessions) -> int:
    return len(sessions.runtimes())


@call
def listing(
    sessions: Sessions, hidden_too: bool
) -> tuple[list[SessionRuntime], dict[str, list[tuple[str, str]]]]:
    """With each session's clashes, as a path and the other session: only this machine can follow its links."""
    states = sessions.runtimes(hidden_too=hidden_too)
    clashes = find_clashes(states, now_ms())
    return states, {id: [(path, other.id) for path, other in found] for id, found in clashes.items()}


@call
def wanting_attention(sessions: Sessions) -> list[SessionRuntime]:
    return [state for state in sessions.runtimes() if state.requests or state.raised]


@call
def at_a_glance(sessions: Sessions) -> Glance:
    return glance(sessions, now_ms())


@call
def tail(sessions: Sessions, session: str, after: int) -> Iterator[ev.Record | Resting]:
    """With its tokens. It ends with the link."""
    news = following.Tail(sessions, session, after)
    sessions.put_on_screen(session)
    sessions.workers.follow(session)
    while True:
        yield from news.take(_TAKE_S)


@call
def follow(sessions: Sessions, session: str, after: int) -> Iterator[ev.Record]:
    """Until the session is gone."""
    return following.follow(sessions, session, after)


@call
def exported(sessions: Sessions, session: str, format: str, masks: bool) -> Iterator[str | int]:
    """The text, and then how many secrets were masked."""
    from zsx.sessions.transfer import exporting

    masker = Masker()
    yield from exporting.exported(sessions, session, exporting.FORMATS[format], masker if masks else None)
    yield masker.count
