"""Looking twins up in the index. Where it cannot be had, the log's sessions stand alone."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING

from zsx.core.errors import ZsxError
from zsx.core.runtime import SessionRuntime
from zsx.sessions.twins.overlay import lay
from zsx.sessions.twins.pairing import Pairing, drivers_of, pair, twin_ids
from zsx.store.checkpoints import load_all_runtimes, load_runtime
from zsx.store.log import END

if TYPE_CHECKING:
    from zsx.sessions.host import Sessions


def as_rows(
    sessions: "Sessions", own: list[SessionRuntime], watched: list[SessionRuntime], since: int = 0
) -> list[SessionRuntime]:
    """One for each conversation. `watched` may lack those from before `since`; old driven ones then go too."""
    if not (drivers := [state for state in own if state.is_driven]):
        return [*own, *watched]
    found, old = {state.id: state for state in watched}, set()
    if since:
        old = {
            state.id for state in drivers if _is_old(state, since) and not found.keys() & twin_ids([state])
        }
        missing = twin_ids(state for state in drivers if state.id not in old).keys() - found.keys()
        found |= look_up(sessions, missing)
    pairing = pairing_among(drivers, found)
    for state in drivers:
        lay(state, pairing.shares.get(state.id), found)
    return [each for each in (*own, *watched) if pairing.row_of(each.id) == each.id and each.id not in old]


def complete(sessions: "Sessions", state: SessionRuntime, at: int = END) -> None:
    """Lay its twins over a driven session that was loaded up to event `at`."""
    if not state.native_id:
        return
    if not sessions.is_monitored:
        _refresh(sessions)
    drivers = load_all_runtimes(sessions.log, only_driven=True)
    own = twin_ids(each for each in drivers if each.id == state.id)
    found = look_up(sessions, _related(drivers, own), with_signs=True)
    share = pairing_among(drivers, found).shares.get(state.id)
    if share and at != END and any(found[id].updated_at > state.updated_at for id in share.twins):
        from zsx.sessions.twins.past import TwinsPast

        now = SessionRuntime(state.id)
        lay(now, share, found)
        TwinsPast().extend(sessions, now).lay(state)
    else:
        lay(state, share, found)


def pairing_of(sessions: "Sessions", twins: Collection[str] | None = None) -> Pairing:
    """As far as the index has come. With `twins`, it is right only about those."""
    drivers = load_all_runtimes(sessions.log, only_driven=True)
    return pairing_among(drivers, look_up(sessions, _related(drivers, twins)))


def rows_named(sessions: "Sessions", prefix: str, watched: list[str]) -> list[str]:
    """The rows of these watched sessions; or else those that only the log knows by such a native id."""
    driving = drivers_of(sessions.log)
    if not watched:
        return [state.id for (_, native_id), state in driving.items() if native_id.startswith(prefix)]
    return list(map(pairing_of(sessions, watched).row_of, watched)) if driving else watched


def held_by(sessions: "Sessions", session: str) -> tuple[str, ...]:
    """The twins that belong to one of zsx's own sessions, by what their files say now."""
    if not (ids := twin_ids([load_runtime(sessions.log, session)])):
        return ()
    _refresh(sessions)
    share = pairing_of(sessions, ids).shares.get(session)
    return share.twins if share else ()


def row_of(sessions: "Sessions", watched: str) -> str:
    """The driven session that this one belongs to, or else itself."""
    return pairing_of(sessions, [watched]).row_of(watched)


def pairing_among(drivers: Collection[SessionRuntime], found: Mapping[str, SessionRuntime]) -> Pairing:
    return pair(drivers, {id: state.prompted_at for id, state in found.items()})


def look_up(
    sessions: "Sessions", ids: Collection[str], with_signs: bool = False
) -> dict[str, SessionRuntime]:
    with suppress(ZsxError):
        return sessions.watched.several(ids, with_signs=with_signs) if ids else {}
    return {}


def _related(drivers: list[SessionRuntime], twins: Collection[str] | None) -> Collection[str]:
    """All the twins of the sessions that drove one of these."""
    return twin_ids(state for state in drivers if twins is None or twin_ids([state]).keys() & twins)


def _refresh(sessions: "Sessions") -> None:
    with suppress(ZsxError):
        sessions.watched.refresh_briefly()


def _is_old(state: SessionRuntime, since: int) -> bool:
    return state.updated_at < since and not (state.needs_worker or state.raised or state.open_pane)
