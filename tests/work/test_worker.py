"""How much work a worker does, counted and never timed."""

import asyncio
import sys
from contextlib import closing

import pytest
from msgspec.structs import replace

from tests.providers.helpers import PNG, history_in
from tests.support.model_server import PROTOCOLS, Call, Raw, Say
from tests.support.model_streams import chat_chunk, sse
from tests.support.rig import MODEL, rig
from zsx.agent.agent import Agent
from zsx.config.endpoints import Endpoint, Provider
from zsx.config.settings import ModelSettings
from zsx.core import events as ev
from zsx.core.history import History
from zsx.core.model import ModelRequest
from zsx.core.repair import Repairer, repaired
from zsx.core.stretches import settled
from zsx.core.values import Reasoning, Text, ToolCall
from zsx.providers import wire_json
from zsx.providers.connect import ADAPTERS
from zsx.store.checkpoints import RUNTIMES, load_runtime
from zsx.store.journal import Journal
from zsx.store.log import Log

__all__ = ["rig"]
PRUNING = ev.Pruned(3, 10, 100, 20)
THOUGHT = {"type": "thinking", "thinking": "Hm.", "signature": "s", "reasoning_content": "Hm."}


@pytest.fixture
def protocol():
    return "openai-chat"


def turn(number, model=MODEL):
    call = ToolCall(f"c{number % 7}", "read", {"path": f"{number}.py"})  # ids come round again
    return [
        ev.UserMessage(f"Look at {number}."),
        ev.AssistantMessage((Reasoning("Hm.", THOUGHT), call), model),
        ev.ToolResult(call.id, "read", "line\n" * 50, images=(PNG,) * (number % 5 == 0)),
        ev.AssistantMessage((Text("It answers."),), model),
    ]


class Conversation:
    def __init__(self, protocol):
        self.switch(protocol)
        self.history, self.repairer, self.stretches = History(), Repairer(), []

    def switch(self, protocol, vendor="local", model="claude-haiku-4-5"):
        provider = Provider(vendor, protocol, "http://localhost", None)
        settings = ModelSettings(context_window=20_000, max_output_tokens=8000)
        self.adapter = ADAPTERS[protocol](Endpoint(provider, model, settings))

    def add(self, *events):
        for event in events:
            self.history.apply(event)

    def request(self, effort=None):
        messages = self.history.messages(self.repairer.repaired)
        self.stretches = settled(messages, self.stretches)
        return ModelRequest("Be brief.", messages, effort=effort, settled=self.stretches)

    def encoded(self, request):
        return wire_json.encode(self.adapter.body(request))


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_what_is_kept_between_steps_changes_no_byte_of_a_request(protocol):
    talk = Conversation(protocol)
    upsets = {
        20: PRUNING,
        27: ev.Stripped("images"),
        30: ev.AssistantMessage((ToolCall("late", "read", {}),)),
        42: ev.ToolResult("late", "read", "It came after all."),
        45: ev.Compacted("Files were read.", 90),
    }
    for number in range(50):
        talk.add(
            *turn(number, talk.adapter.endpoint.name)[: 3 + number % 2], *filter(None, [upsets.get(number)])
        )
        if number == 25:
            talk.adapter.refused |= {"reasoning_content", "images in results"}
        request = talk.request("off" if number == 15 else None)
        afresh = replace(request, messages=repaired(talk.history.items), settled=())
        assert talk.encoded(request) == talk.encoded(afresh)
    assert len(request.settled) > 1


@pytest.mark.parametrize(
    ("model", "complaint"),
    [
        (("openai-chat", "openrouter", "anthropic/claude-sonnet-5"), "unknown field reasoning_content"),
        (("openai-chat", "local", "kimi"), "reasoning_content is missing"),
        (("anthropic", "anthropic", "claude-sonnet-5"), "thinking is not supported"),
        (("gemini", "gemini", "gemini-3-flash"), "multimodal function responses are not supported"),
    ],
)
def test_nor_does_it_after_a_switch_or_a_refusal(model, complaint):
    talk = Conversation("openai-responses")
    for number in range(30):
        if number == 12:
            talk.switch(*model)
        talk.add(*turn(number, talk.adapter.endpoint.name)[: 3 + number % 2])
        request = talk.request()
        if number == 24:
            before = talk.adapter.body(request)
            after = talk.adapter.after_refusal(request, before, complaint)
            assert history_in(wire_json.plain(after)) != history_in(wire_json.plain(before))
        encoded = talk.encoded(request)
        assert encoded == talk.encoded(replace(request, settled=()))
    assert len(request.settled) > 1 and encoded.count(b"cache_control") == 3 * ("claude" in model[2])


def test_the_agent_keeps_the_start_of_its_request_from_step_to_step(rig, monkeypatch):
    made, make = [], Agent.model_request
    monkeypatch.setattr(Agent, "model_request", lambda agent: made.append(make(agent)) or made[-1])
    for number in range(4):
        rig.turn(
            f"Look at {number}.", Say(*(Call("read", path=f"{number}-{n}.py") for n in range(20))), "No."
        )
    assert made[-2] is not made[-1] and made[-1].settled[0] is made[-2].settled[0]


def calls_in(work):
    calls = []
    sys.setprofile(lambda frame, event, _: event == "call" and calls.append(event))
    try:
        work()
    finally:
        sys.setprofile(None)
    return len(calls)


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_step_with_pruning_makes_no_call_for_each_old_message(protocol):
    def calls_after(turns):
        talk = Conversation(protocol)

        def step(*numbers):
            talk.add(*(event for number in numbers for event in turn(number)), PRUNING)
            talk.encoded(talk.request())

        step(*range(turns))
        return calls_in(lambda: step(turns))

    assert calls_after(40 + 240) - calls_after(40) < 240 * 2  # which have four messages each


def test_tokens_that_come_together_are_shown_together(rig, monkeypatch):
    shown, show = [], Journal.show
    monkeypatch.setattr(Journal, "show", lambda journal, event: (shown.append(event), show(journal, event)))
    timers, reschedule = [], asyncio.Timeout.reschedule
    monkeypatch.setattr(asyncio.Timeout, "reschedule", lambda *given: (timers.append(1), reschedule(*given)))
    words = [f"w{number} " for number in range(2000)]
    chunks = [chat_chunk(content=word) for word in words]
    rig.turn("Go on.", Raw(sse(*chunks, chat_chunk("stop"))))
    assert "".join(token.text for token in shown) == "".join(words)
    assert len(shown) < 200 and len(timers) < 200


def test_a_short_turn_does_not_save_thousands_of_old_subagents_again(tmp_path, monkeypatch):
    with closing(Log(tmp_path / "zsx.db")) as log:
        journal = Journal(log, "s", lambda _: None)
        journal.record(ev.SessionStarted("/", MODEL))
        journal.record(*(ev.SubagentUpdated(f"s{number}", "look", "done") for number in range(1000)))
        saves, save = [], RUNTIMES.save
        monkeypatch.setattr(RUNTIMES, "save", lambda *given, **more: saves.append(save(*given, **more)))
        for _ in range(60):
            journal.record(ev.TurnStarted(), ev.TurnEnded("success"))
        assert len(saves) == 2
        assert load_runtime(log, "s") == journal.state
