import pytest

from tests.acp.helpers import end_worker, finished, said, start, turn
from tests.support.acp_agent import OPTIONS, ScriptedAgent, call, edit, say, shell, update, wait_for
from tests.support.rig import is_gone, until
from zsx.core import commands as cmd
from zsx.core import events as ev
from zsx.core.errors import UsageError
from zsx.core.usage import TICKS_PER_DOLLAR
from zsx.core.values import PlanItem, Terms


@pytest.fixture
def agent(rig):
    return ScriptedAgent(rig)


def chosen(agent):
    return [each["outcome"].get("optionId", "cancelled") for each in agent.heard()]


def test_a_turn_streams_and_logs_all_that_the_agent_reports(rig, agent):
    agent.script(
        "go",
        say("Hm.", "agent_thought_chunk"),
        say("Let me "),
        say("look."),
        wait_for("go"),
        update("plan", entries=[{"content": "Look", "status": "completed"}, {"content": "Mend"}]),
        shell("ls -l", output="```console\na.py\n```"),
        edit(rig.project / "a.py", "one\ntwo\n", "one\n2\n"),
        update("usage_update", used=900, size=2000, cost={"amount": 0.25, "currency": "USD"}),
        update("session_info_update", title="Mending a.py"),
        update("a_kind_of_the_future", content=7),
        say("Done."),
    )
    start(rig)
    rig.send(cmd.Prompt("go"))
    rig.streamed("Let me look.")
    until(lambda: rig.sessions.log.partial_reply(rig.session) == "Let me look.")
    (rig.project / "go").touch()
    state = finished(rig, 1)

    assert said(rig) == ["go", "Let me look.", "Done."]
    first = rig.events(ev.AssistantMessage)[0]
    assert (first.reasoning, first.tool_calls[0].subject, first.tool_calls[0].is_shell) == (
        "Hm.",
        "ls -l",
        True,
    )
    listing, change = rig.events(ev.ToolResult)
    assert listing.output == "a.py\n"
    assert change.diff == "--- a/a.py\n+++ b/a.py\n@@ -1,2 +1,2 @@\n one\n-two\n+2\n"
    assert (state.edit_count, list(state.modified_files), state.status) == (1, ["a.py"], "idle")
    assert state.plan == (PlanItem("Look", "done"), PlanItem("Mend"))
    assert (state.title, state.context.tokens, state.context.window) == ("Mending a.py", 900, 2000)
    spent = state.usage.total
    assert (spent.input, spent.output, spent.cache_read, spent.cost_ticks) == (
        100,
        20,
        50,
        TICKS_PER_DOLLAR / 4,
    )
    assert [(each.id, each.hint) for each in state.driven.commands] == [("review", "what")]
    assert state.native_id == agent.heard("session/prompt")[0]["sessionId"]
    assert agent.heard("initialize")[0]["clientCapabilities"] == {}
    assert agent.process["env"]["ZSX_SESSION"] == rig.session


def test_a_call_is_upserted_and_shows_its_output_as_it_runs(rig, agent):
    running = {"toolCallId": "x", "kind": "execute", "rawInput": {"command": ["make", "a b"]}}
    agent.script(
        "go",
        update("tool_call", toolCallId="x", title="Terminal", rawInput={}),
        update(
            "tool_call_update", status="in_progress", _meta={"terminal_output": {"data": "1\n"}}, **running
        ),
        wait_for("go"),
        update("tool_call_update", toolCallId="x", status="completed", rawOutput={"exit_code": 2}),
        update("tool_call_update", toolCallId="x", status="completed"),
        update("tool_call_update", toolCallId="never announced", status="failed", title="Fetch it"),
        call(kind="edit", content=[edit(name, None, "new\n")["calls"][0]["content"][0] for name in "ab"]),
    )
    start(rig)
    rig.send(cmd.Prompt("go"))
    rig.wait(lambda state: list(state.live.tool_output.values()) == ["1"])
    (rig.project / "go").touch()
    state = finished(rig, 1)
    results = [(each.subject, each.is_error, each.exit_code) for each in rig.events(ev.ToolResult)]
    assert results == [
        ("make 'a b'", True, 2),
        ("Fetch it", True, None),
        ("a", False, None),
        ("b", False, None),
    ]
    assert (state.tool_calls, state.edit_count, state.pending_tools) == (4, 2, [])


def test_requests_show_everything_and_are_answered_by_kind_in_any_order(rig, agent):
    command = "echo " + "long " * 500
    both = shell(command, asks=True)
    both["calls"] += edit("a.py", "1\n", "2\n")["calls"]
    agent.script("go", both, shell("rm x", asks=True, options=[OPTIONS[0], OPTIONS[2]]))
    start(rig)
    rig.send(cmd.Prompt("go"))
    first, second = (each.request for each in rig.wait(lambda state: state.requests[1:] and state.requests))
    assert (first.subject, first.always) == (command, ("Yes, for this session",))
    assert second.subject == "a.py" and "-1\n+2\n" in second.diff
    rig.send(cmd.Answer(second.id, "always"), cmd.Answer(first.id, "allow"))
    third = rig.wait(
        lambda state: [each.request for each in state.requests if each.request.subject == "rm x"]
    )[0]
    assert third.always == ()
    rig.send(cmd.Answer(third.id, "deny"))
    assert finished(rig, 1).outcome == "success"
    assert chosen(agent) == ["ever", "yes", "no"]
    assert rig.outputs()[2:] == ["Denied by the user."]


