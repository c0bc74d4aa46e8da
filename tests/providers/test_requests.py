"""What is sent is what servers accept, whatever the history."""

import asyncio
import itertools
import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from tests.providers.helpers import (
    GIF,
    HELLO,
    PNG,
    READ,
    ask,
    endpoint,
    failure,
    history_in,
    request,
    said,
    sent,
    unmarked,
)
from tests.providers.sdk_types import BODY_TYPES, mismatches
from tests.support.model_checks import signature
from tests.support.model_server import Call, Fail, Raw, RawCall, Say
from tests.support.model_streams import chat_chunk, sse
from zsx.config.endpoints import BUILT_IN, Endpoint, Provider
from zsx.core.events import AssistantMessage, ToolResult, UserMessage
from zsx.core.model import ModelRequest
from zsx.core.repair import repaired
from zsx.core.values import EFFORTS, Reasoning, Text, ToolCall
from zsx.providers.hosts import vendor

ADAPTIVE = {"type": "adaptive", "display": "summarized"}
BUDGET = {"type": "enabled", "budget_tokens": 16_000}
FOREIGN_TURN = [
    "hello",
    AssistantMessage(
        (
            Reasoning("theirs", {"type": "thinking", "thinking": "theirs", "signature": "theirs"}),
            Reasoning("theirs", {"reasoning_content": "theirs"}),
            Reasoning("theirs", {"type": "reasoning", "id": "rs_theirs", "encrypted_content": "theirs"}),
            Text("Looking.", {"thoughtSignature": "theirs", "phase": "theirs"}),
            ToolCall("functions.read:0", "read", {}, opaque={"extra_content": {"google": "theirs"}}),
        ),
        "other/model",
    ),
    ToolResult("functions.read:0", "read", "no such file", is_error=True),
]


async def replayed(server, target, step, to=None):
    """The assistant's message in the request that follows `step`."""
    server.script(step)
    body = await sent(server, to or target, request("hello", *said(target, await ask(target)), "go on"))
    return next(message for message in body["messages"] if message["role"] == "assistant")


_ids = st.sampled_from(["0", "1", "functions.read:0", "toolu_1", "é\ud83d", "x" * 90])
_words = st.sampled_from(["", " \n", "words", "half \ud83d", "a\u2028b", "\udcff"])
_calls = st.builds(
    ToolCall,
    _ids,
    st.sampled_from(["read", "", "a b.c"]),
    st.dictionaries(_words, _words),
    st.none() | st.just("{"),
)
_parts = st.lists(
    st.builds(Text, _words) | st.builds(Reasoning, _words, st.none()) | _calls,
    max_size=4,
    unique_by=lambda part: part.id if isinstance(part, ToolCall) else object(),
)
_images = st.sampled_from([(), (), (PNG,), (GIF, PNG), (replace(PNG, data=b""),)])
_histories = st.lists(
    st.builds(UserMessage, _words, images=_images)
    | st.builds(
        AssistantMessage, _parts.map(tuple), st.sampled_from(["other/model", "local/claude-haiku-4-5"])
    )
    | st.builds(ToolResult, _ids, st.just("read"), _words, st.booleans(), images=_images),
    max_size=10,
).map(lambda items: repaired([UserMessage("hello"), *items]))


@pytest.mark.prevents("blank content")
@given(history=_histories, system=_words, tools=st.sampled_from([(), (READ,)]))
def test_any_history_is_accepted_and_fits_the_sdks_types(server, protocol, history, system, tools):
    target = endpoint(server, protocol, model="claude-haiku-4-5")
    body = asyncio.run(sent(server, target, ModelRequest(system, history, tools)))
    assert mismatches(body, BODY_TYPES[protocol]) == []
    assert server.requests[-1].messages[-1][0] != "assistant" or server.requests[-1].images
    roles = [message["role"] for message in body.get("messages", [])]
    assert all(role != following or role == "tool" for role, following in itertools.pairwise(roles))
    ids = [call["id"] for message in history_in(body) for call in message.get("tool_calls", [])]
    assert len(ids) == len(set(ids))
    # Caches hold only if a longer history starts the same way.
    longer = [*history, AssistantMessage((ToolCall("0", "read", {}),)), ToolResult("0", "read", "ok")]
    later = asyncio.run(sent(server, target, ModelRequest(system, longer, tools)))
    assert unmarked(history_in(later)[: len(history_in(body))]) == unmarked(history_in(body))


