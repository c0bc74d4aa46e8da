import threading
import time

import pytest

from tests.support.model_server import Call, Fail, Say
from tests.support.rig import on_every_protocol, until
from zsx.agent import asker
from zsx.core import events as ev
from zsx.core.commands import Interrupt, Prompt, SetModel, Steer, StopSubagent
from zsx.sessions import views
from zsx.store.log import now_ms

DAY = 90_000
REVIEW = "Review this change"


def limited(seconds=DAY):
    return Fail(429, "Slow down", {"retry-after": seconds})


def tasks(*prompts, **arguments):
    return Say(*(Call("task", prompt=prompt, **arguments) for prompt in prompts))


def seconds_left(limit):
    return pytest.approx((limit.resets_at - now_ms()) / 1000, abs=60)


def waiting(rig, *steps):
    rig.script(*steps)
    rig.start("go")
    return rig.wait(lambda state: state.limit and state)


@pytest.fixture(autouse=True)
def quick_to_notice(monkeypatch):
    monkeypatch.setattr(asker, "_LOOK_EVERY_S", 0.01)


@pytest.fixture
def every_wait_is_long(monkeypatch):
    monkeypatch.setattr(asker, "_LONGEST_RETRY_S", 0)


@pytest.mark.prevents("hidden rate limit")
@on_every_protocol
def test_a_limit_shows_with_its_reset_and_interrupt_cancels_the_wait(rig):
    state = waiting(rig, limited())
    assert (state.status, state.limit.continues, seconds_left(state.limit)) == ("limited", True, DAY)
    shown = views.summary(state)["limit"]
    assert shown == {"reason": state.limit.reason, "resets_at": shown["resets_at"], "continues": True}
    assert "Slow down" in shown["reason"] and shown["resets_at"] >= views.timestamp(state.limit.resets_at)
    rig.send(Interrupt())
    state = rig.settle()
    assert (state.status, state.outcome, len(rig.requests)) == ("idle", "cancelled", 1)
    assert views.summary(state)["limit"] is None


def test_the_turn_goes_on_at_the_reset_and_not_before(rig, every_wait_is_long):
    rig.configure(limits={"retries": 0, "max_steps": 1})
    state = rig.turn("go", limited(0.3), "Done.")
    (limit,) = rig.events(ev.LimitReached)
    _, again = rig.sessions.log.read(rig.session, only=[ev.StepStarted])
    assert again.at >= limit.resets_at and len(rig.requests) == 2
    assert (state.status, rig.outcomes(), state.limit) == ("idle", ["success"], None)


def test_time_in_which_the_computer_slept_counts(rig, monkeypatch):
    waiting(rig, limited(), "Done.")
    monkeypatch.setattr(asker, "now_ms", lambda: now_ms() + DAY * 1000)
    assert rig.settle().outcome == "success"


@pytest.mark.prevents("hidden rate limit")
def test_a_limit_that_keeps_coming_back_ends_the_turn(rig, every_wait_is_long):
    state = rig.turn("go", *[limited(0.01)] * 3, limited())
    assert (state.status, state.outcome, state.limit.continues) == ("limited", "failed", False)
    assert "waited for it 3 times" in state.outcome_detail and len(rig.requests) == 4


@pytest.mark.prevents("hidden rate limit")
@pytest.mark.parametrize("seconds", [9 * 24 * 3600, "1e300"])
def test_a_far_reset_is_shown_and_not_waited_for(rig, seconds):
    state = rig.turn("go", limited(seconds))
    assert state.status == "limited" and "too far off" in state.outcome_detail
    assert views.summary(state)["limit"]["resets_at"] > views.timestamp(now_ms() + 8 * 24 * 3600 * 1000)


def test_without_waiting_the_session_is_limited_until_its_next_turn(rig):
    rig.configure(limits={"auto_continue": False})
    state = rig.turn("go", limited())
    assert (state.status, state.outcome, seconds_left(state.limit)) == ("limited", "failed", DAY)
    assert [each["limit"]["continues"] for each in rig.json("ls")] == [False]
    state = rig.turn("again", Fail(401))
    assert (state.status, state.limit) == ("failed", None)


