"""A spoilt line from a client, a relay, an agent or a server costs that line alone."""

import itertools
import json
import os
import threading

import msgspec
import pytest

from tests.acp.helpers import turn
from tests.fuzz.mutating import as_json, fuzzed, pieces, spoilt_lines, spoilt_records
from tests.mcp.helpers import GIF, call, toy
from tests.sessions.test_workers import HELLO, BareClient, held_turn
from tests.support.acp_agent import ScriptedAgent, say, update
from tests.support.model_server import Say
from tests.transfer.conftest import export
from zsx.core import commands as cmd
from zsx.core import events as ev
from zsx.core.masking import Masker
from zsx.sessions import json_lines
from zsx.sessions.machines import wire as relay_wire
from zsx.sessions.machines.relay import Relay
from zsx.sessions.workers import wire

NUMBERS = itertools.count(1000)
# None of them starts a program or ends the turn.
COMMANDS = [
    cmd.SetMode("plan"),
    cmd.SetEffort("low"),
    cmd.Unqueue("q"),
    cmd.Answer("r", "reply", "Yes"),
    cmd.MarkFindings(("f",), "dismissed"),
    cmd.KillJob("j1"),
    cmd.StopSubagent("s"),
    cmd.Prompt("Later", id="q"),
]


@pytest.fixture
def client(rig):
    release = held_turn(rig)
    yield BareClient(rig, HELLO)
    rig.sessions.shut_down([rig.session])
    release.set()


@fuzzed(40)
def test_a_worker_answers_after_any_lines(rig, client, random):
    commands = msgspec.to_builtins(random.sample(COMMANDS, 3))
    messages = [HELLO, {"type": "on_screen", "is_read": True}]
    messages += [{"type": "send", "id": 1, "command": command} for command in commands]
    for piece in pieces(random, b"\n".join([*spoilt_lines(random, messages), b""])):
        client.connection.sendall(piece)
    client.say(
        HELLO, {"type": "send", "id": (id := next(NUMBERS)), "command": {"type": "set_mode", "mode": "ask"}}
    )
    while client.hear("taken")["id"] != id:
        pass
    assert rig.sessions.runtime(rig.session).in_turn


@pytest.fixture
def relay(rig):
    rig.turn("go", "Done.")
    (source, to_relay), (from_relay, sink) = os.pipe(), os.pipe()
    thread = threading.Thread(target=Relay(rig.folders, source, sink).serve)
    thread.start()
    with os.fdopen(from_relay, "rb") as answers:
        with os.fdopen(to_relay, "wb") as calls:
            yield calls, answers
        thread.join()
    os.close(source)
    os.close(sink)


@fuzzed(20)
def test_a_relay_answers_after_any_lines_and_its_own_are_read_or_skipped(rig, relay, random):
    calls, answers = relay
    asked = {
        "runtime": [rig.session, 5],
        "read": [rig.session, 0, 9, 9],
        "messages_before": [rig.session, 9, 9],
    }
    messages = [{"type": "call", "id": 1, "name": name, "arguments": given} for name, given in asked.items()]
    last = relay_wire.Call(next(NUMBERS), "find", [rig.session])
    lines = spoilt_lines(random, [*messages, {"type": "follow", "shown": rig.session}])
    calls.write(b"\n".join([*lines, json_lines.line(last)]))
    calls.flush()
    for line in answers:
        message = relay_wire.from_relay(line)
        assert message
        for spoilt in spoilt_lines(random, [json.loads(line)]) if len(line) < 1 << 14 else []:
            assert isinstance(relay_wire.from_relay(spoilt), relay_wire.FromRelay | None)
            assert isinstance(wire.from_worker(spoilt), wire.FromWorker | None)
        if getattr(message, "id", None) == last.id:
            break
    assert json.loads(bytes(message.value)) == rig.session


@pytest.fixture
def agent(rig):
    return ScriptedAgent(rig)


UPDATES = [
    say("Hm", "agent_thought_chunk"),
    update("tool_call", toolCallId="a", kind="execute", title="Run", rawInput={"command": "ls", "n": 1}),
    update("tool_call_update", toolCallId="a", status="completed", rawOutput={"exit_code": 0, "output": "x"}),
    update("tool_call", toolCallId="b", kind="edit", status="completed", locations=[{"path": "a"}], content=[
        {"type": "diff", "path": "a", "oldText": "a", "newText": "b"},
        {"type": "diff", "path": "a", "oldText": "c", "newText": "d"},
        {"type": "content", "content": {"type": "text", "text": "Edited"}},
    ]),
    update("plan", entries=[{"content": "One", "status": "pending"}]),
    update("usage_update", used=5, size=9, cost={"amount": 0.1, "currency": "USD"}),
    update("available_commands_update", availableCommands=[{"name": "a", "input": {"hint": "b"}}]),
    update("config_option_update", configOptions=[
        {"id": "m", "category": "model", "currentValue": "small", "options": [{"value": "small"}]}
    ]),
    update("session_info_update", title="Named"),
]  # fmt: skip


@fuzzed(15)
def test_an_agents_turn_survives_any_updates(rig, agent, random):
    if rig.session is None:
        turn(rig, "hello")
    state = rig.sessions.runtime(rig.session)
    told = [{"sessionId": state.native_id, **each} for each in UPDATES]
    lines = spoilt_lines(
        random, [{"jsonrpc": "2.0", "method": "session/update", "params": it} for it in told]
    )
    steps = [{"stdout": line.decode(errors="replace")} for line in lines]
    agent.script("go", *steps, {"stdout": '{"jsonrpc": "2.0", "method": "ping"}'})
    after = turn(rig, "go")
    assert after.outcome == "success" or "keeps printing what is not ACP" in after.outcome_detail
    for record in rig.sessions.log.read(rig.session, state.seq):
        assert "cannot be read" not in getattr(record.event, "message", "")
        assert Masker().data(msgspec.to_builtins(record.event))


RESULT = {
    "content": [
        {"type": "text", "text": '{"a": 1}'},
        {"type": "image", "data": GIF, "mimeType": "image/gif"},
        {"type": "resource_link", "uri": "a://b", "name": "c", "description": "d"},
        {"type": "resource", "resource": {"uri": "a://b", "blob": GIF, "mimeType": "image/gif"}},
    ],
    "structuredContent": {"a": 1},
    "isError": False,
}


@fuzzed(3)
def test_any_result_of_a_servers_is_an_output_or_an_error(rig, random):
    rig.configure(mcp={"toy": toy(call_timeout=1)})
    results = [as_json(each) for _ in range(4) for each in spoilt_records(random, [RESULT])]
    for number, result in enumerate(results):
        (rig.project / f"result{number}").write_text(result)
    rig.start()
    calls = [call("reply", file=f"result{number}") for number in range(len(results))]
    assert rig.turn("go", Say(*calls), "Done.").outcome == "success"
    assert [output for output in rig.outputs() if "fault in zsx" in output or "failed: " in output] == []
    assert len(rig.events(ev.ToolResult)) == len(results) and export(rig.sessions, rig.session)