@pytest.mark.parametrize(
    ("protocol", "name", "model"),
    [
        ("anthropic", "anthropic", "claude-sonnet-5"),
        ("anthropic", "anthropic", "claude-haiku-4-5"),
        ("openai-chat", "openai", "gpt-5.6"),
        ("openai-responses", "openai", "gpt-5.6"),
        ("gemini", "gemini", "gemini-2.5-pro"),
        ("gemini", "gemini", "gemini-4-neon"),
    ],
)
async def test_a_request_with_every_option_fits_the_sdks_types(server, protocol, name, model):
    target = endpoint(server, protocol, name, model, max_output_tokens=4000)
    server.script(
        Say("Looking.", Call("read", path="a"), reasoning="" if protocol == "openai-chat" else "hm")
    )
    reply, result = said(target, await ask(target))
    history = request(
        *FOREIGN_TURN, "again", reply, replace(result, images=(PNG,)), UserMessage("more", images=(PNG,))
    ).messages
    for effort in EFFORTS:
        body = await sent(
            server, target, ModelRequest("Be brief.", history, [READ], "a long key " * 20, effort)
        )
        assert mismatches(body, BODY_TYPES[protocol]) == []
    assert re.search(r'(?i)max\w*tokens": 4000', json.dumps(body))
    assert name != "openai" or len(body["prompt_cache_key"]) <= 64


@pytest.mark.parametrize("model", ["claude-haiku-4-5", "scripted"])
@pytest.mark.parametrize("window", [2000, 16_000])
async def test_the_output_limit_leaves_room_for_the_prompt(server, protocol, model, window):
    target = endpoint(
        server, protocol, model=model, context_window=window, max_output_tokens=32_000, effort="max"
    )
    for share in (0.01, 0.5, 0.85):
        body = await sent(server, target, request("word" * int(window * share)))
        limit = int(re.search(r'(?i)max\w*tokens": (\d+)', json.dumps(body))[1])
        assert window // 10 <= limit <= window - server.requests[-1].size


async def test_the_images_of_prompts_and_results_arrive_in_order(server, target):
    server.script(Say(Call("read"), Call("read")))
    reply, first, second = said(target, await ask(target))
    results = replace(first, images=(PNG,)), replace(second, images=(GIF, replace(PNG, data=b"")))
    await sent(server, target, request(UserMessage("", images=(GIF,)), reply, *results, "and?"))
    received = server.requests[-1]
    assert received.images == [(image.media_type, image.data) for image in (GIF, PNG, GIF)]
    assert received.messages == [("assistant", ""), ("tool", "done"), ("tool", "done"), ("user", "and?")]


async def test_a_refused_image_is_named_as_the_cause(server, target):
    error = await failure(ask(target, request(UserMessage("look", images=(replace(PNG, data=b"text"),)))))
    assert (error.kind, error.retryable) == ("bad_image", False)


def test_the_type_check_can_fail():
    body = {
        "stream": True,
        "extra": 1,
        "messages": [{"role": "user", "content": "a", "junk": 1}],
        "max_tokens": "9",
    }
    assert set(mismatches(body, BODY_TYPES["anthropic"])) == {
        "body.model is missing",
        "body.extra is unknown",
        "body.messages[].junk is unknown",
        "body.max_tokens is wrong",
    }
    assert mismatches({"contents": [{"parts": [{"txt": "a"}]}]}, BODY_TYPES["gemini"])
    assert mismatches({"stream": True, "input": [{"type": "reasoning"}]}, BODY_TYPES["openai-responses"])


