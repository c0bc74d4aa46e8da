"""Real responses of hosted providers, read over a socket."""

import json
import re

import pytest

from tests.providers.helpers import Heard, ask, endpoint
from tests.support.model_server import Raw
from zsx.core.events import AssistantMessage
from zsx.core.model import ModelError, Reply
from zsx.core.usage import Tokens

_PROTOCOLS = {"chat": "openai-chat", "responses": "openai-responses"}


@pytest.fixture
def recordings(shared):
    folder = shared / "samples" / "streams"
    index = json.loads((folder / "index.json").read_text())["streams"]
    return {entry["file"]: entry | {"body": (folder / entry["file"]).read_bytes()} for entry in index}


async def play(server, entry, heard=None, name="local", piece_size=10**6):
    body = entry["body"]
    pieces = [body[start : start + piece_size] for start in range(0, len(body), piece_size)]
    server.script(Raw(pieces, entry["http_status"], entry["headers"]))
    try:
        protocol = _PROTOCOLS.get(entry["protocol"], entry["protocol"])
        return await ask(endpoint(server, protocol, name, chain=True), heard=heard), None
    except ModelError as error:
        return error.partial or Reply((), "error"), error


@pytest.mark.parametrize("piece_size", [10**6, 37])
async def test_each_recording_reads_as_its_index_says(server, recordings, piece_size):
    assert len(recordings) >= 18
    for entry in recordings.values():
        expected, heard = entry["expected"], Heard()
        reply, error = await play(server, entry, heard, piece_size=piece_size)
        message = AssistantMessage(reply.parts)
        opaque = json.dumps([part.opaque for part in reply.parts])
        got = {
            "text": message.text,
            "reasoning": message.reasoning,
            "tool_calls": [
                {"id": c.id, "name": c.name, "arguments": c.arguments} for c in message.tool_calls
            ],
            "signatures": [signature for signature in expected["signatures"] if f'"{signature}"' in opaque],
            "stop_reason": reply.stop_reason,
            "raw_stop_reason": reply.raw_stop_reason,
            "usage": reply.tokens,
            "response_id": reply.response_id,
            "error": error and (error.kind, error.retry_after_s),
            "truncated_tool_calls": [
                {"id": c.id, "name": c.name, "raw_arguments": c.raw_arguments} for c in reply.cut_off
            ],
        }
        stated = expected["error"]
        wanted = {"truncated_tool_calls": [], "response_id": None} | expected
        if re.search(rb'"store": ?false', entry["body"]):  # nothing can continue from it
            wanted["response_id"] = None
        wanted["usage"] = expected["usage"] and Tokens(**expected["usage"])
        wanted["error"] = stated and (stated["kind"], stated.get("retry_after_s"))
        assert got == wanted, entry["file"]
        assert not stated or " ".join(stated["message"].split()) in error.message
        assert ("".join(heard.texts), "".join(heard.thoughts)) == (expected["text"], expected["reasoning"])
        assert heard.usages[-1:] == ([reply.tokens] if reply.tokens else [])


@pytest.mark.parametrize(
    ("file", "name", "ticks"),
    [
        ("chat-openrouter-text-thinking-signature.sse", "openrouter", 6_690_000),
        ("chat-kimi-repeated-name-no-finish.sse", "openrouter", 715_900),
        ("chat-kimi-repeated-name-no-finish.sse", "unknown-currency", None),
        ("chat-xai-parallel-tools-cache.sse", "xai", 1_654_500),
    ],
)
async def test_a_stated_cost_is_kept(server, recordings, file, name, ticks):
    reply, _ = await play(server, recordings[file], name=name)
    assert reply.billed_ticks == ticks
