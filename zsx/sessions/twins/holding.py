"""The board's driven sessions and their twins, paired anew as either changes."""

from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from zsx.core.runtime import SessionRuntime
from zsx.sessions.event_queue import Seen
from zsx.sessions.host import Sessions
from zsx.sessions.twins.finding import look_up, pairing_among
from zsx.sessions.twins.overlay import lay, lift
from zsx.sessions.twins.pairing import Pairing, driven_until, twin_ids


class Settled(NamedTuple):
    freed: list[SessionRuntime]  # twins that are rows, and are new as such or have changed
    changed: list[SessionRuntime]  # driven sessions whose twins have


class Holding:
    def __init__(self, sessions: Sessions) -> None:
        self._sessions = sessions
        self.drivers: dict[str, SessionRuntime] = {}  # the superseded ones too
        self.twins: dict[str, SessionRuntime] = {}  # whoever they belong to
        self.pairing = Pairing({}, {})
        self.has_heard = False  # from a monitor, which keeps the index current
        self._wanted: dict[str, None] = {}
        self._sought: set[str] = set()
        self._touched: set[str] = set()
        self._times: dict[str, object] = {}  # by session: all that the pairing has taken from it

    def keep(self, state: SessionRuntime) -> None:
        if state.is_driven:
            self.drivers[state.id] = state
            self._touched.add(state.id)

    def before_fold(self, state: SessionRuntime) -> None:
        lift(state)
        self.keep(state)

    def drop(self, session: str) -> None:
        if self.drivers.pop(session, None):
            self._touched.add(session)

    def take(self, seen: Seen) -> list[SessionRuntime]:
        """Gives those that are nobody's twins."""
        if not self.has_heard:
            self.has_heard = True
            self._touched.update(self.drivers)
            self._times.clear()
        twins = {state.id: state for state in seen.states if state.id in self._wanted}
        self.twins |= twins
        self._touched.update(twins, (id for id in seen.gone if self.twins.pop(id, None)))
        return [state for state in seen.states if state.id not in twins]

    def settle(self, *known: Mapping[str, SessionRuntime]) -> Settled | None:
        """`known` are the sessions that the board has. None if nothing has changed."""
        if not self._touched:
            return None
        touched, before, self._touched = self._touched, self.pairing, set()
        times = {id: self._times_of(id) for id in touched}
        if any(self._times.get(id) != each for id, each in times.items()):  # most events change none
            self._times |= times
            touched.update(self._pair(known))
        changed = []
        for id, state in self.drivers.items():
            share = self.pairing.shares.get(id)
            if is_news := share != before.shares.get(id) or bool(share and touched.intersection(share.twins)):
                changed.append(state)
            if is_news or id in touched:
                lay(state, share, self.twins)
        freed = self._freed(touched | before.holders.keys())
        self.twins = {id: twin for id, twin in self.twins.items() if id in self._wanted}
        return Settled(freed, changed)

    def _times_of(self, id: str) -> object:
        if driver := self.drivers.get(id):
            return driver.native_id, driven_until(driver)
        return self.twins[id].prompted_at if id in self.twins else "gone"

    def _pair(self, known: Iterable[Mapping[str, SessionRuntime]]) -> Iterable[str]:
        """Gives the twins that it had to look up: a monitor brings older sessions only when asked for all."""
        self._wanted = twin_ids(self.drivers.values())
        for states in known:
            self.twins |= {id: states[id] for id in self._missing() if id in states}
        sought = self._missing() - self._sought if self.has_heard else set()
        self._sought |= sought
        self.twins |= (older := look_up(self._sessions, sought))
        self.pairing = pairing_among(self.drivers.values(), self.twins)
        return older

    def _missing(self) -> set[str]:
        return self._wanted.keys() - self.twins.keys()

    def _freed(self, ids: Collection[str]) -> list[SessionRuntime]:
        return [twin for id, twin in self.twins.items() if id in ids and id not in self.pairing.holders]
