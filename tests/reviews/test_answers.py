"""Reading what a reviewer wrote, and keeping it within bounds."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from zsx.agent.forms import parsed
from zsx.agent.review_form import Report, findings_of
from zsx.core import events as ev
from zsx.core.fold import fold
from zsx.core.reviews import SEVERITIES, Finding, Reviews, change_of

CWD = Path("/work/shop")
ONE = '{"findings": ["Wrong."]}'


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ({"file": "/work/shop/src/a.py", "line": "12", "severity": "CRITICAL"}, ("src/a.py", 12, "high")),
        ({"path": "./a.py", "lines": "L7-L9", "severity": "nit"}, ("a.py", 7, "low")),
        ({"file": "b/a.py:30-31", "priority": "P1"}, ("a.py", 30, "high")),
        ({"file": "../other/a.py", "line": [4, 6], "severity": 3}, ("/work/other/a.py", 4, "medium")),
        ({"file": "a.py", "line": -1, "severity": None}, ("a.py", None, "medium")),
        ({"file": None, "line": 3, "id": "f9", "state": "dismissed"}, (None, None, "medium")),
    ],
)
def test_a_finding_is_read_as_models_write_it(written, read):
    report = parsed(
        json.dumps({"findings": [{"description": "Is\nwrong.", **written}], "lessons": 3}), Report
    )
    assert findings_of(report, CWD) == ([Finding("Is wrong.", *read)], 0)


@pytest.mark.parametrize(
    ("reply", "count"),
    [
        (f'The loop {{ x }} gives {{"a": 1}}.\n```json\n{ONE}\n```\nSee {{"b": 2}} too.', 1),
        (f'Not {{"findings": []}}, but {ONE}', None),
        ('Not {"findings": []}, but {"findings": [{"message": "Cut', None),
        ('Not {"findings": []}, but {"findings": "many"}', None),
        ('I could not open the files, so I cannot say {"findings": []}.', None),
        ('{"findings": ' * 3000, None),
        ("[]", None),
    ],
    ids=range(7),
)
def test_the_last_object_is_the_answer(reply, count):
    report = parsed(reply, Report)
    assert (report and len(report.findings)) == count


_WORDS = st.sampled_from(["", "high", "a.py:3", "\0\x1b[2J\ud800", "/" * 5000, "9" * 5000]) | st.text(
    max_size=5
)
_FIELDS = st.dictionaries(
    st.sampled_from(["file", "line", "severity", "message"]),
    _WORDS | st.floats() | st.none() | st.lists(_WORDS),
)


@given(st.lists(_FIELDS, max_size=4))
def test_whatever_is_written_stays_within_bounds_and_keeps_the_gravest(written):
    many = [f"Fault {number}." for number in range(30)]
    gravest = {"message": "Grave.", "severity": "blocker"}
    findings, left_out = findings_of(
        parsed(json.dumps({"findings": [*written, *many, gravest]}), Report), CWD
    )
    assert len(findings) == 20 and left_out >= 11 and Finding("Grave.", severity="high") in findings
    for each in findings:
        assert each.severity in SEVERITIES and 0 < len(each.message) <= 600 and len(each.place) < 330
        assert "\x1b" not in each.markdown and each.markdown.encode()


def test_a_generated_file_does_not_crowd_the_others_out():
    change = change_of(["Go"], [("a", "+a\n"), ("lock", "x" * 10**6), ("b", "+b" * 5000), ("c", "y" * 10**6)])
    assert (
        change.is_cut and "+a\n" in change.diff and "+b" * 5000 in change.diff and len(change.diff) < 80_200
    )
    assert not change_of([], [("a", "+a\n"), ("b", "x" * 79_000)]).is_cut


def test_the_back_off_doubles_up_to_eight():
    skips = [sum(Reviews(0, empty, skipped=n).is_paused for n in range(20)) for empty in (0, 1, 2, 3, 4, 99)]
    assert skips == [0, 1, 3, 7, 8, 8]


def test_a_repeated_finding_keeps_its_id_and_settled_ones_make_room_first():
    def reviews(*events):
        return fold("s", [ev.Record("s", seq, 0, event) for seq, event in enumerate(events, 1)]).reviews

    def found(*messages):
        return ev.ReviewEnded(0, tuple(Finding(str(each)) for each in messages))

    marked = [found(*"abc"), ev.FindingsMarked(("f2",), "sent"), ev.FindingsMarked(("f3",), "dismissed")]
    again = reviews(*marked, found(*"abcd")).findings
    assert [(each.id, each.state) for each in again] == [
        *(("f1", "open"), ("f2", "open"), ("f3", "dismissed"), ("f4", "open"))
    ]
    full = reviews(*marked, found(*range(20)), found(*range(20, 40)), found(*range(40, 49)))
    assert len(full.findings) == len(full.open) == 50 and full.findings[0].id == "f1"