def test_the_words_of_a_denial_follow_at_once_and_ahead_of_the_queue(rig, agent):
    agent.script("go", shell("rm x", asks=True), wait_for("never"))
    start(rig)
    rig.send(cmd.Prompt("go"), cmd.Prompt("later"))
    rig.send(cmd.Answer(rig.open_request().id, "deny", "Use trash."))
    finished(rig, 2)
    assert (agent.prompts(), chosen(agent)) == (["go", "Use trash.", "later"], ["no"])
    assert rig.outcomes() == ["success", "success"]


def test_with_nobody_there_a_request_is_denied(rig, agent):
    agent.script("go", shell("rm x", asks=True))
    turn(rig, "go", terms=Terms(can_ask=False))
    assert (chosen(agent), rig.events(ev.RequestOpened)) == (["no"], [])
    assert "nobody is there" in rig.outputs()[0]


def test_an_interrupt_answers_the_open_request_and_holds_the_queue(rig, agent):
    agent.script("go", say("So far"), shell("rm x", asks=True), say("never said"))
    start(rig)
    rig.send(cmd.Prompt("go"), cmd.Prompt("queued"))
    rig.open_request()
    rig.send(cmd.Interrupt())
    state, pid = finished(rig, 1), agent.process["pid"]
    assert (state.outcome, state.requests, chosen(agent)) == ("cancelled", [], ["cancelled"])
    assert [prompt.text for prompt in state.queue] == ["queued"]
    rig.send(cmd.Steer())
    finished(rig, 2)
    assert (said(rig), agent.process["pid"]) == (["go", "So far", "queued", "Noted."], pid)


def test_steering_waits_for_the_running_call_and_joins_the_turn(rig, agent):
    started = update("tool_call", toolCallId="x", title="Build", status="in_progress")
    done = update("tool_call_update", toolCallId="x", status="completed")
    agent.script("go", started, wait_for("go"), done, wait_for("never"))
    start(rig)
    rig.send(cmd.Prompt("go"), cmd.Prompt("and this"), cmd.Steer())
    rig.wait(lambda state: state.pending_tools and state.queue and state.queue[0].steering)
    (rig.project / "go").touch()
    finished(rig, 1)
    assert (agent.prompts(), rig.outcomes()) == (["go", "and this"], ["success"])
    assert not rig.events(ev.ToolResult)[0].is_error


def test_what_comes_between_turns_is_logged_and_may_ask(rig, agent):
    agent.script("go", {"later": [wait_for("go"), shell("ls", asks=True), say("The job is done.")]})
    turn(rig, "go")
    (rig.project / "go").touch()
    rig.send(cmd.Answer(rig.open_request().id, "allow"))
    until(lambda: said(rig) == ["go", "The job is done."])
    assert (rig.caught_up().status, chosen(agent)) == ("idle", ["yes"])


@pytest.mark.prevents("ACP overflow or echo")
@pytest.mark.parametrize("loads", ["early", "late", "resume"])
def test_a_new_worker_loads_the_conversation_and_repeats_nothing(rig, loads):
    agent = ScriptedAgent(rig, loads=loads)
    agent.script("one", say("First."), update("tool_call", toolCallId="x", status="completed"))
    conversation = turn(rig, "one").native_id
    end_worker(rig)
    assert is_gone(agent.process["pid"])
    state = turn(rig, "two")
    assert (said(rig), state.tool_calls, state.warnings) == (["one", "First.", "two", "Noted."], 1, [])
    assert [each["sessionId"] for each in agent.heard("session/prompt")] == [conversation] * 2
    assert agent.prompts() == ["one", "two"]


@pytest.mark.parametrize(("loads", "why"), [(None, "keeps none"), ("fails", "No such session")])
def test_an_agent_that_cannot_load_goes_on_afresh_with_a_warning(rig, loads, why):
    ScriptedAgent(rig, loads=loads)
    earlier = turn(rig, "one").native_id
    end_worker(rig)
    state = turn(rig, "two")
    assert (state.outcome, list(state.driven.left)) == ("success", [earlier])
    assert why in state.warnings[0] and "does not know what was said" in state.warnings[0]


def test_an_idle_agent_is_ended_after_its_time(rig):
    agent = ScriptedAgent(rig, settings={"idle_timeout": 0.05})
    turn(rig, "hi")
    rig.settle()
    assert is_gone(agent.process["pid"])


@pytest.mark.parametrize(
    "command",
    [cmd.Prompt("hi", Terms(max_steps=3)), cmd.Prompt("hi", Terms(max_cost=1.0))],
)
def test_what_cannot_be_honoured_is_refused(rig, agent, command):
    start(rig)
    with pytest.raises(UsageError, match="fake"):
        rig.sessions.send(rig.session, command).wait()
    rig.settle()
    rig.failures.clear()
    assert said(rig) == []
