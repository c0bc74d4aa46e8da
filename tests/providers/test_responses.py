"""Encrypted reasoning and continuation chains."""

import pytest
from msgspec.structs import replace

from tests.providers.helpers import HELLO, ask, endpoint, failure, request, said, sent
from tests.support.model_server import Call, Fail, Raw, RawCall, Say
from tests.support.model_streams import sse
from zsx.core.events import AssistantMessage
from zsx.core.values import Reasoning, Text, ToolCall

THINKING = Say("Looking.", Call("read"), Call("read"), reasoning="hm")
COMPLETED = {"type": "response.completed", "response": {}}


@pytest.fixture
def protocol():
    return "openai-responses"


@pytest.fixture
def chained(server, protocol):
    return endpoint(server, protocol, chain=True)


async def converse(target, steps, history=("hello",)):
    """Each request has a client of its own, as when each prompt starts a worker."""
    history = list(history)
    for _ in range(steps):
        history += [*said(target, await ask(target, request(*history))), "go on"]
    return history


def chaining(server):
    return ["previous_response_id" in received.body for received in server.requests]


def item_event(stage, **item):
    return {"type": f"response.output_item.{stage}", "item": item}


async def test_reasoning_goes_back_whole_and_in_order_and_nothing_is_stored(server, target):
    server.script(THINKING)
    body = await sent(server, target, request(*await converse(target, 1)))
    assert [item["id"][:2] for item in body["input"] if "id" in item] == ["rs", "ms", "fc", "fc"]
    assert (body["store"], server.stored, chaining(server)) == (False, {}, [False, False])


async def test_history_without_its_reasoning_names_no_item(server, target):
    server.script(THINKING)
    prompt, reply, *rest = await converse(target, 1)
    stripped = replace(reply, parts=(Reasoning("hm"), *reply.parts[1:]))
    assert not any(
        "id" in item for item in (await sent(server, target, request(prompt, stripped, *rest)))["input"]
    )


async def test_reasoning_whose_following_call_was_cut_off_is_left_out(server, target):
    server.script(Say(reasoning="hm"))
    (thought,) = (await ask(target)).parts
    reply = AssistantMessage((Text("So", {"phase": "commentary"}), thought), target.name, "length")
    _, message, _ = (await sent(server, target, request("hello", reply, "go on")))["input"]
    assert message == {"type": "message", "role": "assistant", "content": "So", "phase": "commentary"}


async def test_the_same_model_can_change_protocol(server, target):
    server.default = THINKING
    history = await converse(endpoint(server, "openai-chat"), 1)
    history = await converse(target, 1, history)
    body = await sent(server, endpoint(server, "openai-chat"), request(*history))
    assert "fc_" not in str(body) and not server.rejections


async def test_a_chain_sends_only_what_is_new(server, chained):
    server.default = THINKING
    await converse(chained, 3)
    last = server.requests[-1]
    assert [item.get("type", "prompt") for item in last.body["input"]] == [
        *["function_call_output"] * 2,
        "prompt",
    ]
    assert (len(last.messages), last.system, last.tools) == (9, "Be brief.", ["read"])
    assert chaining(server) == [False, True, True]


@pytest.mark.parametrize("change", [{"model": "local/other"}, {"response_id": None}])
async def test_a_chain_needs_the_last_reply(server, chained, change):
    server.default = "Hello."
    *history, reply, prompt = await converse(chained, 2)
    await converse(chained, 2, [*history, replace(reply, **change), prompt])
    assert chaining(server) == [False, True, False, True]


async def test_a_reply_that_was_cut_off_starts_no_chain(server, chained):
    server.script(Say("So", RawCall("write", '{"a'), stop="length"), "Done.")
    await converse(chained, 2)
    assert chaining(server) == [False, False]


async def test_an_expired_id_costs_one_request_and_the_chain_starts_again(server, chained):
    server.default = THINKING
    history = await converse(chained, 1)
    for _ in range(2):
        server.stored.clear()
        history = await converse(chained, 2, history)
    assert chaining(server) == [False, False, True, False, True]
    assert len(server.rejections) == 2 and all("not found" in words for words in server.rejections)


