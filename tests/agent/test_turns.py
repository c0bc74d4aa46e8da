import threading
from itertools import pairwise

import pytest

from tests.support.model_server import Call, Fail, RawCall, Say
from tests.support.rig import MODEL, WAIT_FOR_GO, on_every_protocol
from zsx.core import events as ev
from zsx.core.commands import Interrupt, Prompt, SetModel
from zsx.core.repair import NO_RESULT
from zsx.core.usage import Tokens
from zsx.core.values import ToolCall
from zsx.store.checkpoints import load_runtime

AT_ONCE = {"retry-after": 0}
LOOK = Call("glob", pattern="*")


@on_every_protocol
def test_a_tool_call_goes_all_the_way_round(rig, project):
    (project / "a.txt").write_text("one\n")
    calls = Call("edit", path="a.txt", old="one", new="two"), Call("bash", command="cat a.txt")
    state = rig.turn("Change it", Say("On it.", *calls), Call("bash", command="true"), "Done.")
    assert [role for role, _ in rig.requests[1].messages] == ["user", "assistant", "tool", "tool"]
    assert rig.requests[1].last.strip() == "two"
    assert (state.outcome, state.status, state.title) == ("success", "idle", "Change it")
    assert (state.tool_calls, list(state.modified_files), state.pending_tools) == (3, ["a.txt"], [])
    assert state == load_runtime(rig.sessions.log, state.id)


def test_plans_and_decisions_are_recorded(rig):
    plan = Call("plan", items=[{"text": "Look", "status": "done"}])
    state = rig.turn("go", Say(plan, Call("decide", summary="Use SQLite", rationale="One file")), "Done.")
    assert [(item.text, item.status) for item in state.plan] == [("Look", "done")]
    assert rig.events(ev.Decision) == [ev.Decision("Use SQLite", "One file")]


def without_cache_marks(value):
    if isinstance(value, dict):
        return {key: without_cache_marks(item) for key, item in value.items() if key != "cache_control"}
    return list(map(without_cache_marks, value)) if isinstance(value, list) else value


@on_every_protocol
def test_each_request_is_a_prefix_of_the_next(rig):
    rig.turn("one", Say(LOOK, reasoning="hm"), Call("remember", text="A fact.", kind="project"), "Done.")
    rig.turn("two", LOOK, "Done again.")
    bodies = [without_cache_marks(request.body) for request in rig.requests]
    assert len(bodies) == 5
    for earlier, later in pairwise(bodies):
        (history,) = {"messages", "input", "contents"} & set(later)
        assert earlier == later | {history: later[history][: len(earlier[history])]}


@pytest.mark.prevents("reasoning sent to the wrong model")
@pytest.mark.parametrize("protocol", ["anthropic"])
@pytest.mark.parametrize("change", ["nothing", "model", "instructions"])
def test_signed_reasoning_is_replayed_only_to_the_same_model_and_prompt(rig, project, change):
    rig.configure(limits={"max_steps": 2})
    rig.turn("one", Say(LOOK, reasoning=" ponder\n"), LOOK)
    assert "ponder" in str(rig.requests[1].body)
    if change == "model":
        rig.send(SetModel("local/claude-sonnet-4-5"))
    elif change == "instructions":
        (project / "AGENTS.md").write_text("New rules.")
    assert rig.turn("two", "Done.").outcome == "success"
    assert ("ponder" in str(rig.requests[2].body)) == (change == "nothing")
    assert rig.events(ev.AssistantMessage)[0].reasoning.strip() == "ponder"


@pytest.mark.prevents("blank content")
@on_every_protocol
def test_three_empty_replies_are_no_action_and_the_session_goes_on(rig):
    assert rig.turn("go", "", " \n", Say(reasoning="only thought")).outcome == "no_action"
    silent = Say(" \n", Call("bash", command="true"))
    assert rig.turn("again", "", silent, "", "", "Done.").outcome == "success"


@pytest.mark.prevents("false image")
@on_every_protocol
def test_text_that_is_named_like_an_image_costs_one_call(rig, project):
    (project / "a.png").write_text("Not found")
    assert rig.turn("go", Call("read", path="a.png"), "It is no image.").outcome == "success"
    (result,) = rig.events(ev.ToolResult)
    assert result.is_error and "holds no PNG" in result.output
    assert rig.turn("go on", "Done.").outcome == "success"
    assert not any(request.images for request in rig.requests)


@pytest.mark.prevents("call without a result", "split tool round")
def test_a_call_that_the_log_left_unanswered_has_a_result_in_the_request(rig):
    rig.turn("one", "Done.")
    orphan = ev.ToolResult("nobodys", "read", "stray")
    rig.sessions.log.append(rig.session, [ev.AssistantMessage((ToolCall("lost", "read", {}),)), orphan])
    assert rig.turn("two", "Done.").outcome == "success"
    assert [text for role, text in rig.requests[1].messages if role == "tool"] == [NO_RESULT]


