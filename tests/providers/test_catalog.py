import socket

import pytest

from tests.providers.helpers import endpoint, failure
from tests.support.model_server import Fail, Raw
from zsx.config.endpoints import Provider
from zsx.providers.catalog import list_models


async def listed(server, body, name="local"):
    server.models = lambda _: Fail(200, body=body)
    return await list_models(endpoint(server, "openai-chat", name).provider)


async def test_only_models_to_talk_to_are_listed(server, target):
    talkers = ["gpt-5", "llama3:8b-instruct", "olive-7b"]
    server.models = [
        *talkers,
        "text-embedding-3-small",
        "tts-1",
        "gpt-image-1",
        "whisper-1",
        "gpt-4o-audio",
        "gemini-nano-banana-3",
    ]
    assert await list_models(target.provider) == talkers


async def test_the_newest_come_first_and_retired_ones_are_left_out(server):
    entries = [
        {"id": "undated", "created": None},
        {"id": "old", "created": 100, "shutdown_date": "2999-01-01"},
        {"id": "new", "created_at": "2026-01-01T00:00:00Z", "lifecycle": "deprecated"},
        {"id": "retired", "created": 300, "lifecycle": "retired"},
        {"id": "shut-down", "created": 300, "shutdown_date": "2020-01-01"},
        {"id": "painter", "created": 300, "architecture": {"output_modalities": ["image", "text"]}},
    ]
    assert await listed(server, {"data": entries}) == ["new", "old", "undated"]


async def test_each_servers_way_of_listing(server):
    assert await listed(server, {"data": None}) == []
    assert await listed(server, [{"id": "bare"}]) == ["bare"]
    assert await listed(server, {"data": [{"id": "models/gemini-3-pro"}]}, "gemini") == ["gemini-3-pro"]
    assert await listed(server, {"data": [{"id": "models/a.gguf"}]}) == ["models/a.gguf"]
    assert await listed(server, {"data": [{"id": "ignores-paging"}], "has_more": True}) == ["ignores-paging"]


async def test_pages_are_followed(server):
    pages = {
        "/v1/models?limit=1000": {"data": [{"id": "a"}, {"id": "b&c"}], "has_more": True},
        "/v1/models?limit=1000&after_id=b%26c": {"data": [{"id": "d"}], "has_more": False},
    }
    server.models = lambda path: Fail(200, body=pages[path])
    assert await list_models(endpoint(server, "anthropic").provider) == ["a", "b&c", "d"]


async def test_gemini_lists_in_pages_of_its_own(server):
    def model(name, method="generateContent"):
        return {"name": f"models/{name}", "supportedGenerationMethods": [method]}

    pages = {
        "/v1beta/models?pageSize=1000": {
            "models": [model("a"), model("b", "predict")],
            "nextPageToken": "x=",
        },
        "/v1beta/models?pageSize=1000&pageToken=x%3D": {"models": [model("c")]},
    }
    server.models = lambda path: Fail(200, body=pages[path])
    assert await list_models(endpoint(server, "gemini").provider) == ["a", "c"]


@pytest.mark.parametrize(
    ("step", "kind", "words"),
    [
        (Fail(401), "auth", "api_key_env"),
        (Raw(b"<html>Welcome</html>"), "bad_request", "a web page, not a list of models"),
        (Fail(200, body={"status": "ok"}), "bad_request", "base_url"),
    ],
)
async def test_a_failed_listing_says_why(server, target, step, kind, words):
    server.models = lambda _: step
    error = await failure(list_models(target.provider))
    assert error.kind == kind and words in error.message


async def test_a_silent_server_is_given_up_on():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        provider = Provider("local", "openai-chat", f"http://127.0.0.1:{silent.getsockname()[1]}/v1")
        error = await failure(list_models(provider, timeout_s=0.05))
    assert error.kind == "connection" and provider.base_url in error.message
