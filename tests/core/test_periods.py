from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from tests.support.spenders import local_zone
from zsx.core.errors import UsageError
from zsx.core.figures import short_count
from zsx.core.periods import Period, local_time, parse_period
from zsx.core.usage import SLOT_MS

TODAY = date(2028, 2, 9)  # a Wednesday in a leap year
ZONES = ["America/New_York", "Asia/Kathmandu", "Australia/Lord_Howe", "America/Havana", "Pacific/Kiritimati"]


@pytest.mark.parametrize(
    ("word", "first", "last"),
    [
        ("2027-12-31", "2027-12-31", "2027-12-31"),
        ("20271231", "2027-12-31", "2027-12-31"),
        ("2027-12", "2027-12-01", "2027-12-31"),
        (" Today", "2028-02-09", "2028-02-09"),
        ("yesterday", "2028-02-08", "2028-02-08"),
        ("7d", "2028-02-03", "2028-02-03"),
        ("2w", "2028-01-27", "2028-01-27"),
        ("week", "2028-02-07", "2028-02-13"),
        ("month", "2028-02-01", "2028-02-29"),
    ],
)
def test_words_for_days(word, first, last):
    assert tuple(map(str, parse_period(word, word, TODAY))) == (first, last)


@pytest.mark.parametrize("word", ["", "0d", "-3d", "soon", "2027-02-29", "2027-13", "999999999w", "9" * 5000])
def test_what_is_no_date_is_refused_with_examples(word):
    with pytest.raises(UsageError, match=r"--until .* such as 2028-02-09"):
        parse_period(None, word, TODAY)


@given(st.sampled_from(ZONES), st.dates(date(2020, 1, 1), date(2030, 1, 1)))
@example("America/New_York", date(2026, 3, 8))
@example("America/New_York", date(2026, 11, 1))
@example("America/Havana", date(2026, 3, 8))  # it has no midnight
@example("America/Havana", date(2026, 11, 1))  # it has two
@example("Australia/Lord_Howe", date(2026, 10, 4))
def test_a_day_holds_just_the_quarter_hours_from_its_midnight_to_the_next(zone, day):
    start, end = (
        int(datetime(each.year, each.month, each.day, tzinfo=ZoneInfo(zone)).timestamp() * 1000)
        for each in (day, day + timedelta(1))
    )
    with local_zone(zone):
        period = Period(day, day)
        assert list(filter(period.holds, range(*period.bounds, SLOT_MS))) == list(range(start, end, SLOT_MS))


def test_times_beyond_the_calendar_still_get_a_day():
    with local_zone("UTC"):
        assert [local_time(at).year for at in (-(1 << 60), 1 << 60)] == [1970, 9999]


def test_large_counts_stay_short():
    counts = [99_949_999, 99_950_000, 999_500_000, 1_718_561_326, 9_995_000_000]
    assert list(map(short_count, counts)) == ["99.9M", "100M", "1.00B", "1.72B", "10.0B"]