@pytest.mark.prevents("truncated call")
@on_every_protocol
def test_cut_off_calls_write_nothing_and_stop_after_three_tries(rig, project, protocol):
    cut = Say(RawCall("write", '{"path": "a.txt", "content": "abc'), stop="length")
    state = rig.turn("go", cut, cut, cut)
    assert (state.outcome, list(project.iterdir())) == ("failed", [])
    # Gemini sends a call whole or not at all.
    assert ("cut off" if protocol == "gemini" else "cut off inside a call to write") in rig.requests[2].last
    assert "max_output_tokens" in state.outcome_detail
    assert rig.turn("again", Say("Half", stop="length"), "and the rest.").outcome == "success"


@on_every_protocol
def test_bad_calls_get_errors_and_three_malformed_in_a_row_stop_the_turn(rig):
    broken = RawCall("bash", '["ls"]')
    wrong = Say(Call("nonesuch"), Call("read", file="a"), Call("task", prompt=" \n"))
    assert rig.turn("go", broken, wrong, broken, broken, broken).outcome == "failed"
    malformed, unknown, misnamed, blank, *_ = rig.outputs()
    assert "not a JSON object" in malformed and 'no tool "nonesuch"' in unknown
    assert "Bad arguments for read" in misnamed and "is blank" in blank


@on_every_protocol
@pytest.mark.parametrize(
    "value", ["[" * 900 + "]" * 900, "9" * 5000, "NaN", '"\\ud83d"'], ids=lambda v: v[:3]
)
def test_outlandish_arguments_do_not_spoil_the_session(rig, value):
    assert rig.turn("go", RawCall("read", f'{{"path": {value}}}'), "Done.").outcome == "success"
    assert rig.events(ev.ToolResult)[0].is_error and not rig.sessions.runtime(rig.session).warnings


@pytest.mark.prevents("invalid Unicode")
@on_every_protocol
def test_lone_surrogates_reach_the_log_and_the_model_as_valid_text(rig):
    rig.turn("half \ud83d", Say("also \ud83d", Call("bash", command=r"printf 'a\377'")), "Done.")
    assert [text.strip() for _, text in rig.requests[1].messages] == ["half \ufffd", "also \ufffd", "a\ufffd"]


def test_the_calls_of_a_refused_reply_do_not_run(rig, project):
    state = rig.turn("go", Say(Call("write", path="a", content="x"), stop="refusal"))
    assert (state.outcome, list(project.iterdir())) == ("failed", []) and "refused" in state.outcome_detail
    assert rig.turn("Something else, then", "Done.").outcome == "success"


def test_the_step_limit_names_its_number_and_a_prompt_starts_the_count_again(rig):
    rig.configure(limits={"max_steps": 2})
    state = rig.turn("go", LOOK, LOOK)
    assert (state.outcome, len(rig.requests)) == ("step_limit", 2) and "2 steps" in state.outcome_detail
    assert rig.turn("go on", LOOK, "Done.").outcome == "success"


def test_the_budget_covers_subagents_and_starts_again_with_a_prompt(rig):
    rig.configure(limits={"max_cost": 5}, models={MODEL: {"input_price": 3, "output_price": 15}})
    three_dollars = Tokens(1_000_000)
    rig.script(Say(LOOK, tokens=three_dollars), when="child")
    state = rig.turn("go", Say(Call("task", prompt="child"), tokens=three_dollars))
    assert (state.outcome, len(rig.requests)) == ("budget_limit", 2)
    assert "$5, after $6.00" in state.outcome_detail
    assert rig.turn("go on", Say(LOOK, tokens=three_dollars), "Done.").outcome == "success"


def test_a_budget_without_prices_warns(rig):
    rig.configure(limits={"max_cost": 5}, models={MODEL: {}})
    state = rig.turn("go", "Done.")
    assert "budget may not hold" in state.warnings[0] and state.usage.main.cost_usd is None


