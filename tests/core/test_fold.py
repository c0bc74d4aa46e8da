from typing import get_args

import msgspec
import pytest
from hypothesis import given, settings

from tests.support.strategies import values_of
from zsx.core import events as ev
from zsx.core.commands import Command
from zsx.core.figures import short_cost, short_count
from zsx.core.fold import RULES, fold
from zsx.core.runtime import LATEST_MESSAGES
from zsx.core.usage import TICKS_PER_DOLLAR, Tokens
from zsx.core.values import LessonCounts, Request, Text, ToolCall

HOUR = 3_600_000


def folded(*events):
    return fold("s", (ev.Record("s", seq, seq * HOUR, event) for seq, event in enumerate(events, 1)))


def test_every_event_is_in_the_union_and_has_a_rule():
    declared = {*ev.Stored.__subclasses__(), *ev.Transient.__subclasses__()}
    assert declared == set(get_args(ev.TurnEvent)) == set(RULES)


@pytest.mark.parametrize("union", [ev.TurnEvent, Command], ids=["events", "commands"])
def test_each_type_survives_json(union):
    for kind in get_args(union):

        @settings(max_examples=5)
        @given(values_of(kind))
        def check(value):
            assert msgspec.json.decode(msgspec.json.encode(value), type=union) == value

        check()


def test_calls_are_pending_with_their_execution_until_they_have_results():
    calls = (
        ToolCall("1", "read", {}),
        ToolCall("2", "bash", {"background": True}),
        ToolCall("3", "ask", {}),
        ToolCall("4", "edit", {}),
    )
    asked = [ev.AssistantMessage(calls), ev.RequestOpened(Request("r", "approval", "4", "edit", "a.py"))]
    executions = [tool.execution for tool in folded(*asked).pending_tools]
    assert executions == ["inline", "async", "deferred", "deferred"]

    result = ev.ToolResult("4", "edit", "done", path="a.py", diff="+x")
    state = folded(*asked, ev.RequestClosed("r", "allow"), result, ev.SubagentEdited("c", "a.py", "+y"))
    assert [tool.call.id for tool in state.pending_tools] == ["1", "2", "3"]
    assert (state.messages[-1].event, state.edit_count, list(state.modified_files)) == (result, 2, ["a.py"])


def test_the_counters_of_the_status_bar():
    lessons = LessonCounts(total=1, project=1, active=1, human=1)
    state = folded(
        ev.SessionStarted("/p", "a/b"),
        ev.JobStarted("j1", "make", 7, "/out"),
        ev.JobStarted("j2", "serve", 8, "/out"),
        ev.JobEnded("j1", 2),
        ev.SubagentUpdated("c1", "one", "running"),
        ev.SubagentUpdated("c2", "two", "queued"),
        ev.ReviewEnded(3),
        ev.ReviewEnded(4, failed=True),
        ev.LessonsCounted(lessons),
        ev.Compacted("so far"),
    )
    jobs = [(job.id, job.command, job.started_at, job.running) for job in state.jobs.values()]
    assert jobs == [("j1", "make", 2 * HOUR, False), ("j2", "serve", 3 * HOUR, True)]
    assert (state.cwd, state.started_at, state.subagent_queue, state.lessons) == ("/p", HOUR, 1, lessons)
    assert (state.reviews.count, state.reviews.consecutive_empty, state.context.compactions) == (1, 1, 1)


def test_a_converged_hive_is_remembered_across_turns():
    turn = [ev.TurnStarted(), ev.SystemNote("hive_mind_converged", "Agreed."), ev.TurnEnded("success")]
    assert not folded(turn[0]).hive_mind_converged
    assert folded(*turn, ev.TurnStarted()).hive_mind_converged


def test_tokens_show_until_their_message_is_logged():
    streaming = [ev.StepStarted(1), ev.StreamToken("hm", reasoning=True), ev.StreamToken("Hi")]
    reply = folded(*streaming).live.reply
    assert (reply.reasoning, reply.text) == (["hm"], ["Hi"])
    assert folded(*streaming, ev.AssistantMessage((Text("Hi"),))).live.reply is None


def test_only_the_latest_messages_and_warnings_are_held():
    state = folded(*(ev.SystemNote("error", str(number)) for number in range(200)))
    assert (state.message_count, len(state.messages)) == (200, LATEST_MESSAGES)
    assert state.warnings == [str(number) for number in range(190, 200)]


def test_unknown_cost_is_never_zero_and_incomplete_never_clears():
    priced, unpriced = ev.UsageRecorded("a", Tokens(9), TICKS_PER_DOLLAR), ev.UsageRecorded("b", Tokens(1))
    usage = folded(ev.UsageRecorded("a", Tokens(), incomplete=True), priced).usage
    assert (usage.incomplete, usage.main.cost_usd, short_cost(usage.main, True)) == (True, 1, "$1.00+")
    usage = folded(priced, unpriced).usage
    assert (usage.main.cost_usd, short_cost(usage.by_model["b"])) == (None, "$?")
    assert usage.since(2 * HOUR).input == 1


def test_short_counts_round_at_their_borders():
    counts = [999, 1000, 9949, 9950, 999_499, 999_500]
    assert list(map(short_count, counts)) == ["999", "1.0k", "9.9k", "10k", "999k", "1.0M"]
