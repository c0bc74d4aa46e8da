"""The sessions in a few numbers: the top of the screen, and `zsx status`."""

from collections import Counter
from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from msgspec.structs import astuple

from zsx.core.runtime import Attention, OpenRequest, SessionRuntime
from zsx.core.stages import BY_A_GUARD
from zsx.core.usage import SLOT_MS, Spend

_LONGEST_DAY_MS = 26 * 3600 * 1000


class Counts(NamedTuple):
    """Each session is in one of them at most."""

    waiting: int  # on a request, or with attention raised
    failed: int  # and not looked at since
    working: int
    limited: int
    unread: int
    idle: int


class Waiting(NamedTuple):
    session: SessionRuntime
    item: OpenRequest

    @property
    def id(self) -> str:
        return self.item.request.id

    @property
    def since(self) -> int:
        return self.item.since


class Calling(NamedTuple):
    """A session whose agent has raised attention."""

    session: SessionRuntime
    raised: Attention

    @property
    def id(self) -> str:
        return f"{self.session.id}-{self.raised.at}"

    @property
    def since(self) -> int:
        return self.raised.at


def open_requests(states: Iterable[SessionRuntime]) -> list[Waiting]:
    """Oldest first."""
    found = (Waiting(state, item) for state in states for item in state.requests)
    return sorted(found, key=lambda waiting: (waiting.item.since, waiting.item.request.id))


def open_calls(states: Iterable[SessionRuntime]) -> list[Calling]:
    """Oldest first."""
    found = (Calling(state, state.raised) for state in states if state.raised)
    return sorted(found, key=lambda calling: calling.since)


def by_urgency(states: Iterable[SessionRuntime]) -> list[SessionRuntime]:
    """Those that wait for the user, then failures and limits, then news. The oldest of each comes first."""
    ranked = [(rank, state.id, state) for state in states if (rank := _urgency(state))]
    return [state for _, _, state in sorted(ranked)]


def count_sessions(states: Iterable[SessionRuntime]) -> Counts:
    counted = Counter(map(_standing, states))
    return Counts(*(counted[name] for name in Counts._fields))


def midnight(now: int) -> int:
    """When the local day began."""
    day = datetime.fromtimestamp(now / 1000).replace(hour=0, minute=0, second=0, microsecond=0)
    return int(day.timestamp() * 1000)


def spent_today(states: Iterable[SessionRuntime], now: int) -> Spend:
    """Another machine's clock may have dated a request after today."""
    start = midnight(now)
    end = midnight(start + _LONGEST_DAY_MS)
    recent = (each for state in states if state.updated_at >= start for each in state.usage.recent.items())
    today = (astuple(spend) for slot, spend in recent if start <= slot * SLOT_MS < end)
    return Spend(*map(sum, zip(*today, strict=True)))  # by columns: it is drawn often, for all sessions


def _urgency(state: SessionRuntime) -> tuple[int, int] | None:
    if wanted := state.attention:
        return 0, wanted.at
    if state.limit or _standing(state) == "failed":
        return 1, state.updated_at
    return (2, state.turn_ended_at) if state.unread else None


def _standing(state: SessionRuntime) -> str:
    status = "waiting" if state.raised else state.status
    if status == "idle" and state.unread:
        return "failed" if state.outcome in BY_A_GUARD else "unread"
    return "idle" if status == "failed" and not state.unread else status