@pytest.mark.prevents("reasoning sent to the wrong model")
async def test_nothing_opaque_goes_to_another_model(server, target):
    body = json.dumps(await sent(server, target, request(*FOREIGN_TURN)))
    assert "theirs" not in body and "functions.read" not in body


async def test_a_chat_model_gets_its_own_ids_back(server):
    message = await replayed(
        server, endpoint(server, "openai-chat"), RawCall("read", "{", "functions.read:0")
    )
    assert message["tool_calls"] == [
        {"id": "functions.read:0", "type": "function", "function": {"name": "read", "arguments": "{}"}}
    ]


@pytest.mark.prevents("reasoning sent to the wrong model")
async def test_thinking_goes_back_unchanged_and_in_order(server):
    blocks = [
        {"type": "redacted_thinking", "data": "sealed"},
        {"type": "text", "text": "First."},
        {"type": "thinking", "thinking": "", "signature": signature("claude-opus-5", "")},
        {"type": "tool_use", "id": "a", "name": "read", "input": {"path": "a"}},
    ]
    unsigned = {"type": "thinking", "thinking": "local models do not sign", "signature": ""}
    starts = (
        {"type": "content_block_start", "index": index, "content_block": block}
        for index, block in enumerate([unsigned, *blocks, blocks[0]])
    )
    step = Raw(sse(*starts, {"type": "message_stop"}))
    message = await replayed(server, endpoint(server, "anthropic", model="claude-opus-5"), step)
    assert message["content"] == blocks


@pytest.mark.parametrize(
    ("model", "settings", "thinking", "max_tokens"),
    [
        ("claude-sonnet-5", {}, ADAPTIVE, 64_000),
        ("claude-opus-4-6", {}, ADAPTIVE, 64_000),
        ("claude-sonnet-5", {"effort": "off"}, {"type": "disabled"}, 64_000),
        ("claude-haiku-4-5-20251001", {}, BUDGET, 32_000),
        ("claude-opus-4-20250514", {}, BUDGET, 32_000),
        ("claude-3-7-sonnet-latest", {"max_output_tokens": 3000}, BUDGET | {"budget_tokens": 1500}, 3000),
        ("claude-haiku-4-5", {"max_output_tokens": 1000}, None, 1000),
        ("claude-haiku-4-5", {"effort": "off"}, None, 32_000),
        ("claude-3-5-haiku-latest", {}, None, 8192),
        ("smol.gguf", {}, None, 8192),
        ("smol.gguf", {"reasoning": True}, BUDGET | {"budget_tokens": 4096}, 8192),
    ],
)
async def test_each_model_thinks_in_its_own_way(server, model, settings, thinking, max_tokens):
    body = await sent(server, endpoint(server, "anthropic", model=model, **settings))
    assert (body.get("thinking"), body["max_tokens"]) == (thinking, max_tokens)


async def test_budgeted_thinking_waits_for_the_next_turn_after_a_switch(server):
    target = endpoint(server, "anthropic", model="claude-haiku-4-5")
    assert "thinking" not in await sent(server, target, request(*FOREIGN_TURN, "and this"))
    history = [*FOREIGN_TURN, AssistantMessage((Text("Done."),), target.name), "next"]
    server.script(Say("", Call("read"), reasoning="hm"), Call("read"))
    for _ in range(2):
        history += said(target, await ask(target, request(*history)))
    assert (await sent(server, target, request(*history)))["thinking"] == BUDGET


@pytest.mark.parametrize("protocol", ["anthropic", "openai-responses", "gemini"])
async def test_a_refused_signature_is_named_as_the_cause(server, target):
    server.script(Say(Call("read"), reasoning="hm"))
    other = Endpoint(target.provider, "other")
    error = await failure(ask(other, request("hello", *said(other, await ask(target)))))
    assert (error.kind, error.retryable) == ("bad_signature", False)


