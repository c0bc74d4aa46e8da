"""What arrives is read rightly, however it is cut up and whichever server's habits it has."""

import asyncio
import itertools
import json
import re
import threading

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.providers.helpers import HELLO, Heard, ask, endpoint, failure
from tests.support.model_server import Call, Raw, RawCall, Say
from tests.support.model_streams import STREAMS, chat_chunk, sse
from zsx.core.events import AssistantMessage
from zsx.core.model import CutOffCall
from zsx.core.usage import Tokens
from zsx.core.values import Reasoning, Text, ToolCall
from zsx.providers.connect import connect
from zsx.providers.sse import MAX_EVENT_BYTES, EventSplitter

DONE = b"data: [DONE]\n\n"
where_arguments_stream = pytest.mark.parametrize("protocol", ["openai-chat", "anthropic", "openai-responses"])
texts = st.text(st.sampled_from('ab \n\r"\\:é😀\u2028\x85\0') | st.characters(codec="utf-8"), max_size=20)


def events(protocol, say):
    stream = STREAMS[protocol](say, {"model": "scripted", "stream_options": {"include_usage": True}})
    return [*stream.words(), *stream.calls(iter(range(99))), *stream.finish()]


def unescaped(event):
    """The event with its text as raw UTF-8."""
    head, _, data = event.partition(b"data: ")
    return (
        event
        if event == DONE
        else b"%sdata: %s\n\n" % (head, json.dumps(json.loads(data), ensure_ascii=False).encode())
    )


async def chat_reply(server, *chunks, name="local"):
    server.script(Raw(sse(*chunks) + DONE))
    return await ask(endpoint(server, "openai-chat", name))


def call_delta(index=None, id=None, name=None, arguments=None):
    return chat_chunk(
        tool_calls=[{"index": index, "id": id, "function": {"name": name, "arguments": arguments}}]
    )


@pytest.mark.prevents("record split at a separator")
@given(
    text=texts,
    reasoning=texts,
    arguments=st.lists(texts, max_size=3),
    newline=st.sampled_from([b"\n", b"\r\n", b"\r"]),
    bom=st.sampled_from([b"", b"\xef\xbb\xbf"]),
    cuts=st.lists(st.floats(0, 1), max_size=60),
)
def test_a_stream_reads_the_same_wherever_it_is_split(
    server, target, text, reasoning, arguments, newline, bom, cuts
):
    tokens = Tokens(1, 2, 3)
    say = Say(text, *(Call("read", path=path) for path in arguments), reasoning=reasoning, tokens=tokens)
    body = b": comment\n\n".join(map(unescaped, events(target.provider.protocol, say)))
    body = bom + body.replace(b"\n", newline)
    edges = [0, *sorted(int(cut * len(body)) for cut in cuts), len(body)]
    server.script(Raw([body[start:end] for start, end in itertools.pairwise(edges)]))
    reply = asyncio.run(ask(target, heard=(heard := Heard())))
    message = AssistantMessage(reply.parts)
    assert (message.text, message.reasoning, reply.tokens) == (text, reasoning, tokens)
    assert [call.arguments for call in message.tool_calls] == [{"path": path} for path in arguments]
    assert ("".join(heard.texts), "".join(heard.thoughts)) == (text, reasoning)
    assert heard.calls == ["read"] * len(arguments)
    assert reply.stop_reason == ("tool_calls" if arguments else "end")


@pytest.mark.prevents("record split at a separator")
async def test_a_unicode_line_separator_ends_no_event(server, target):
    text = "a\u2028b\x85c\u2029d"
    server.script(Raw(b"".join(map(unescaped, events(target.provider.protocol, Say(text))))))
    assert AssistantMessage((await ask(target)).parts).text == text


