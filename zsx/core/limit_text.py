"""Reading from an error or a banner when a usage limit resets. Times are in milliseconds since the epoch."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo

_READ = 8000  # characters, at the end of the text
_MINUTE_MS = 60_000
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_UNIT_MS = {"ms": 1, "s": 1000, "m": _MINUTE_MS, "h": 60 * _MINUTE_MS, "d": 24 * 60 * _MINUTE_MS}
_ZONE_HOURS = {"pst": -8, "pdt": -7, "mst": -7, "mdt": -6, "cst": -6, "cdt": -5, "est": -5, "edt": -4}

# These stay strings, as few runs need them and `re` keeps what it has compiled.
_LIMIT = (
    r"(usage|rate).?limit|limit.(reached|exceeded|exhausted)|(hit|reached) your .{0,40}limit|quota"
    r"|out of (extra )?usage|exhausted your|too many requests"
)
_CUE = r"\b(?:resets?|try again|retry|regain access)\b(?: (?:at|on|in|after)\b)?:? ?~?"
_STAMP = r"(?:reached\||(?:resets_at|ratelimit-reset)\W{1,8})(\d{10}|\d{13})\b"
_SPAN = r"(\d{1,12}(?:\.\d{1,12})?) ?(ms|s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:(?:ou)?rs?)?|d(?:ays?)?)(?![a-z])"
_MOMENT = rf"""(?x)
    (?: (?P<iso>\d{{4}}-\d\d-\d\d)
      | (?P<month>{"|".join(_MONTHS)})[a-z]*\.?\ (?P<day>\d\d?)(?:st|nd|rd|th)?\b(?:,?\ (?P<year>\d{{4}}))?
      | (?P<weekday>{"|".join(_WEEKDAYS)}|tomorrow)[a-z]* )?
    (?: (?:,?\ (?:at\ )?|t)?
        (?P<hour>\d\d?)(?=:\d\d|\ ?[ap]m\b)(?::(?P<minute>\d\d)(?::(?P<second>\d\d)(?:\.\d+)?)?)?
        (?:\ ?(?P<half>[ap])m\b)? )?
    (?: \ ?\(?(?: (?P<place>[a-z]+(?:/[\w+-]+)+)
                | (?P<short>{"|".join(_ZONE_HOURS)})\b
                | (?P<utc>utc|gmt|z\b|(?=[+-]\d\d:?\d\d))(?:(?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>\d\d)?)? ) )?
"""


def names_limit(text: str) -> bool:
    return bool(re.search(_LIMIT, _flat(text), re.IGNORECASE))


def reset_time(text: str, now: int) -> int | None:
    """None unless the text names both a limit and its end; of several ends, the last. `now` is when it was written.

    A time is in the zone that it names, or else local.
    """
    if not names_limit(text):
        return None
    text = _flat(text)
    if stamps := re.findall(_STAMP, text, re.IGNORECASE):
        return int(stamps[-1].ljust(13, "0"))
    for cue in reversed(list(re.finditer(_CUE, text, re.IGNORECASE))):
        rest = text[cue.end() : cue.end() + 100]
        if (wait := duration_ms(rest)) is not None:
            return now + wait
        with suppress(ValueError, OverflowError, OSError):  # not in the calendar
            if (at := _moment(rest, now)) is not None:
                return at
    return None


def duration_ms(text: str) -> int | None:
    """Of the duration that the text begins with: 6m0s, 48.9s, 4 days 3 hours."""
    if not (whole := re.match(rf"(?:{_SPAN},? ?(?:and )?)+", text.lower())):
        return None
    spans = re.findall(_SPAN, whole[0])
    return round(sum(float(count) * _UNIT_MS.get(unit, _UNIT_MS[unit[0]]) for count, unit in spans))


def _flat(text: str) -> str:
    return " ".join(text[-_READ:].split())  # a screen wraps its lines


def _moment(text: str, now: int) -> int | None:
    said = re.match(_MOMENT, text, re.IGNORECASE)
    if not said or not (said["hour"] or said["iso"] or said["month"]):
        return None
    hour, zone = int(said["hour"] or 0), _zone(said)
    if said["half"] and hour <= 12:
        hour = hour % 12 + 12 * (said["half"].lower() == "p")
    clock = time(hour, int(said["minute"] or 0), int(said["second"] or 0))
    # When clocks go back, an hour comes twice.
    moments = [
        round(datetime.combine(day, clock.replace(fold=fold), zone).timestamp() * 1000)
        for day in _days(said, datetime.fromtimestamp(now / 1000, zone).date())
        for fold in (0, 1)
    ]
    if said["iso"] or said["month"]:
        return min(moments, key=lambda at: abs(at - now), default=None)
    return min((at for at in moments if at > now - _MINUTE_MS), default=None)  # its seconds may be left out


def _days(said: re.Match[str], today: date) -> Iterator[date]:
    """Those that it could mean."""
    weekday = (said["weekday"] or "").lower()
    if said["iso"]:
        yield date.fromisoformat(said["iso"])
    elif said["month"]:
        for year in [int(said["year"])] if said["year"] else range(today.year - 1, today.year + 2):
            with suppress(ValueError):  # 29 February
                yield date(year, _MONTHS.index(said["month"].lower()) + 1, int(said["day"]))
    else:
        days = (today + timedelta(ahead) for ahead in range(weekday == "tomorrow", 8))
        yield from (day for day in days if weekday in ("", "tomorrow", _WEEKDAYS[day.weekday()]))


def _zone(said: re.Match[str]) -> tzinfo | None:
    if said["place"]:
        from zoneinfo import ZoneInfo

        with suppress(KeyError, ValueError, OSError):
            return ZoneInfo(said["place"])
    if said["short"]:
        return timezone(timedelta(hours=_ZONE_HOURS.get(said["short"].casefold(), 0)))
    if said["sign"]:
        offset = timedelta(hours=int(said["hours"]), minutes=int(said["minutes"] or 0))
        return timezone(-offset if said["sign"] == "-" else offset)
    return UTC if said["utc"] else None
