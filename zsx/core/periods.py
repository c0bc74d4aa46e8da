"""Runs of days in local time, and the words that name them."""

import re
from datetime import date, datetime, timedelta
from typing import NamedTuple

from zsx.core.errors import UsageError
from zsx.core.text import one_line

_DAY_MS = 24 * 3600 * 1000
_EPOCH = date(1970, 1, 1)
_LATEST_MS = (date(9999, 1, 1) - _EPOCH).days * _DAY_MS


def local_time(at: int) -> datetime:
    """A transcript can hold any number for a time, and a calendar cannot."""
    return datetime.fromtimestamp(min(max(at, 0), _LATEST_MS) / 1000)


def clock_time(at: int, now: int) -> str:
    """A time that is yet to come, with as much of its date as it takes: 15:00, Sat 15:00, Jan 9 15:00."""
    then = local_time(at)
    days = (then.date() - local_time(now).date()).days
    if 0 <= days < 7:
        return f"{then:%a %H:%M}" if days else f"{then:%H:%M}"
    return f"{then:%b} {then.day} {then:%H:%M}" if abs(days) < 300 else f"{then:%b} {then.day} {then.year}"


class Period(NamedTuple):
    """Both days are in it. An end that is None is open."""

    first: date | None = None
    last: date | None = None

    def holds(self, at: int) -> bool:
        """Asking each moment for its day is right even where a change of clocks skips or repeats midnight."""
        return (self.first or date.min) <= local_time(at).date() <= (self.last or date.max)

    @property
    def bounds(self) -> tuple[int, int]:
        """Two moments that enclose it in any time zone."""
        first, last = (self.first or date.min) - _EPOCH, (self.last or date.max) - _EPOCH
        return max(0, (first.days - 1) * _DAY_MS), (last.days + 2) * _DAY_MS if self.last else 1 << 62


def last_days(count: int, today: date) -> Period:
    return Period(today - timedelta(count - 1), today)


def monday_of(day: date) -> date:
    return day - timedelta(day.weekday())


def parse_period(since: str | None, until: str | None, today: date) -> Period:
    first = None if since is None else _days_named(since, "--since", today)[0]
    last = None if until is None else _days_named(until, "--until", today)[1]
    if first and last and first > last:
        raise UsageError(f"--since ({first}) is after --until ({last}). Swap them.")
    return Period(first, last)


def _days_named(text: str, flag: str, today: date) -> tuple[date, date]:
    word = text.strip().lower()
    word = {"today": "1d", "yesterday": "2d"}.get(word, word)
    try:
        if word == "week":
            return monday_of(today), monday_of(today) + timedelta(6)
        if month := re.fullmatch(r"(\d{4})-(\d\d)", f"{today:%Y-%m}" if word == "month" else word):
            first = date(int(month[1]), int(month[2]), 1)
            return first, (first + timedelta(31)).replace(day=1) - timedelta(1)
        if count := re.fullmatch(r"([1-9]\d{0,8})([dw])", word):
            day = today - timedelta(int(count[1]) * (7 if count[2] == "w" else 1) - 1)
            return day, day
        if parts := re.fullmatch(r"(\d{4})-?(\d\d)-?(\d\d)", word):
            day = date(*map(int, parts.groups()))
            return day, day
        problem = "is not a date"
    except (ValueError, OverflowError):
        problem = "is not in the calendar"
    raise UsageError(
        f'{flag} "{one_line(text, 40)}" {problem}. Give a day such as {today}, a month such as {today:%Y-%m},'
        " today, yesterday, week, month, 7d or 4w."
    )