@pytest.mark.prevents("silent stream")
@given(share=st.floats(0, 1))
def test_a_stream_that_ends_early_is_a_retryable_error(server, target, share):
    say = Say("Writing it.", Call("write", path="a", text="all of it"))
    body = b"".join(events(target.provider.protocol, say))
    finish = re.search(rb'"stop_reason"|"finish_reason": "|"finishReason"|response.completed', body).start()
    server.script(Raw(body[: int(share * finish)]))
    error = asyncio.run(failure(ask(target)))
    assert (error.kind, error.retryable, error.partial.stop_reason) == ("stream_error", True, "error")
    partial = AssistantMessage(error.partial.parts)
    assert say.text.startswith(partial.text)
    assert all(call.arguments == {"path": "a", "text": "all of it"} for call in partial.tool_calls)


def test_an_event_may_span_lines_and_lack_its_blank_line():
    splitter = EventSplitter()
    one_by_one = [
        event for byte in b"data: a\r\ndata:b\r\n\r\ndata: c" for event in splitter.feed(bytes([byte]))
    ]
    assert one_by_one + splitter.flush() == [b"a\nb", b"c"]


async def test_large_events_pass_and_endless_ones_do_not(server):
    target = endpoint(server, "openai-chat")
    server.script(Raw(sse(chat_chunk("stop", content="x" * 2**21))), Raw(b"data: " + b"x" * MAX_EVENT_BYTES))
    assert (await ask(target)).parts == (Text("x" * 2**21),)
    assert "over 32 MB" in (await failure(ask(target))).message


@pytest.mark.prevents("invalid Unicode")
async def test_half_characters_are_joined_or_replaced(server, target):
    text = "ab\ud83d\ude00 and \ud83d alone"  # the server sends three characters at a time
    server.script(Say(text, RawCall("write", r'{"text": "\ud83d \ud83d\ude00"}'), reasoning=text))
    reply = await ask(target, heard=(heard := Heard()))
    message, valid = AssistantMessage(reply.parts), "ab😀 and \ufffd alone"
    assert (message.text, message.reasoning, "".join(heard.texts), "".join(heard.thoughts)) == (valid,) * 4
    assert message.tool_calls[0].arguments == {"text": "\ufffd 😀"}
    assert msgspec.json.encode(reply)


async def test_bytes_that_are_no_utf8_are_replaced(server):
    server.script(Raw(sse(chat_chunk("stop", content="a#b")).replace(b"#", b"\xff")))
    assert (await ask(endpoint(server, "openai-chat"))).parts == (Text("a\ufffdb"),)


@pytest.mark.parametrize(
    "raw", ['{"path": "a', "[1]", "null", '{"n": NaN}', '{"a":' * 2000 + "1" + "}" * 2000], ids=len
)
@where_arguments_stream
async def test_whole_arguments_that_are_no_object_are_malformed(server, target, raw):
    server.script(Say("", RawCall("read", raw, "a"), RawCall("list", "", "b")))
    assert (await ask(target)).parts == (ToolCall("a", "read", {}, malformed=raw), ToolCall("b", "list", {}))


@pytest.mark.prevents("truncated call")
@pytest.mark.parametrize("stop", ["length", "refusal"])
@pytest.mark.parametrize("raw", ["", '{"path": "a", "text": "hal'])
@where_arguments_stream
async def test_a_cut_off_call_is_never_a_part(server, target, raw, stop):
    server.script(Say("", RawCall("read", '{"path": "a"}', "whole"), RawCall("write", raw, "cut"), stop=stop))
    reply = await ask(target)
    assert (reply.stop_reason, reply.parts) == (stop, (ToolCall("whole", "read", {"path": "a"}),))
    assert reply.cut_off == (CutOffCall("cut", "write", raw),)


async def test_ids_in_a_reply_are_unique(server, target):
    server.script(Say("", *(RawCall("read", "{}", id) for id in ("0", "0", "", ""))))
    ids = [call.id for call in (await ask(target)).parts]
    assert ids[0] == "0" and all(ids) and len(set(ids)) == 4