async def test_a_refused_anthropic_option_is_given_up(server):
    target = endpoint(server, "anthropic", model="claude-novel-9")
    complaints = "adaptive thinking is not supported", "max_tokens: 64000 > 16000, which is the maximum"
    body = await sent(server, target, HELLO, *complaints)
    assert ("thinking" in body, body["max_tokens"]) == (False, 16_000)


@pytest.mark.parametrize(
    ("complaint", "field", "value"),
    [
        ("Extra inputs are not permitted: stream_options", "stream_options", None),
        ("'max_tokens' is not supported. Use 'max_completion_tokens'", "max_completion_tokens", 500),
        ("To use function tools, set reasoning_effort to 'none'.", "reasoning_effort", "none"),
    ],
)
async def test_a_refused_chat_option_is_changed(server, complaint, field, value):
    body = await sent(server, endpoint(server, "openai-chat", max_output_tokens=500), HELLO, complaint)
    assert server.requests[0].body.get(field) != value == body.get(field)


async def test_a_server_can_demand_or_refuse_reasoning_content(server):
    target, question = endpoint(server, "openai-chat"), request(*FOREIGN_TURN)
    demand = "The `reasoning_content` in the thinking mode must be passed back to the API."
    assert (await sent(server, target, question, demand))["messages"][2]["reasoning_content"] == ""
    body = await sent(server, target, question, demand, "property 'reasoning_content' is unsupported")
    assert "reasoning_content" not in body["messages"][2]


async def test_backing_down_comes_to_an_end(server, protocol):
    server.default = Fail(400, "thinking effort summary include stream_options max_completion_tokens schema")
    error = await failure(ask(endpoint(server, protocol, max_output_tokens=9000, effort="max")))
    assert not error.retryable and 1 < len(server.requests) < 8


async def test_deepseek_gets_reasoning_content_on_every_reply(server):
    target = endpoint(server, "openai-chat", "deepseek")
    assert (await replayed(server, target, Say("", Call("read"), reasoning="hm")))[
        "reasoning_content"
    ] == "hm"
    assert (await sent(server, target, request(*FOREIGN_TURN)))["messages"][2]["reasoning_content"] == ""


@pytest.mark.parametrize(("name", "back"), [("ollama", "Hm."), ("local", None)])
async def test_ollama_gets_its_reasoning_back(server, name, back):
    target = endpoint(server, "openai-chat", name)
    server.script(Raw(sse(chat_chunk(reasoning="Hm."), chat_chunk("stop", content="Yes."))))
    history = request("hello", *said(target, await ask(target)), "go on")
    assert (await sent(server, target, history))["messages"][2].get("reasoning") == back


async def test_anthropic_is_asked_not_to_hold_back_a_long_argument(server):
    async def is_eager(name, *complaints):
        body = await sent(server, endpoint(server, "anthropic", name), HELLO, *complaints)
        return body["tools"][0].get("eager_input_streaming", False)

    assert await is_eager("anthropic") and not await is_eager("local")
    assert not await is_eager(
        "anthropic", "tools.0.custom.eager_input_streaming: Extra inputs are not permitted"
    )


async def test_openrouter_gets_its_reasoning_details_back_whole(server):
    def text(**fields):
        return {"type": "reasoning.text", "format": "anthropic-claude-v1", "index": 0, **fields}

    sealed = {"type": "reasoning.encrypted", "data": "sealed", "index": 0}
    fragments = [
        text(text="a", signature=""),
        text(text="b"),
        text(signature="s"),
        sealed,
        text(text="unsigned"),
    ]
    chunks = [chat_chunk(reasoning=f.get("text"), reasoning_details=[f]) for f in fragments]
    step = Raw(sse(*chunks, chat_chunk("stop", content="So.")))
    message = await replayed(server, endpoint(server, "openai-chat", "openrouter"), step)
    assert message == {
        "role": "assistant",
        "content": "So.",
        "reasoning_details": [text(text="ab", signature="s"), sealed],
    }


