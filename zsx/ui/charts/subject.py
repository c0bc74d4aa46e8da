"""What the charts are about: the chosen period, grouping and measure, cut into columns or ranked rows."""

from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from functools import cached_property
from typing import Literal, NamedTuple

from zsx.core.figures import short_count
from zsx.core.periods import Period, last_days, local_time, monday_of
from zsx.core.projects import Place, place_names
from zsx.sessions.usage_report import OVER_TIME, Grouping, Usage

Measure = Literal["cost", "tokens"]
Tab = Literal["time", "project", "agent", "model", "session"]


class Span(NamedTuple):
    label: str
    words: str
    days: int | None


SPANS = (
    Span("Today", "today", 1),
    Span("7d", "in 7 days", 7),
    Span("30d", "in 30 days", 30),
    Span("90d", "in 90 days", 90),
    Span("Year", "in a year", 365),
    Span("All", "in all", None),
)
_MOST_DAYS = 3650


class Part(NamedTuple):
    """A column or a ranked row."""

    grouping: Grouping
    key: str
    usage: Usage
    name: str
    tick: str = ""  # its name under the axis


def _place_of(folder: str) -> Place:
    """Another machine's is written HOST:/FOLDER."""
    host, colon, path = folder.partition(":/")
    return (host, f"/{path}") if colon and "/" not in host else (None, folder)


def amount(usage: Usage, measure: Measure) -> int:
    return usage.spend.cost_ticks if measure == "cost" else usage.spend.total


def amount_text(usage: Usage, measure: Measure) -> str:
    return usage.short_cost if measure == "cost" else short_count(usage.spend.total)


class Subject:
    """The usage of one span, or of the one part of it that the user looks `into`. Its sums are kept."""

    def __init__(self, everything: Usage, span: Span, today: date, into: Part | None = None) -> None:
        self.span, self._today = span, today
        self._period = last_days(span.days, today) if span.days else Period()
        self._everything = everything.by(into.grouping).get(into.key, Usage()) if into else everything
        stretch = into.name if into and into.grouping in OVER_TIME else None
        self.words = f"· {stretch}" if stretch else span.words
        self._is_comparable = not stretch and span.days != 1  # today is not over
        self.usage = self._everything.during(self._period)
        self._columns: dict[int, list[Part]] = {}
        self._ranks: dict[tuple[Grouping, Measure], list[Part]] = {}

    @cached_property
    def before(self) -> Usage:
        """The span of the same length that came before."""
        if not self.span.days or not self._is_comparable:
            return Usage()
        return self._everything.during(last_days(self.span.days, self._today - timedelta(self.span.days)))

    @cached_property
    def projects(self) -> dict[str, str]:
        places = {folder: _place_of(folder) for folder in self.usage.by("project")}
        names = place_names(list(places.values()))
        return {folder: names[place] for folder, place in places.items()}

    def make_sums(self, tab: Tab, room: int) -> None:
        """The slow ones, ahead of drawing."""
        for usage in (self.usage, self.usage.subagent, self.usage.unpriced, self.before):
            amount(usage, "cost")
        for grouping in ("agent", "session"):
            self.usage.by(grouping)
        for part in self.columns(room) if tab == "time" else self.ranks(tab, "cost"):
            amount(part.usage, "cost")
            part.usage.by("agent")

    def ranks(self, grouping: Grouping, measure: Measure) -> list[Part]:
        if (grouping, measure) not in self._ranks:
            names = self.projects if grouping == "project" else {}
            self._ranks[grouping, measure] = sorted(
                (
                    Part(grouping, key, usage, names.get(key, key) or "(unknown)")
                    for key, usage in self.usage.by(grouping).items()
                ),
                key=lambda part: -amount(part.usage, measure),
            )
        return self._ranks[grouping, measure]

    def columns(self, room: int) -> list[Part]:
        """In the finest unit of which all fit; failing that, the latest that do."""
        if room not in self._columns:
            units: tuple[Grouping, ...] = ("hour",) if self.span.days == 1 else ("day", "week", "month")
            for unit in units:
                if len(stretches := dict(self._stretches(unit))) <= room:
                    break
            groups = self.usage.by(unit)
            parts = [Part(unit, key, groups.get(key) or Usage(), *names) for key, names in stretches.items()]
            self._columns[room] = parts[-max(1, room) :]
        return self._columns[room]

    def columns_of(self, part: Part, room: int) -> list[Part]:
        columns = self.columns(room)
        own = part.usage.by(columns[0].grouping)
        return [column._replace(usage=own.get(column.key) or Usage()) for column in columns]

    def _stretches(self, unit: Grouping) -> Iterator[tuple[str, tuple[str, str]]]:
        """Each one's key, name and tick, for the empty ones too."""
        if unit == "hour":
            for hour in range(24):
                key = datetime.combine(self._today, time(hour)).isoformat(timespec="hours")
                yield key, (f"{hour:02}:00–{hour + 1:02}:00", f"{hour:02}:00")
            return
        earliest = local_time(min((each.at for each in self.usage.items), default=0)).date()
        days = self.span.days or min(_MOST_DAYS, max(7, (self._today - earliest).days + 1))
        for day in (self._today - timedelta(back) for back in reversed(range(days))):
            if unit == "day":
                yield day.isoformat(), (f"{day:%a} {day.day} {day:%b}", f"{day.day} {day:%b}")
            elif unit == "week":
                day = monday_of(day)
                yield day.isoformat(), (f"Week of {day.day} {day:%b %Y}", f"{day.day} {day:%b}")
            else:
                yield day.isoformat()[:7], (f"{day:%B %Y}", f"{day:%b %Y}" if days > 365 else f"{day:%b}")