@on_every_protocol
def test_usage_and_cost_equal_the_servers_ledger(rig):
    prices = {"input_price": 3, "output_price": 15, "cache_read_price": 0.3, "cache_write_price": 3.75}
    rig.configure(models={MODEL: prices | {"context_window": 9000}})
    rig.script(Say("Deep.", tokens=Tokens(7, 3, 0, 11)), when="inner")
    rig.script(Say(Call("task", prompt="inner"), tokens=Tokens(50, 9)), "Report.", when="outer")
    delegate = Say(Call("task", prompt="outer"), tokens=Tokens(1001, 13, 0, 500))
    state = rig.turn("go", delegate, Say("Done.", tokens=Tokens(17, 5, 1501, 20)))
    first, *children, last = rig.server.ledger
    for spend, billed in ((state.usage.main, [first, last]), (state.usage.subagent, children)):
        sums = [sum(getattr(tokens, name) for tokens in billed) for name in Tokens.__struct_fields__[:4]]
        assert [spend.input, spend.output, spend.cache_read, spend.cache_write] == sums
        ticks = [30_000, 150_000, 3_000, 37_500]
        assert spend.cost_ticks == sum(count * price for count, price in zip(sums, ticks, strict=True))
    assert (state.usage.by_model[MODEL], state.usage.incomplete) == (state.usage.total, False)
    assert (state.context.tokens, state.context.window) == (1543, 9000)


@pytest.mark.prevents("silent stream")
@on_every_protocol
@pytest.mark.parametrize("ending", ["close", "ping"])
def test_a_dropped_or_stalled_stream_is_retried_without_doubling_its_text(rig, ending, monkeypatch):
    monkeypatch.setattr("zsx.agent.asker._LONGEST_BACKOFF_S", 0)
    rig.configure(limits={"stall_timeout": 0.5, "retries": 20})
    rig.script(Say("Hal", ending=ending), *["Whole."] * 20)
    state = rig.turn("go")
    assert [reply.text for reply in rig.events(ev.AssistantMessage)] == ["Whole."]
    assert (state.outcome, state.steps, state.usage.incomplete) == ("success", 1, True)
    assert rig.events(ev.RetryScheduled)[0].attempt == 2


@pytest.mark.prevents("silent stream")
def test_a_stream_of_nothing_but_pings_can_be_interrupted(rig):
    keeps_the_worker = Call("bash", command="sleep 300", background=True)  # its leaving would hang up too
    rig.script(keeps_the_worker, Say("Hal", ending="ping"))
    rig.start("go")
    rig.streamed("Hal")
    rig.send(Interrupt())
    rig.server.wait_for_hangups(1)
    assert (rig.wait(lambda state: state.outcome), len(rig.requests)) == ("cancelled", 2)


def test_retries_end_and_the_last_partial_text_is_kept(rig):
    rig.configure(limits={"retries": 1})
    state = rig.turn("go", Fail(503, headers=AT_ONCE), Say("Hal", ending="close"))
    assert state.status == "failed" and "Tried 2 times" in state.outcome_detail
    assert [reply.text for reply in rig.events(ev.AssistantMessage)] == ["Hal"]


@pytest.mark.prevents("silent stream")
def test_the_wait_for_a_retry_shows_and_can_be_interrupted(rig):
    rig.script(Fail(429, "Slow down", {"retry-after": 600}))
    rig.start("go")
    retry = rig.wait(lambda state: state.status == "limited" and state.retry).scheduled
    assert (retry.attempt, retry.attempts, retry.delay_ms) == (2, 6, 600_000) and "Slow down" in retry.reason
    rig.send(Interrupt())
    assert (rig.settle().status, rig.outcomes(), len(rig.requests)) == ("idle", ["cancelled"], 1)


@pytest.mark.parametrize(
    ("failure", "said"),
    [
        (Fail(503, headers={"retry-after": 90000}), "asks to wait until"),
        (Fail(401), "refused access"),
        (Fail(400, "prompt is too long"), "cannot make enough room"),
    ],
)
def test_what_a_retry_cannot_mend_fails_at_once(rig, failure, said):
    assert said in rig.turn("go", failure).outcome_detail and len(rig.requests) == 1
    assert rig.turn("again", "Done.").status == "idle"


def test_three_sessions_work_at_once_and_keep_apart(rig):
    release, sessions = threading.Event(), {}
    for name in ("red", "green", "blue"):
        rig.script(Say(f"I am {name}", hold=release), when=name)
        sessions[name] = rig.start()
        rig.send(Prompt(name))
        rig.streamed(f"I am {name}")
    release.set()
    for name, rig.session in sessions.items():
        assert rig.settle().messages[-1].event.text == f"I am {name}"


def test_a_worker_that_stays_takes_a_new_stall_timeout_with_the_next_prompt(rig):
    rig.script(Call("bash", command=WAIT_FOR_GO, background=True), "Started.", Say("Hm", ending="ping"))
    rig.start("Start a job")
    rig.wait(lambda state: state.outcome)
    rig.configure(limits={"stall_timeout": 0.2, "retries": 0})
    rig.send(Prompt("Stall"))
    assert "limits.stall_timeout" in rig.wait(
        lambda state: state.outcome == "failed" and state.outcome_detail
    )
