import json
import threading

import pytest

from tests.support.model_server import Call, Say
from tests.support.rig import on_every_protocol
from zsx.core.commands import Prompt

REVIEW = "Review this change"
EMPTY = '{"findings": []}'
FINDING = json.dumps(
    {
        "findings": [{"file": "a", "line": 1, "severity": "high", "message": "Off by one."}],
        "lessons": [{"text": "Ranges are half open."}, {"text": "Unfounded.", "cites": ["missing"]}],
    }
)


@pytest.fixture(autouse=True)
def reviews_on(rig):
    rig.configure(review={"enabled": True})


def edit(rig, name, *review):
    rig.script(*review, when=REVIEW)
    return rig.turn(f"Write {name}", Call("write", path=name, content=f"in {name}\n"), "Done.", mode="edit")


def reviewed(rig):
    return [request for request in rig.requests if REVIEW in request.first_prompt]


@on_every_protocol
def test_findings_and_lessons_reach_the_user_and_the_model(rig):
    state = edit(rig, "a", f"Here it is:\n```json\n{FINDING}\n```")
    (request,) = reviewed(rig)
    assert (
        "+in a" in request.last
        and "Write a" in request.last
        and set(request.tools) == {"read", "grep", "glob"}
    )
    assert (state.reviews.count, state.reviews.consecutive_empty, state.lessons.total) == (1, 0, 1)
    assert (state.usage.main.calls, state.usage.subagent.calls) == (2, 1)
    rig.turn("No edits this time", "Fine.")
    assert "`a:1` Off by one." in rig.requests[-1].text and len(reviewed(rig)) == 1


def test_empty_reviews_back_off_keep_the_diffs_and_a_finding_resets(rig):
    rig.script(EMPTY, EMPTY, FINDING, EMPTY, when=REVIEW)
    counts = [edit(rig, name).reviews.count for name in "abcdefgh"]
    assert counts == [1, 1, 2, 2, 2, 2, 3, 4]
    diffs = [
        "".join(name for name in "abcdefgh" if f"+in {name}" in request.last) for request in reviewed(rig)
    ]
    assert diffs == ["a", "bc", "defg", "h"]
    (notice,) = rig.notes("notice")
    assert "review.enabled false" in notice


def test_prose_is_asked_for_once_more_and_a_failed_review_is_not_an_empty_one(rig):
    state = edit(rig, "a", "Looks fine.", "Really fine.")
    assert (state.reviews.count, state.reviews.consecutive_empty, state.status) == (0, 0, "idle")
    assert "unreviewed" in state.warnings[0] and "not the JSON object" in reviewed(rig)[1].last
    assert edit(rig, "b", "Looks fine.", EMPTY).reviews.count == 1 and "+in a" in reviewed(rig)[2].last


def test_a_review_has_its_own_step_limit_and_never_asks(rig, project):
    (project.parent / "elsewhere").touch()
    rig.configure(review={"max_steps": 2})
    outside = Call("read", path="../elsewhere")
    state = edit(rig, "a", outside, outside)
    assert state.warnings[0].endswith("2 steps.") and "nobody is there" in reviewed(rig)[1].last


def test_a_denied_file_is_left_out_of_the_diff(rig):
    rig.configure(review={"enabled": False})
    edit(rig, "secret")
    assert reviewed(rig) == []
    rig.configure(review={"enabled": True}, permissions={"deny": ["read(secret)"]})
    edit(rig, "a", EMPTY)
    assert "+in a" in reviewed(rig)[0].last and "+in secret" not in reviewed(rig)[0].last


def test_the_session_is_free_during_a_review_and_later_edits_get_the_next(rig):
    release = threading.Event()
    rig.script(Say(FINDING, hold=release), EMPTY, when=REVIEW)
    for name in "ab":
        rig.script(Call("write", path=name, content=f"in {name}\n"), "Done.")
    rig.start("one")
    rig.server.wait_for_requests(3)
    assert rig.caught_up().status == "idle"
    rig.send(Prompt("two"))
    rig.wait(lambda state: len(state.turn_durations_ms) == 2)
    release.set()
    assert rig.settle().reviews.count == 2
    assert "+in b" in reviewed(rig)[1].last and "+in a" not in reviewed(rig)[1].last