@pytest.mark.parametrize(
    "deltas",
    [
        [(1, "x", "a", '{"n":'), (2, "y", "b", '{"n":'), (1, None, None, "1}"), (2, None, None, "2}")],
        [(None, "x", "a", '{"n":1}'), (None, "y", "b", '{"n":'), (None, None, None, "2}")],
        [(0, "", "a", '{"n":1}'), (0, "", "b", '{"n":2}')],
        [(0, "x", "a", '{"n":'), (0, "x", "a", "1}"), (1, "y", None, ""), (1, "y", "b", '{"n":2}')],
        [(0, "p", "a", '{"n":'), (0, "q", "", "1}"), (1, "r", "b", {"n": 2})],
    ],
    ids=["interleaved", "no index", "no ids", "repeated and late names", "changing ids and an object"],
)
async def test_each_servers_way_of_streaming_calls(server, deltas):
    reply = await chat_reply(server, *(call_delta(*delta) for delta in deltas), chat_chunk("stop"))
    assert [(call.name, call.arguments) for call in reply.parts] == [("a", {"n": 1}), ("b", {"n": 2})]
    assert reply.stop_reason == "tool_calls"


async def test_each_servers_way_of_streaming_reasoning(server):
    reply = await chat_reply(server, chat_chunk(reasoning="hm", reasoning_content="hm"))
    assert reply.parts == (Reasoning("hm", {"reasoning_content": "hm"}),)
    typed = [
        {"type": "thinking", "thinking": [{"type": "text", "text": "hm"}]},
        {"type": "text", "text": "so"},
    ]
    assert (await chat_reply(server, chat_chunk(content=typed))).parts == (Reasoning("hm"), Text("so"))


async def test_a_refusal_keeps_its_words(server):
    reply = await chat_reply(server, chat_chunk(refusal="No."), chat_chunk("stop"))
    assert (reply.parts, reply.stop_reason) == ((Text("No."),), "refusal")


@pytest.mark.parametrize(
    ("raw", "stop"), [("pause_turn", "pause"), ("model_context_window_exceeded", "length"), ("novel", "end")]
)
async def test_anthropics_other_stop_reasons(server, raw, stop):
    server.script(Say("so", stop=raw))
    reply = await ask(endpoint(server, "anthropic"))
    assert (reply.stop_reason, reply.raw_stop_reason) == (stop, raw)


async def test_an_empty_reply_without_usage(server, target):
    server.script(Say(tokens=None))
    reply = await ask(target, heard=(heard := Heard()))
    assert (reply.parts, reply.stop_reason, reply.tokens, heard.usages) == ((), "end", None, [])


async def test_usage_is_heard_as_soon_as_it_is_known(server):
    server.script(Say("so", tokens=Tokens(1, 20, 3, 40, 5)))
    await ask(endpoint(server, "anthropic"), heard=(heard := Heard()))
    assert heard.usages == [Tokens(1, 1, 3, 40, 5), Tokens(1, 20, 3, 40, 5)]


async def test_the_cost_of_an_own_upstream_key_is_added(server):
    usage = {
        "prompt_tokens": 1,
        "cost": 0.01,
        "is_byok": True,
        "cost_details": {"upstream_inference_cost": 0.2},
    }
    assert (await chat_reply(server, {"usage": usage}, name="openrouter")).billed_ticks == 2_100_000_000


async def test_cancelling_closes_the_connection_and_the_model_goes_on(server, target):
    release, heard, began = threading.Event(), Heard(), asyncio.Event()
    heard.on_text = lambda _: began.set()
    server.script(Say("held", hold=threading.Event()), Say("next", Call("read"), hold=release))
    model = connect(target, stall_timeout_s=20)
    attempt = asyncio.create_task(model.stream(HELLO, heard))
    await began.wait()
    attempt.cancel()
    with pytest.raises(asyncio.CancelledError):
        await attempt
    await asyncio.to_thread(server.wait_for_hangups, 1)
    heard.on_text = lambda _: release.set()
    assert (await model.stream(HELLO, heard)).stop_reason == "tool_calls"
    await model.close()
