"""Thought signatures, and Gemini's ways of ending a reply."""

import pytest
from msgspec.structs import replace

from tests.providers.helpers import GIF, PNG, ask, endpoint, failure, request, said, sent
from tests.support.model_checks import signature
from tests.support.model_server import Call, Raw, RawCall, Say
from tests.support.model_streams import gemini_chunk, sse
from zsx.config.endpoints import Endpoint
from zsx.core.values import Text


@pytest.fixture
def protocol():
    return "gemini"


def signed(kind):
    return {"thoughtSignature": signature("scripted", kind)}


async def replayed(server, target, *parts, to=None):
    server.script(Raw(sse(*map(gemini_chunk, parts), gemini_chunk(finishReason="STOP"))))
    body = await sent(server, to or target, request("hello", *said(target, await ask(target))))
    return body["contents"][1]["parts"]


async def test_each_signature_goes_back_on_its_own_part(server, target):
    calls = [{"functionCall": {"id": id, "name": "read", "args": {}}} for id in "ab"]
    thought, tail = {"text": "hm", "thought": True, **signed("thought")}, {"text": "", **signed("")}
    pieces = {"text": "Un"}, {"text": "der", **signed("")}, {"text": "way"}, {"text": "."}, tail
    unsigned = {"text": "a summary", "thought": True}
    parts = thought, unsigned, *pieces, calls[0] | signed("read"), calls[1], tail
    assert await replayed(server, target, *parts) == [
        thought,
        {"text": "Under", **signed("")},
        {"text": "way.", **signed("")},
        *parts[-3:],
    ]
    assert await replayed(server, target, *parts, to=Endpoint(target.provider, "other")) == [
        {"text": "Under"},
        {"text": "way."},
        calls[0] | {"thoughtSignature": "skip_thought_signature_validator"},
        calls[1],
    ]


async def test_a_malformed_call_is_one_that_never_runs(server, target):
    server.script(Say("So.", RawCall("write", "path='a")))
    reply = await ask(target)
    assert (reply.stop_reason, reply.parts[1].name) == ("tool_calls", "write") and "path='a" in reply.parts[
        1
    ].malformed


@pytest.mark.parametrize("reason", ["MALFORMED_FUNCTION_CALL", "UNEXPECTED_TOOL_CALL", "OTHER"])
async def test_a_reply_that_breaks_down_is_tried_again(server, target, reason):
    server.script(Say("So", stop=reason))
    error = await failure(ask(target))
    assert error.retryable and reason in error.message and error.partial.parts == (Text("So"),)


@pytest.mark.parametrize(
    "chunk",
    [
        {"promptFeedback": {"blockReason": "OTHER"}},
        *(
            {"candidates": [{"finishReason": reason}]}
            for reason in ("SAFETY", "RECITATION", "PROHIBITED_CONTENT")
        ),
    ],
)
async def test_a_block_is_a_refusal(server, target, chunk):
    server.script(Raw(sse(chunk)))
    assert (await ask(target)).stop_reason == "refusal"


@pytest.mark.parametrize(
    ("model", "complaints", "inside"),
    [
        ("gemini-3-flash", [], 1),
        ("gemini-2.5-pro", [], 0),
        ("gemini-flash-latest", ["Multimodal function responses are not supported for this model."], 0),
    ],
)
async def test_a_result_holds_the_images_that_it_can(server, protocol, model, complaints, inside):
    target = endpoint(server, protocol, model=model)
    server.script(Call("read"))
    reply, result = said(target, await ask(target))
    body = await sent(
        server, target, request("hello", reply, replace(result, images=(PNG, GIF))), *complaints
    )
    assert len(body["contents"][2]["parts"][0]["functionResponse"].get("parts", [])) == inside
    assert len(server.requests[-1].images) == 2


@pytest.mark.parametrize("model", ["gemini-3-pro", "models/gemini-3-pro"])
async def test_a_version_in_the_url_and_a_prefix_in_the_name_are_harmless(server, target, model):
    await sent(
        server, Endpoint(replace(target.provider, base_url=f"{server.base_url('gemini')}/v1beta"), model)
    )
    assert server.requests[0].model == "gemini-3-pro"
