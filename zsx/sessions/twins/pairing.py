"""Which driven session each twin belongs to. It is worked out on every look, and never stored."""

from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache
from math import inf
from typing import NamedTuple

from zsx.core.runtime import SessionRuntime
from zsx.store.checkpoints import load_all_runtimes
from zsx.store.log import Log

_LATE_PROMPT_MS = 2000  # an agent may write a prompt down after its turn was cut short


class Share(NamedTuple):
    """What a driven session gets, once some twin of it has been found."""

    twins: tuple[str, ...]  # those that belong to it, the latest last
    superseded_by: str | None = None  # the row that its conversation went on in


class Pairing(NamedTuple):
    shares: dict[str, Share]  # by driven session
    holders: dict[str, str]  # the driven session, by twin

    def row_of(self, session: str) -> str:
        """The row that stands for it."""
        share = self.shares.get(session)
        return (share and share.superseded_by) or self.holders.get(session, session)


def drivers_of(log: Log) -> dict[tuple[str, str], SessionRuntime]:
    """By agent and native id, the driven session that had each conversation last. It reads no transcript."""
    spells = [
        (until, state.started_at, state.id, native_id, state)
        for state in load_all_runtimes(log, only_driven=True)
        for native_id, until in driven_until(state).items()
    ]
    return {(state.agent, native_id): state for *_, native_id, state in sorted(spells)}


def driven_until(state: SessionRuntime) -> dict[str, float]:
    """By native id, the present conversation last."""
    own = state.driven
    times: dict[str, float] = dict(own.left)
    if state.native_id:
        ended_at = state.turn_ended_at + _LATE_PROMPT_MS * (state.outcome == "cancelled")
        until = max(ended_at, own.pane_closed_at or 0, own.mirrored.at if own.mirrored else 0)
        times[state.native_id] = inf if _is_driving(state) else until
    return times


def twin_ids(drivers: Iterable[SessionRuntime]) -> dict[str, None]:
    """Of all the twins that they may have, in order."""
    return {id: None for state in drivers for each in driven_until(state) for id in _ids(state.agent, each)}


def pair(drivers: Collection[SessionRuntime], prompted_at: Mapping[str, int]) -> Pairing:
    """`prompted_at` has the twins that were found, each with the time of its last prompt."""
    spells = [
        (until, state.started_at, state.id, twin)
        for state in drivers
        for native_id, until in driven_until(state).items()
        for twin in _ids(state.agent, native_id)
        if twin in prompted_at
    ]
    latest = {twin: driver for until, _, driver, twin in sorted(spells) if until >= prompted_at[twin]}
    shares: dict[str, Share] = {}
    holders: dict[str, str] = {}
    for state in drivers:
        if not (found := [twin for twin in twin_ids([state]) if twin in prompted_at]):
            continue
        is_lost = found[-1] in _ids(state.agent, state.native_id or "") and latest.get(found[-1]) != state.id
        if is_lost and not _is_driving(state):  # or its requests would be out of sight
            shares[state.id] = Share((), found[-1])
        else:
            shares[state.id] = Share(tuple(twin for twin in found if latest.get(twin) == state.id))
            holders |= dict.fromkeys(shares[state.id].twins, state.id)
    for driver, (_, twin) in shares.items():
        if twin in holders:
            shares[driver] = Share((), holders[twin or ""])
    return Pairing(shares, holders)


def _is_driving(state: SessionRuntime) -> bool:
    return bool(state.in_turn or state.requests or state.open_pane)


@lru_cache(maxsize=8192)
def _ids(agent: str, native_id: str) -> tuple[str, ...]:
    """A name from the config may stand for any agent that zsx watches."""
    from zsx.sources.registry import BUILT_IN
    from zsx.sources.scribe import session_id

    return tuple(
        session_id(name, native_id) for name in ([agent] if agent in BUILT_IN else [agent, *BUILT_IN])
    )
