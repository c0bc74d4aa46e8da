"""Keeping inside the window, against a server that enforces it."""

import threading

import pytest

from tests.support.model_server import Call, Fail, Say
from tests.support.pictures import png
from tests.support.rig import MODEL, WAIT_FOR_GO, on_every_protocol
from zsx.core import commands as cmd
from zsx.core import events as ev
from zsx.core.history import CLEARED
from zsx.core.usage import Tokens


def is_summary(received):
    return not received.tools


def narrow(rig, window, *, told=True):
    """The model reads the file that a prompt names, and then answers."""
    rig.server.window = window
    rig.configure(models={MODEL: {"context_window": window} if told else {}})

    def model(received):
        if is_summary(received):
            return "Files were read."
        text = received.last
        return (
            Say(Call("read", path=text.split()[1]), reasoning="Hm.") if text.startswith("read ") else "Seen."
        )

    rig.server.default = model


def write(rig, name, lines, line="line {} of the file, long enough to count"):
    (rig.project / name).write_text("".join(f"{line.format(number)}\n" for number in range(lines)))


def chat(rig, turns, words=100):
    rig.server.window = rig.server.window or 10**6  # so that it counts
    for number in range(turns):
        assert rig.turn(f"prompt {number}", f"answer {number} " + "word " * words).outcome == "success"


def compact(rig, *steps, **options):
    rig.script(*steps)
    rig.send(cmd.Compact(**options))
    return rig.settle()


