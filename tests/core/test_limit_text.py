from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.spenders import local_zone
from zsx.core.limit_text import reset_time
from zsx.core.periods import clock_time

ZONES = [
    "Europe/Berlin",
    "America/New_York",
    "Australia/Lord_Howe",
    "Asia/Kathmandu",
    "America/Argentina/Salta",
]
MINUTE = 60_000
nows = st.integers(1_700_000_000_000, 1_900_000_000_000)


def utc(text):
    return round(datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp() * 1000)


NOW = utc("2026-12-25 16:42:30")  # a Friday


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("You've hit your 5-hour limit · resets 8:12pm (Europe/Berlin)", "2026-12-25 19:12"),
        ("You've hit your weekly limit · resets Jan 2, 5pm (Europe/Berlin)", "2027-01-02 16:00"),
        ("Weekly limit reached ∙ resets Mon 12:00am", "2026-12-28 05:00"),
        ("5-hour limit reached ∙ resets 3am", "2026-12-26 08:00"),
        ("Usage limit reached. Your limit will reset\n   at 12pm (Mars/Olympus).", "2026-12-25 17:00"),
        ("Usage limit reached · resets 11:42am", "2026-12-25 16:42"),
        ("Usage limit reached · resets tomorrow at 3pm", "2026-12-26 20:00"),
        ("Claude AI usage limit reached|1798225200", "2026-12-25 19:00"),
        ("You’ve hit your usage limit. Buy more or try again at 8:12 PM.", "2026-12-26 01:12"),
        ("You’ve hit your usage limit. Try again at Dec 28th, 2026 5:42 PM.", "2026-12-28 22:42"),
        ("You've hit your usage limit. Try again in 4 days 3 hours 2 minutes.", "2026-12-29 19:44:30"),
        ("You have hit your ChatGPT usage limit (plus plan). Try again in ~150 min.", "2026-12-25 19:12:30"),
        ("Your quota will reset after 2h30m5s.", "2026-12-25 19:12:35"),
        ("Usage limit reached for Pro.\nAccess resets at 9:05 PM GMT+5:30.", "2026-12-26 15:35"),
        ("Usage limit reached for Pro. Access resets at 9:05 AM PST.", "2026-12-25 17:05"),
        ("API usage limits. You will regain access on 2027-01-01 at 00:00 UTC.", "2027-01-01 00:00"),
        ("Rate limit: resets at 2026-12-26T08:00:05+02:00", "2026-12-26 06:00:05"),
        ('429 Rate limit exceeded {"X-RateLimit-Reset":"1798225200000"}', "2026-12-25 19:00"),
        ("Limit reached · resets 1pm\n> go on\nLimit reached · resets 6pm", "2026-12-25 23:00"),
        ("Limit reached · resets Dec 20, 1pm", "2026-12-20 18:00"),
        ("You've hit your usage limit. Try again later.", None),
        ("The server is down. Try again at 3pm.", None),
        ("Rate limit: retry 3 of 10, try again in 5 messages", None),
        ("Limit reached · resets 25:61", None),
        ("Limit reached · resets Feb 30, 2027 1pm", None),
    ],
)
def test_what_agents_and_providers_say(text, expected):
    with local_zone("America/New_York"):
        assert reset_time(text, NOW) == (expected and utc(expected))


@given(
    nows, st.integers(1, 22 * 60), st.sampled_from(ZONES), st.sampled_from(["%I:%M%p", "%H:%M", "%I:%M %p"])
)
def test_a_time_of_day_is_the_next_such_in_its_zone_named_or_local(now, ahead, zone, form):
    at = (now // MINUTE + ahead) * MINUTE
    said = datetime.fromtimestamp(at / 1000, ZoneInfo(zone)).strftime(form)
    found = reset_time(f"Limit reached, resets {said} ({zone})", now)
    assert now - MINUTE < found <= at  # earlier only in an hour that comes twice
    assert datetime.fromtimestamp(found / 1000, ZoneInfo(zone)).strftime(form) == said
    with local_zone(zone):
        assert reset_time(f"Limit reached, resets {said}", now) == found


@given(nows, st.integers(0, 60 * 24 * 60), st.sampled_from(["%b %d, %I:%M%p", "%B %d, %Y at %H:%M", "%F %R"]))
def test_a_date_is_read_back_also_across_the_new_year(now, ahead, form):
    at = (now // MINUTE + ahead) * MINUTE
    assert reset_time(f"Quota resets on {datetime.fromtimestamp(at / 1000, UTC):{form}} UTC", now) == at


PIECES = [
    "Dec ",
    "29",
    "0000",
    "9999-12-31",
    "0001-01-01",
    "T",
    ":",
    " ",
    "pm",
    "h",
    "UTC",
    "+99",
    "(a/b",
    "ſ",
    "٣",
]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=9), nows)
def test_any_text_gives_a_time_or_none(pieces, now):
    assert isinstance(reset_time("Limit reached, resets " + "".join(pieces), now), int | None)


def test_a_reset_is_worded_with_as_much_of_its_date_as_it_takes():
    times = ["2026-12-25 23:59", "2026-12-26 00:00", "2027-01-01 09:00", "2030-01-01 09:00"]
    with local_zone("UTC"):
        worded = [clock_time(utc(time), NOW) for time in times]
    assert worded == ["23:59", "Sat 00:00", "Jan 1 09:00", "Jan 1 2030"]