@pytest.mark.parametrize(
    "refusal",
    [
        Fail(400, "Unsupported parameter"),
        Fail(500, "This server does not support 'previous_response_id'."),
        Raw(
            sse(
                {
                    "type": "error",
                    "code": "previous_response_not_found",
                    "message": "Previous response not found",
                }
            )
        ),
    ],
)
async def test_a_server_that_takes_no_ids_is_offered_two(server, chained, refusal):
    server.default = lambda received: refusal if "previous_response_id" in received.body else THINKING
    await converse(chained, 8)
    assert (sum(chaining(server)), len(server.requests), server.requests[-1].body["store"]) == (2, 10, False)


async def test_an_overflow_is_not_taken_for_a_refused_id(server, chained):
    server.window, server.default = 100, "word" * 100
    error = await failure(converse(chained, 2))
    assert (error.kind, server.overflows) == ("context_overflow", 1)


@pytest.mark.parametrize(
    ("complaint", "gone"),
    [
        ("Your organization must be verified to generate reasoning summaries.", "summary"),
        ("Encrypted content is not supported with this model.", "include"),
    ],
)
async def test_a_refused_option_is_given_up(server, protocol, complaint, gone):
    body = await sent(server, endpoint(server, protocol, model="gpt-5", effort="low"), HELLO, complaint)
    assert gone in str(server.requests[0].body) and gone not in str(body)
    assert body["reasoning"]["effort"] == "low"


async def test_items_without_an_index_or_a_steady_id(server, target):
    def delta(id, text):
        return {"type": "response.function_call_arguments.delta", "item_id": id, "delta": text}

    calls = [{"type": "function_call", "call_id": id, "name": "read"} for id in "ab"]
    events = [
        item_event("added", **calls[0]),
        delta("fc_a", "{"),
        item_event("added", **calls[1]),
        delta("fc_b", "{"),
    ]
    events += [item_event("done", **call, arguments=f'{{"n": {n}}}') for n, call in enumerate(calls)]
    server.script(Raw(sse(*events, COMPLETED)))
    assert (await ask(target)).parts == (ToolCall("a", "read", {"n": 0}), ToolCall("b", "read", {"n": 1}))


async def test_what_only_the_final_response_holds_is_kept(server, target):
    thought = {"type": "reasoning", "id": "rs_1", "summary": []}
    sealed, message = (
        thought | {"encrypted_content": "x"},
        {"type": "message", "content": [{"refusal": "No."}]},
    )
    server.script(
        Raw(sse(item_event("done", **thought), COMPLETED | {"response": {"output": [sealed, message]}}))
    )
    reply = await ask(target)
    assert (reply.parts, reply.stop_reason) == ((Reasoning("", sealed), Text("No.")), "refusal")


@pytest.mark.parametrize(
    ("code", "kind", "retryable"),
    [
        ("server_error", "stream_error", True),
        ("rate_limit_exceeded", "rate_limit", True),
        ("invalid_prompt", "stream_error", False),
        ("context_length_exceeded", "context_overflow", False),
        ("image_too_large", "bad_image", False),
    ],
)
async def test_a_failed_response_says_why(server, target, code, kind, retryable):
    server.script(
        Raw(sse({"type": "response.failed", "response": {"error": {"code": code, "message": "Alas"}}}))
    )
    error = await failure(ask(target))
    assert (error.kind, error.retryable) == (kind, retryable) and "Alas" in error.message


@pytest.mark.parametrize(
    ("model", "chain", "leads"),
    [("gpt-6.2-sol", False, True), ("gpt-6.2-sol", True, False), ("gpt-6.1-sol", False, False)],
)
async def test_the_system_prompt_goes_where_it_is_cached(server, protocol, model, chain, leads):
    body = await sent(server, endpoint(server, protocol, "openai", model, chain=chain))
    assert (body["input"][0]["role"] == "developer", "instructions" not in body) == (leads, leads)
    assert server.requests[-1].system == HELLO.system
