"""Whatever a provider streams gives a reply that can be logged, or an error that can be shown."""

import json
import re

from tests.fuzz.mutating import fuzzed, jumble, pieces, spoilt_lines
from tests.providers.helpers import Heard
from tests.support.model_server import Call, Say
from tests.support.model_streams import STREAMS, chat_chunk
from tests.support.rig import on_every_protocol
from zsx.config.endpoints import Endpoint, Provider
from zsx.config.settings import ModelSettings
from zsx.core import events as ev
from zsx.core.masking import Masker
from zsx.core.model import ModelRequest
from zsx.core.usage import Tokens
from zsx.providers import wire_json
from zsx.providers.adapter import StreamFailed
from zsx.providers.connect import ADAPTERS
from zsx.providers.draft import Draft
from zsx.providers.failures import stream_failure
from zsx.providers.sse import EventSplitter
from zsx.store import codec

FRAMING = [
    "data:",
    "data: ",
    "data",
    "event: a",
    ": ping",
    "id:1",
    "\n",
    "\n",
    "\r",
    "\r\n",
    "x",
    " ",
    "\u2028\x85\v",
]
SAY = Say("Words", Call("read", path="a"), Call("bash", command="ls"), reasoning="Hm", tokens=Tokens(1, 2, 3))
FAILURE = {"type": "error", "error": {"code": 429, "type": "rate_limit", "message": "Try again in 2s"}}
HABITS = {
    "openai-chat": [
        chat_chunk(reasoning_details=[{"type": "reasoning.text", "index": 0, "text": "a", "signature": "s"}]),
        chat_chunk(
            tool_calls=[
                {"id": "x", "function": {"name": "a", "arguments": {"n": 1}}, "extra_content": {"a": 1}}
            ]
        ),
        {"usage": {"prompt_tokens": 5, "cost": 0.1, "cost_in_usd_ticks": 5}},
    ],
    "anthropic": [
        {
            "type": "content_block_start",
            "index": 8,
            "content_block": {"type": "redacted_thinking", "data": "d"},
        },
        {
            "type": "content_block_start",
            "content_block": {"type": "tool_use", "name": "a", "input": {"n": 1}},
        },
    ],
}


@fuzzed(200)
def test_events_are_framed_as_the_standard_says_wherever_the_stream_is_cut(random):
    body, splitter = jumble(random, FRAMING, 40).encode(), EventSplitter()
    events = [event for piece in pieces(random, body) for event in splitter.feed(piece)] + splitter.flush()
    blocks = re.sub(rb"\r\n?", b"\n", body).split(b"\n\n")
    wanted = (b"\n".join(re.findall(rb"(?m)^data:(.*)", block)).strip() for block in blocks)
    assert events == list(filter(None, wanted))


@on_every_protocol
@fuzzed(50)
def test_a_spoilt_stream_gives_a_reply_that_can_be_logged_and_sent_back(protocol, random):
    provider = Provider("openrouter", protocol, "http://127.0.0.1:1", None)
    adapter = ADAPTERS[protocol](endpoint := Endpoint(provider, "scripted", ModelSettings()))
    stream = STREAMS[protocol](SAY, {"model": "scripted", "stream_options": {"include_usage": True}})
    body = b"".join([*stream.words(), *stream.calls(iter(range(9))), *stream.finish()])
    events = [*HABITS.get(protocol, []), *map(json.loads, re.findall(rb"data: (\{.*)", body))]
    reader, has_failed = adapter.reader(draft := Draft(heard := Heard())), True
    try:
        any(map(reader.read, spoilt_lines(random, random.choice([events, events, [FAILURE]]))))
        has_failed = False
    except StreamFailed as failure:
        assert stream_failure(provider, failure.error).message.encode()
    except ValueError:
        pass
    reply = draft.reply(failed=has_failed)
    message, logged = codec.encoded(ev.AssistantMessage(reply.parts, endpoint.name))
    assert isinstance(codec.record("s", 1, 0, logged).event, ev.AssistantMessage)
    assert Masker().data(json.loads(logged))
    counts = [reply.billed_ticks or 0, *(it.prompt + it.output for it in heard.usages)]
    assert all(0 <= count < 2**60 for count in counts)
    assert wire_json.encode(adapter.body(ModelRequest("", [ev.UserMessage("go"), message], [])))