def test_a_limit_that_nothing_waits_for_lapses(rig, monkeypatch):
    rig.configure(limits={"auto_continue": False})
    state = rig.turn("go", limited())
    later = time.time() + DAY + 1
    monkeypatch.setattr(time, "time", lambda: later)
    assert (state.status, state.limit) == ("failed", None)


def test_a_short_wait_is_only_a_retry_until_the_retries_run_out(rig):
    rig.configure(limits={"retries": 1})
    rig.script(limited(600))
    rig.start("go")
    state = rig.wait(lambda state: state.status == "limited" and state)
    assert state.limit is None and views.summary(state)["limit"]["continues"]
    rig.send(Interrupt())
    rig.settle()
    state = rig.turn("again", limited(0), limited(600))
    assert (state.status, state.limit.continues, seconds_left(state.limit)) == ("limited", False, 600)


def test_no_credit_is_a_failure(rig):
    state = rig.turn("go", Fail(402))
    assert (state.status, state.limit) == ("failed", None)


@pytest.mark.parametrize("before", [[], [tasks("red")]], ids=["main", "subagent"])
def test_another_model_goes_on_at_once(rig, before):
    waiting(rig, *before, limited(), "Done.", "Done.")
    rig.send(SetModel("local/other"))
    assert rig.settle().outcome == "success"
    assert rig.requests[len(before) + 1].body["model"] == "other"


def test_a_new_prompt_is_queued_and_steering_tries_again(rig):
    waiting(rig, limited(), "Done.")
    rig.send(Prompt("and this"))
    assert rig.wait(lambda state: state.queue and state).status == "limited" and len(rig.requests) == 1
    rig.send(Steer())
    assert rig.settle().outcome == "success" and "and this" in rig.requests[-1].last


@pytest.mark.prevents("hidden rate limit")
def test_the_session_shows_the_latest_of_its_subagents_resets(rig):
    rig.script(limited(), when="red")
    rig.script(limited(7200), when="green")
    rig.script(limited(600), when="blue")
    rig.script(tasks("red", "green", "blue"))
    rig.start("go")
    state = rig.wait(lambda state: len(state.limits) == 3 and state)
    assert (state.status, seconds_left(state.limit)) == ("limited", DAY)
    assert any('"red"' in warning and "wait until" in warning for warning in state.warnings)
    for left in (7200, 600):
        rig.send(StopSubagent(stopped := state.limit.subagent))
        state = rig.wait(lambda state, id=stopped: not state.subagents[id].active and state)
        assert (state.status, seconds_left(state.held_by)) == ("limited", left)
    assert state.limit is None
    rig.send(Interrupt())
    assert (rig.settle().status, len(rig.requests)) == ("idle", 4)


def test_the_session_is_working_again_once_its_subagent_is(rig, every_wait_is_long):
    release = threading.Event()
    rig.script(limited(0.05), Say("Report", hold=release), when="red")
    rig.script(tasks("red"), "Done.")
    rig.start("go")
    rig.server.wait_for_requests(3)
    assert rig.caught_up().status == "working" and rig.events(ev.LimitReached)
    release.set()
    assert rig.settle().outcome == "success"


@pytest.mark.prevents("hidden rate limit")
def test_a_subagent_that_does_not_wait_flags_its_session_until_the_model_answers(rig):
    rig.configure(limits={"auto_continue": False})
    release = threading.Event()
    rig.script(limited(), when="red")
    waiting(rig, tasks("red"), Say("Done.", hold=release))
    assert "wait until" in until(rig.outputs)[0]
    release.set()
    state = rig.settle()
    assert state.status == "idle" and "wait until" in state.warnings[0]


def test_a_limited_review_holds_nothing_up(rig):
    rig.configure(review={"enabled": True})
    rig.script(limited(0.01), limited(), when=REVIEW)
    state = rig.turn("Write a", Call("write", path="a", content="x\n"), "Done.", mode="edit")
    assert (state.status, rig.events(ev.LimitReached)) == ("idle", [])
    assert "unreviewed" in state.warnings[-1] and "wait until" in state.warnings[-1]
