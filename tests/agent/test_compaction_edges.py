"""Compaction and recovery where they meet limits, budgets, modes, forks and rewinds."""

import pytest

from tests.agent.test_compaction import chat, compact, is_summary, narrow
from tests.support.model_server import Call, Fail, Say
from tests.support.pictures import png
from tests.support.rig import MODEL, WAIT_FOR_GO, on_every_protocol
from zsx.core import commands as cmd
from zsx.core import events as ev
from zsx.core.values import ToolCall
from zsx.sessions.branches.forking import fork
from zsx.sessions.rewinding import apply_rewind, plan_rewind
from zsx.store.histories import load_history

LIMITED = Fail(429, "slow down", {"retry-after": "90000"})


def test_steering_cuts_the_wait_of_a_compaction_short_once(rig):
    chat(rig, 2)
    rig.script(LIMITED, LIMITED)
    rig.send(cmd.Compact())
    rig.wait(lambda state: state.limit)
    rig.send(cmd.Prompt("meanwhile"), cmd.Steer())
    rig.wait(lambda _: len(rig.events(ev.LimitReached)) == 2)
    rig.send(cmd.Interrupt())
    assert not rig.settle().in_turn and len(rig.requests) == 4


def test_what_steers_a_turn_while_its_summary_waits_displaces_nothing(rig):
    chat(rig, 12, words=400)
    narrow(rig, 8000)
    rig.script(LIMITED, when=is_summary)
    rig.send(cmd.Prompt("prompt 12"))
    rig.wait(lambda state: state.limit)
    rig.send(*(cmd.Prompt(f"prompt {number}") for number in (13, 14, 15)), cmd.Steer())
    assert rig.settle().outcome == "success"
    heard = "".join(request.text + "\n" for request in rig.requests[13:])
    assert [number for number in range(16) if f"prompt {number}\n" not in heard] == []


def test_plan_mode_is_told_again_after_a_compaction(rig):
    rig.start(mode="plan")
    chat(rig, 4)
    compact(rig, "The gist.")
    rig.turn("next", "Yes.")
    assert rig.requests[-1].text.count("Plan mode is on") == 1


def test_a_summary_counts_towards_the_budget(rig):
    chat(rig, 3, words=1500)
    rig.configure(
        limits={"max_cost": 0.001},
        models={MODEL: {"context_window": 8000, "input_price": 3, "output_price": 15}},
    )
    assert rig.turn("more", "The gist.").outcome == "budget_limit" and is_summary(rig.requests[-1])


def test_a_summary_that_was_cut_off_is_not_taken(rig):
    chat(rig, 3)
    state = compact(rig, *[Say("Goal: the us", stop="length")] * 2)
    assert not state.context.compactions and "max_output_tokens" in state.warnings[-1]


def test_a_compaction_leaves_the_last_turns_outcome(rig):
    rig.configure(limits={"max_steps": 1})
    rig.turn("go", Call("glob", pattern="*"))
    state = compact(rig, "The gist.")
    assert (state.context.compactions, state.outcome) == (1, "step_limit")


def test_zsx_compact_waits_for_a_worker_that_had_stayed(rig):
    chat(rig, 2)
    rig.sessions.send(rig.session, cmd.RunShell(WAIT_FOR_GO)).wait()
    rig.script("The gist.")
    assert rig.zsx("compact", rig.session)[0].startswith("Compacted")


def test_of_more_images_than_fit_the_first_are_seen_and_the_model_is_told(rig):
    narrow(rig, 12_000)
    for number in range(20):
        (rig.project / f"{number}.png").write_bytes(png(padding=number))
    state = rig.turn("look", Say("", *(Call("read", path=f"{number}.png") for number in range(20))))
    assert 0 < len(rig.requests[-1].images) < 10 and not state.context.compactions
    assert "19.png is left out" in rig.requests[-1].text and "Ask for less" in rig.requests[-1].last


def test_a_fork_goes_on_here_when_its_parents_folder_was_renamed(rig):
    (old := rig.project / "old").mkdir()
    rig.start(cwd=old)
    chat(rig, 1)
    new = old.rename(rig.project / "new")
    assert "zsx fork" in rig.turn("on").outcome_detail
    rig.session = rig.json("fork", rig.session, cwd=new)["id"]
    state = rig.turn("on", "Yes.")
    assert (state.outcome, state.cwd, state.mode) == ("success", str(new), "ask")


def test_a_body_limit_costs_the_images_and_not_the_conversation(rig):
    chat(rig, 3)
    (rig.project / "a.png").write_bytes(png())
    state = rig.turn("see @a.png", Fail(413, "Request Entity Too Large"), "Without it.")
    assert (state.outcome, state.context.compactions, rig.requests[-1].images) == ("success", 0, [])


def test_nothing_is_compacted_for_a_prompt_that_cannot_fit_anyway(rig):
    chat(rig, 3)
    narrow(rig, 8000, told=False)
    state = rig.turn("word " * 16_000)
    assert (state.outcome, state.context.compactions) == ("failed", 0)


@on_every_protocol
def test_two_calls_of_one_reply_may_share_an_id(rig):
    calls = ev.AssistantMessage((ToolCall("a", "read", {}), ToolCall("a", "glob", {})))
    results = ev.ToolResult("a", "read", "one"), ev.ToolResult("a", "glob", "two")
    rig.sessions.log.append(rig.start(), [ev.UserMessage("go"), calls, *results])
    assert rig.turn("on", "Yes.").outcome == "success"


@pytest.mark.parametrize("protocol", ["anthropic"])
def test_a_fork_extends_its_parents_request_and_hears_that_the_jobs_are_not_its_own(rig):
    rig.script(Say(Call("bash", command=WAIT_FOR_GO, background=True), reasoning="Hm."), "Started.")
    rig.start("serve")
    rig.wait(lambda state: state.outcome)
    rig.session = fork(rig.sessions, rig.session)
    rig.turn("and now?", "Yes.")
    before, after = rig.requests[-2:]
    assert after.system == before.system and after.body["messages"][1] == before.body["messages"][1]
    assert "will not report" in after.text


def test_a_worker_that_outlives_a_rewind_counts_its_tools_again(rig):
    rig.start()
    rig.send(cmd.RunShell(WAIT_FOR_GO))
    for turns in (1, 2):
        rig.script("Yes.")
        rig.send(cmd.Prompt("go"))
        state = rig.wait(lambda state, turns=turns: len(state.turn_durations_ms) == turns and state)
        assert "bash" in load_history(rig.sessions.log, state).tools.tokens
        apply_rewind(rig.sessions, plan_rewind(rig.sessions, rig.session, 1))
