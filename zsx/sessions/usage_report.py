"""What was spent, summed and split as `zsx usage` and the charts show it."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property
from operator import attrgetter
from typing import Literal

from msgspec.structs import astuple

from zsx.core.figures import short_cost
from zsx.core.periods import Period, local_time, monday_of
from zsx.core.usage import TICKS_PER_DOLLAR, Spend
from zsx.sessions.watching.spending import Spending

Grouping = Literal["hour", "day", "week", "month", "project", "agent", "model", "session", "host"]
OVER_TIME = ("hour", "day", "week", "month")

_KEYS: dict[Grouping, Callable[[Spending], str]] = {
    "hour": lambda each: local_time(each.at).isoformat(timespec="hours"),
    "day": lambda each: local_time(each.at).date().isoformat(),
    "week": lambda each: monday_of(local_time(each.at).date()).isoformat(),
    "month": lambda each: local_time(each.at).date().isoformat()[:7],
    "project": attrgetter("cwd"),
    "agent": attrgetter("agent"),
    "model": attrgetter("model"),
    "session": attrgetter("session"),
    "host": attrgetter("host"),
}
_ALL_BUT_TIME_AND_SPEND = attrgetter(*(name for name in Spending._fields if name not in ("at", "spend")))


class Usage:
    """Some requests. Each sum is made when it is first asked for, and kept."""

    def __init__(self, items: Iterable[Spending] = ()) -> None:
        self.items = list(items)
        self._groups: dict[Grouping, dict[str, Usage]] = {}

    def where(self, wanted: Callable[[Spending], object]) -> "Usage":
        return Usage(filter(wanted, self.items))

    def during(self, period: Period) -> "Usage":
        if not any(period):
            return self
        since, until = period.bounds
        return self.where(lambda each: since <= each.at < until and period.holds(each.at))

    def in_whole_days(self, before: int) -> "Usage":
        """The same sums in fewer items, for those who need no hours `before` that time."""
        alike = defaultdict(list)
        for each in self.items:
            when = local_time(each.at).date() if each.at < before else each.at
            alike[when, _ALL_BUT_TIME_AND_SPEND(each)].append(each)
        return Usage(same[0]._replace(spend=Usage(same).spend) for same in alike.values())

    def by(self, grouping: Grouping) -> dict[str, "Usage"]:
        """Times come in their order, and all else dearest first."""
        if grouping not in self._groups:
            key_of, members = _KEYS[grouping], defaultdict(list)
            for each in self.items:
                members[key_of(each)].append(each)
            groups = [(key, Usage(members[key])) for key in sorted(members)]
            if grouping not in OVER_TIME:
                groups.sort(key=lambda group: (-group[1].spend.cost_ticks, -group[1].spend.total))
            self._groups[grouping] = dict(groups)
        return self._groups[grouping]

    @cached_property
    def spend(self) -> Spend:
        return Spend(*map(sum, zip(*(astuple(each.spend) for each in self.items), strict=True)))

    @cached_property
    def main(self) -> "Usage":
        return self.where(lambda each: not each.is_subagent)

    @cached_property
    def subagent(self) -> "Usage":
        return self.where(attrgetter("is_subagent"))

    @cached_property
    def unpriced(self) -> "Usage":
        return self.where(attrgetter("is_unpriced"))

    @cached_property
    def incomplete(self) -> bool:
        return any(each.incomplete for each in self.items)

    @property
    def known_cost_usd(self) -> float | None:
        """Of the requests that have a price; None when none has."""
        spend = self.spend
        is_known = spend.cost_ticks or spend.calls > spend.unpriced_calls
        return spend.cost_ticks / TICKS_PER_DOLLAR if is_known else None

    @property
    def cost_usd(self) -> float | None:
        return None if self.unpriced.items else self.known_cost_usd

    @property
    def short_cost(self) -> str:
        return short_cost(self.spend, self.incomplete or bool(self.unpriced.items))


def price_setting(model: str) -> str:
    """The heading in config.toml under which the model's prices go."""
    return f"[models.{json.dumps(model, ensure_ascii=False)}]"
