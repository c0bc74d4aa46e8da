"""The sessions in a few numbers: the top of the screen, and `zsx status`."""

from collections import Counter
from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from zsx.core.runtime import SessionRuntime
from zsx.core.usage import Spend

_LONGEST_DAY_MS = 26 * 3600 * 1000


class Counts(NamedTuple):
    """Each session is in one of them at most."""

    waiting: int
    failed: int  # and not looked at since
    working: int
    limited: int
    unread: int
    idle: int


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
    return sum((state.usage.since(start, end) for state in states if state.updated_at >= start), Spend())


def _standing(state: SessionRuntime) -> str:
    status = state.status
    if status == "idle":
        return "unread" if state.unread else "idle"
    return "idle" if status == "failed" and not state.unread else status