async def test_gemini_gets_its_signature_or_the_placeholder(server):
    target = endpoint(server, "openai-chat", "gemini", "gemini-3-pro")
    signed = {"google": {"thought_signature": "signed"}}
    calls = [{"id": id, "function": {"name": "read", "arguments": "{}"}} for id in "ab"]
    step = Raw(sse(chat_chunk("stop", tool_calls=[calls[0] | {"extra_content": signed}, calls[1]])))
    placeholder = {"google": {"thought_signature": "skip_thought_signature_validator"}}
    for to, wanted in ((target, signed), (Endpoint(target.provider, "gemini-3-flash"), placeholder)):
        message = await replayed(server, target, step, to)
        assert [call.get("extra_content") for call in message["tool_calls"]] == [wanted, None]


async def test_mistral_gets_short_ids_and_no_user_directly_after_a_tool(server):
    body = await sent(
        server, endpoint(server, "openai-chat", model="Devstral-2"), request(*FOREIGN_TURN, "also")
    )
    assert [message["role"] for message in body["messages"][3:]] == ["tool", "assistant", "user"]
    assert len(id := body["messages"][3]["tool_call_id"]) == 9 and id.isalnum()


@pytest.mark.parametrize(
    ("name", "extra"),
    [
        ("local", {"reasoning_effort": "none"}),
        ("openrouter", {"reasoning": {"effort": "none"}}),
        ("deepseek", {"thinking": {"type": "disabled"}}),
    ],
)
async def test_chat_servers_get_only_the_options_that_are_set(server, name, extra):
    plain = await sent(server, endpoint(server, "openai-chat", name))
    assert set(plain) == {"model", "stream", "stream_options", "tools", "messages"}
    body = await sent(server, endpoint(server, "openai-chat", name, effort="off", max_output_tokens=9))
    assert body == plain | extra | {"max_tokens": 9}


async def test_cache_markers_are_on_the_system_prompt_and_the_last_two_tails(server):
    def marked(body):
        holders = [{"content": body.get("system", [])}, *body["messages"]]
        blocks = [b for holder in holders if isinstance(holder["content"], list) for b in holder["content"]]
        return [block.get("text") or block["content"] for block in blocks if "cache_control" in block]

    question = request("first", AssistantMessage((Text("Hi."),)), *FOREIGN_TURN)
    for target, wanted in (
        (endpoint(server, "anthropic"), ["Be brief.", "hello", "no such file"]),
        (
            endpoint(server, "openai-chat", "openrouter", "anthropic/claude-5"),
            ["Be brief.", "hello", "no such file"],
        ),
        (endpoint(server, "openai-chat", "openrouter", "openai/gpt-5"), []),
    ):
        assert marked(await sent(server, target, question)) == wanted


@pytest.mark.parametrize(
    ("model", "marks"), [("qwen/qwen3-coder-plus", 2), ("qwen/qwen3.5-plus-02-15", 0), ("qwen/qwen3-32b", 0)]
)
async def test_openrouter_caches_alibabas_models_only_on_request(server, model, marks):
    body = await sent(server, endpoint(server, "openai-chat", "openrouter", model))
    assert json.dumps(body).count("cache_control") == marks


async def test_the_anthropic_version_is_configurable_and_a_v1_suffix_is_harmless(server):
    provider = Provider("local", "anthropic", server.base_url("anthropic") + "/v1", None, "2026-10-21")
    await sent(server, Endpoint(provider, "scripted"))
    assert server.requests[0].headers["anthropic-version"] == "2026-10-21"


def test_a_built_in_provider_is_known_under_another_name():
    assert vendor(Provider("work", "openai-chat", BUILT_IN["openai"].base_url, "WORK_KEY")) == "openai"
    assert vendor(Provider("mine", "openai-chat", "http://127.0.0.1:8080/v1")) == "mine"