def test_300_turns_finish_in_a_window_of_16000_tokens(rig):
    narrow(rig, 16_000)
    models = rig.add_providers(api_key_env="")
    rig.configure(models={model: {"context_window": 16_000} for model in models})
    for size in range(10):
        write(rig, f"f{size}", 3 + size**3)  # the largest alone is half of the window
    rig.start()
    for turn in range(300):
        if turn % 25 == 0:
            rig.send(cmd.SetModel(models[turn // 25 % 4]))
        rig.send(cmd.Prompt(f"read f{turn * 7 % 10} for turn {turn} " + "please " * (turn % 90)))
        rig.wait(lambda state, turn=turn: len(state.turn_durations_ms) > turn)
    assert rig.outcomes() == ["success"] * 300 and rig.server.overflows == 0
    assert rig.settle().context.compactions > 10 and len(rig.events(ev.UserMessage)) == 300


@on_every_protocol
def test_compaction_keeps_the_instructions_the_prompt_the_tail_and_the_live_state(rig):
    narrow(rig, 8000)
    (rig.project / "AGENTS.md").write_text("Indent with tabs.")
    plan = Call("plan", items=[{"text": "port the parser", "status": "in_progress"}])
    job = Call("bash", command=WAIT_FOR_GO, background=True)
    rig.script(Say("", Call("write", path="made.py", content="x"), plan, job), "Ancient words.")
    rig.start("first prompt")
    rig.wait(lambda state: state.outcome)
    rig.script(
        *(Say(f"step {n} " + "word " * 400, Call("glob", pattern=f"{n}*")) for n in range(14)),
        "Done.",
        when=lambda r: r.tools,
    )
    rig.send(cmd.Prompt("the long task"))
    state = rig.wait(lambda state: len(state.turn_durations_ms) == 2 and state)
    asked = next(filter(is_summary, rig.requests))
    before, after = (rig.requests[rig.requests.index(asked) + step] for step in (-1, 1))
    assert (
        state.outcome == "success" and "Ancient words." in asked.text and "Ancient words." not in after.text
    )
    assert "Indent with tabs." in after.system and after.messages[0] == ("user", "the long task")
    assert all(
        said in after.text for said in ("Files were read.", "made.py", "port the parser", "until [ -e go ]")
    )
    assert before.size < 0.85 * 8000 and after.size < 0.6 * 8000 and after.messages[-1][0] == "tool"
    assert abs(rig.events(ev.Compacted)[0].tokens - after.size) < 200
    assert state.usage.main.input == sum(tokens.input for tokens in rig.server.ledger)
    assert "Ancient words." in [reply.text for reply in rig.events(ev.AssistantMessage)]


def test_old_results_are_trimmed_and_then_cleared_in_steps_that_keep_the_cache(rig):
    narrow(rig, 30_000)
    write(rig, "big", 170)
    for turn in range(22):
        rig.turn(f"read big {turn}")
    results = [text for role, text in rig.requests[-1].messages if role == "tool"]
    whole = rig.outputs()[0]
    trimmed = next(text for text in results if text not in (whole, CLEARED))
    assert results[0] == CLEARED and results[-3:] == [whole] * 3 and set(rig.outputs()) == {whole}
    assert trimmed.startswith(whole[:1500]) and trimmed.endswith(whole[-1500:]) and len(trimmed) < 3100
    assert CLEARED not in results[-10:] and not rig.events(ev.Compacted)
    pairs = list(zip(rig.requests, rig.requests[1:], strict=False))
    breaks = [old for old, new in pairs if new.messages[: len(old.messages)] != old.messages]
    assert 2 <= len(breaks) == len(rig.events(ev.Pruned)) <= 6 and breaks[0].size > 14_500


@pytest.mark.prevents("endless compaction")
def test_a_provider_that_always_reports_a_full_window_gets_two_attempts(rig):
    full = Tokens(49_500, 10)
    rig.server.default = lambda r: (
        "Gist." if is_summary(r) else Say(Call("glob", pattern=str(len(rig.requests))), tokens=full)
    )
    state = rig.turn("go")
    assert (state.outcome, sum(map(is_summary, rig.requests))) == ("failed", 2)
    assert "cannot make enough room" in state.outcome_detail
    rig.server.default = "Fine."
    assert rig.turn("again").outcome == "success"


@pytest.mark.prevents("oversized summary request")
@on_every_protocol
@pytest.mark.parametrize("told", [True, False])
def test_a_history_far_over_the_window_is_summarised_in_requests_that_fit(rig, told):
    chat(rig, 6, words=6000)
    narrow(rig, 6000, told=told)
    assert rig.turn("go on").outcome == "success"
    assert "Files were read." in rig.requests[-1].text and "answer 5" in rig.requests[-2].text
    assert bool(rig.server.overflows) != told and rig.events(ev.Compacted)[0].cause == (
        "full" if told else "overflow"
    )


@pytest.mark.prevents("oversized summary request")
@pytest.mark.parametrize("failure", [" ", Say(stop="refusal"), Fail(400, "no")])
def test_two_failed_summaries_stop_the_turn_and_change_nothing(rig, failure):
    chat(rig, 3, words=1500)
    sent = rig.requests[-1].messages
    rig.configure(models={MODEL: {"context_window": 8000}})
    state = rig.turn("more", failure, failure)
    assert (state.outcome, state.context.compactions, len(rig.requests)) == ("failed", 0, 5)
    assert "as it was" in state.outcome_detail and "--no-model" in state.outcome_detail
    rig.configure(models={MODEL: {"context_window": 80_000}})
    assert rig.turn("again", "Yes.").outcome == "success" and rig.requests[-1].messages[: len(sent)] == sent


def test_one_failed_summary_is_tried_again(rig):
    chat(rig, 3)
    assert compact(rig, "", "The gist.").context.compactions == 1


def test_there_is_a_way_on_that_needs_no_model(rig):
    chat(rig, 3, words=1500)
    assert compact(rig, without_model=True).context.compactions == 1 and len(rig.requests) == 3
    rig.turn("next", "Yes.")
    assert "prompt 0" in rig.requests[-1].text and len(rig.requests[-1].text) < 3000


@pytest.mark.parametrize("told", [True, False])
@pytest.mark.parametrize("line", ["a plain line of text, number {}", "日本語の行はバイト数が多い {}"])
def test_a_result_that_alone_overflows_is_cut(rig, told, line):
    narrow(rig, 6000, told=told)
    write(rig, "huge", 1500, line)
    assert rig.turn("read huge").outcome == "success"
    assert "the middle was cut" in rig.requests[-1].text and "cut to save" not in rig.outputs()[0]


@pytest.mark.parametrize("told", [True, False])
def test_a_prompt_that_cannot_fit_fails_its_own_turn_only(rig, told):
    narrow(rig, 6000, told=told)
    state = rig.turn("word " * 100_000)
    assert state.outcome == "failed" and "shorter" in state.outcome_detail and not rig.requests
    assert rig.turn("a short one").outcome == "success" and rig.requests[-1].last == "a short one"


def test_a_subagent_compacts_too_and_its_session_pays(rig):
    narrow(rig, 8000)
    steps = (Say("word " * 600, Call("glob", pattern=f"{n}*")) for n in range(12))
    rig.script(*steps, "Report.", when=lambda r: r.tools and r.first_prompt == "child")
    rig.script(Call("task", prompt="child"), when=lambda r: r.first_prompt == "go")
    state = rig.turn("go")
    (child,) = state.subagents
    assert rig.outputs() == ["Report."] and rig.events(ev.Compacted, child) and not state.context.compactions
    assert state.usage.total.input == sum(tokens.input for tokens in rig.server.ledger)


def test_compaction_on_demand_takes_a_focus_and_is_no_turn(rig):
    chat(rig, 3)
    state = compact(rig, "The gist.", focus="the flaky test")
    assert "the flaky test" in rig.requests[-1].last
    assert (state.context.compactions, state.prompts, len(state.turn_durations_ms)) == (1, 3, 3)
    rig.turn("next", "Yes.")
    assert "The gist." in rig.requests[-1].text and "answer 0" not in rig.requests[-1].text


def test_compaction_asked_for_in_a_turn_comes_before_its_next_step(rig):
    chat(rig, 2)
    rig.script(Call("bash", command=WAIT_FOR_GO), "The gist.", "Done.")
    rig.send(cmd.Prompt("wait"))
    rig.wait(lambda state: state.pending_tools)
    rig.sessions.send(rig.session, cmd.Compact()).wait()
    (rig.project / "go").touch()
    assert rig.settle().context.compactions == 1 and rig.requests[-1].messages[-1][0] == "tool"


def test_an_interrupted_compaction_changes_nothing(rig):
    chat(rig, 2)
    rig.script(Say("The gi", hold=threading.Event()))
    rig.send(cmd.Compact())
    rig.server.wait_for_requests(3)
    assert rig.wait(lambda state: state.compacting and state).status == "working"
    rig.send(cmd.Interrupt())
    assert (rig.settle().outcome, rig.settle().compacting, rig.outcomes()[-1]) == (
        "success",
        False,
        "cancelled",
    )
    rig.turn("next", "Yes.")
    assert "answer 0" in rig.requests[-1].text and "The gi" not in rig.requests[-1].text


def test_the_size_is_the_providers_count_and_an_estimate_of_the_rest(rig):
    rig.configure(limits={"max_steps": 1})
    write(rig, "f", 100)
    (rig.project / "a.png").write_bytes(png())
    state = rig.turn(
        "go", Say("", Call("read", path="f"), Call("read", path="a.png"), tokens=Tokens(7000, 40))
    )
    assert state.context.tokens == 7040 + sum(-(-len(text.encode()) // 4) for text in rig.outputs()) + 765


@pytest.mark.prevents("false image")
@on_every_protocol
def test_an_image_that_the_provider_refuses_leaves_the_history(rig):
    (rig.project / "a.png").write_bytes(png())
    rig.turn("see @a.png", "A picture.")
    state = rig.turn("and now?", Fail(400, "Could not process image"), "Without it.")
    assert state.outcome == "success" and "refused an image" in state.warnings[0]
    assert [len(request.images) for request in rig.requests] == [
        1,
        1,
        0,
    ] and "a.png is left out" in rig.requests[-1].text
    assert rig.requests[0].images == [("image/png", png())]


@pytest.mark.prevents("reasoning sent to the wrong model")
@pytest.mark.parametrize("protocol", ["anthropic"])
def test_a_signature_that_the_provider_refuses_leaves_the_history(rig):
    rig.turn("think", Say("Yes.", reasoning="Hm."))
    refusal = Fail(400, "messages.1.content.0: Invalid `signature` in `thinking` block")
    rig.server.default = lambda received: (
        refusal if "signature" in str(received.body["messages"]) else "Fine."
    )
    assert rig.turn("more").outcome == "success" and len(rig.requests) == 3


@pytest.mark.parametrize("protocol", ["openai-responses"])
def test_a_chain_ends_at_a_compaction_a_model_switch_and_a_fork(rig):
    own, other = "openai-responses/scripted", "openai-responses/other"
    rig.add_providers(chain=True)
    rig.server.default = "Yes. " * 50
    rig.start()

    def chains(*commands):
        rig.send(*commands)
        rig.settle()
        rig.turn("go"), rig.turn("go on")
        return ["previous_response_id" in request.body for request in rig.requests[-2:]]

    assert chains(cmd.SetModel(own)) == chains(cmd.Compact()) == [False, True]
    assert chains(cmd.SetModel(other), cmd.SetModel(own)) == [False, True] and chains() == [True, True]
    rig.sessions.log.fork(rig.session, rig.settle().seq, "fork")
    rig.session = "fork"
    assert chains() == [False, True]
