"""Each failure has the right kind, and a message with its cause and its fix."""

import asyncio
import itertools
import json
import socket
import ssl
import subprocess
import threading
import time
from email.utils import formatdate

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.providers.helpers import Heard, ask, endpoint, failure
from tests.support.model_server import Fail, ModelServer, Raw, Say
from tests.support.model_streams import chat_chunk, gemini_chunk, sse
from zsx.config.endpoints import Endpoint, Provider
from zsx.core.model import ModelError
from zsx.core.urls import is_loopback
from zsx.core.values import Text

KEY = "sk-made-up-0123456789"


def at(url):
    return Endpoint(Provider("local", "openai-chat", url), "scripted")


@pytest.mark.parametrize(
    ("step", "kind", "retryable", "words"),
    [
        (Fail(400, "bad tool schema"), "bad_request", False, "bad tool schema"),
        (Fail(401), "auth", False, "providers.local.api_key_env"),
        (Fail(400, body=[{"error": {"message": "API key not valid."}}]), "auth", False, "not valid"),
        (Fail(402), "quota", False, "credit"),
        (
            Fail(429, body={"error": {"message": "Pay.", "code": "insufficient_quota"}}),
            "quota",
            False,
            "Pay.",
        ),
        (Fail(400, "Your credit balance is too low"), "quota", False, "another model"),
        (Fail(404, body={"error": "model 'x' not found"}), "bad_request", False, "model's name"),
        (Fail(422, body={"detail": [{"msg": "field required"}]}), "bad_request", False, "field required"),
        (Fail(400, body={"error": {"message": "", "metadata": {"raw": "why"}}}), "bad_request", False, "why"),
        (Fail(301, headers={"location": "/elsewhere"}), "bad_request", False, "/elsewhere"),
        (Fail(408), "server", True, "HTTP 408"),
        (Fail(409), "server", True, "HTTP 409"),
        (Fail(429), "rate_limit", True, "HTTP 429"),
        (Fail(529, "Overloaded"), "server", True, "Overloaded"),
        (Fail(502, body="<html><title>Bad gateway</title><p>…"), "server", True, ": Bad gateway."),
        (Fail(500, body=b"\xff\x1b[2Jbroken\n" * 99_999), "server", True, "broken"),
        (Fail(413), "context_overflow", False, "too long"),
        (Fail(429, "Request too large for gpt-4o on tokens per min"), "context_overflow", False, "too long"),
        (
            Fail(400, body={"error": {"type": "exceed_context_size_error"}}),
            "context_overflow",
            False,
            "too long",
        ),
    ],
)
async def test_http_errors(server, target, step, kind, retryable, words):
    server.script(step)
    error = await failure(ask(target))
    assert (error.kind, error.retryable, error.partial) == (kind, retryable, None)
    assert words in error.message and error.message.isprintable() and len(error.message) < 800
    assert len(server.requests) == 1


_WORDINGS = {
    "context_overflow": [
        "Prompt too long",
        "This model's maximum context length is 8192",
        "Your input exceeds the context window",
        "The input token count (2000000) exceeds the maximum",
        "input length and `max_tokens` exceed context limit: 188240 + 21333 > 200000",
        "'max_tokens' or 'max_completion_tokens' is too large: 8192. This model's maximum context length is 9000",
        "`inputs` tokens + `max_new_tokens` must be <= 8193. Given: 8000 `inputs` tokens",
        "The input (265330 tokens) is longer than the model's context length (262144 tokens).",
        "The number of tokens to keep from the initial prompt is greater than the context length",
        "Input is too long for requested model.",
        "prompt token count of 130000 exceeds the limit of 128000",
        "invalid params, context window exceeds limit",
        "Range of input length should be [1, 129024]",
        "Request payload size exceeds the limit: 20971520 bytes.",
    ],
    "bad_image": [
        "messages.3.content.1.image.source.base64: image exceeds 5 MB maximum",
        "Image does not match the provided media type image/png",
        "At least one of the image dimensions exceed max allowed size for many-image requests: 2000 pixels",
        "Invalid content type. image_url is only supported by certain models.",
        "messages[4]: unknown variant `image_url`, expected `text`",
        "This model does not support images.",
        (404, "No endpoints found that support image input"),
        (500, "image input is not supported - hint: you may need to provide the mmproj"),
        (500, "this model is missing data required for image input"),
        "qwen3 is not a multimodal model",
        "Unsupported MIME type: image/gif",
        "Image input modality is not enabled for models/gemma-3-1b-it",
    ],
    "bad_signature": [
        "messages.1.content.0: Invalid `signature` in `thinking` block",
        "messages.1.content.0: Invalid `data` in `redacted_thinking` block",
        "`thinking` or `redacted_thinking` blocks in the latest assistant message cannot be modified.",
        "The encrypted content gAAA could not be verified.",
        "Item 'rs_1' of type 'reasoning' was provided without its required following item.",
        (404, "Item with id 'rs_1' not found. Items are not persisted when `store` is set to false."),
        "Corrupted thought signature.",
        "Function call is missing a thought_signature in functionCall parts.",
    ],
    "bad_request": [
        "Invalid schema for function 'draw': In context=('properties', 'image_url'), a type is missing",
        "Encrypted content is not supported with this model.",
    ],
    "rate_limit": [(429, "Too many tokens, please wait before trying again.")],
}


@pytest.mark.parametrize("kind", _WORDINGS)
async def test_each_servers_words_for_what_history_must_lose(server, kind):
    for wording in _WORDINGS[kind]:
        server.script(Fail(*wording) if isinstance(wording, tuple) else Fail(400, wording))
        assert (await failure(ask(endpoint(server, "openai-chat")))).kind == kind, wording


@pytest.mark.parametrize("protocol", ["anthropic", "openai-chat"])
async def test_a_full_window_with_nothing_said_is_an_overflow(server, target):
    server.script(Say(reasoning="hm", stop="model_context_window_exceeded"))
    error = await failure(ask(target))
    assert error.kind == "context_overflow" and error.partial.tokens


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"Retry-After": "90000"}, 90_000),
        ({"Retry-After": "9", "retry-after-ms": "1500"}, 1.5),
        ({"Retry-After": "Wed, 21 Oct 2015 07:28:00 GMT"}, 0),
        *(({"Retry-After": junk}, None) for junk in ("soon", "nan", "inf", "-1", "")),
    ],
)
async def test_retry_after(server, target, headers, seconds):
    server.script(Fail(429, headers=headers))
    assert (await failure(ask(target))).retry_after_s == seconds


async def test_retry_after_as_a_date(server, target):
    server.script(Fail(503, headers={"Retry-After": formatdate(time.time() + 7200, usegmt=True)}))
    assert 7000 < (await failure(ask(target))).retry_after_s <= 7200


@pytest.mark.parametrize(
    "step",
    [
        Fail(401, f"Incorrect API key provided: {KEY}"),
        Fail(401, "Incorrect API key provided: sk-made-****6789."),
        Fail(500, "x " * 295 + KEY),
        Raw(sse({"type": "error", "error": {"message": f"bad {KEY}"}})),
    ],
)
async def test_a_key_is_sent_but_never_echoed(server, protocol, monkeypatch, step):
    monkeypatch.setenv("MY_KEY", f" {KEY}\n")
    server.script(step)
    error = await failure(ask(endpoint(server, protocol, key_variable="MY_KEY")))
    assert "sk-made" not in error.message and "[key]" in error.message
    assert error.kind != "auth" or "MY_KEY" in error.message
    header = {"anthropic": "x-api-key", "gemini": "x-goog-api-key"}.get(protocol, "authorization")
    assert server.requests[0].headers[header] == (f"Bearer {KEY}" if header == "authorization" else KEY)


@pytest.mark.parametrize("key", ["", "sk-first\nsecond", "sk-“quoted”", "sk-\udcff"])
async def test_a_missing_or_impossible_key_is_an_auth_error(server, protocol, monkeypatch, key):
    monkeypatch.setenv("MY_KEY", key)
    error = await failure(ask(endpoint(server, protocol, key_variable="MY_KEY")))
    assert error.kind == "auth" and "MY_KEY" in error.message and "sk-" not in error.message
    assert not server.requests


async def test_a_refused_connection_names_the_url_without_its_password():
    with ModelServer() as gone:
        url = gone.base_url()
    error = await failure(ask(at(url.replace("//", "//me:secret@"))))
    assert (error.kind, error.retryable) == ("connection", True)
    assert url in error.message and "running" in error.message and "secret" not in error.message


@pytest.mark.parametrize("url", ["http://127.0.0.1:port/v1", "http://127.0.0.1:99999/v1", "http://[::1/v1"])
async def test_an_impossible_url_is_not_retried(url):
    error = await failure(ask(at(url)))
    assert (error.kind, error.retryable) == ("connection", False) and "providers.local" in error.message


async def test_certificates_are_checked(tmp_path, need):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    command = [need("openssl"), "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=own"]
    subprocess.run([*command, "-keyout", key, "-out", certificate], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    async with await asyncio.start_server(lambda _, w: w.close(), "127.0.0.1", 0, ssl=context) as tls:
        error = await failure(ask(at(f"https://127.0.0.1:{tls.sockets[0].getsockname()[1]}/v1")))
    assert (error.kind, error.retryable) == ("connection", False) and "SSL_CERT_FILE" in error.message


@pytest.mark.parametrize(("status", "advice"), [(500, "false"), (400, "true")])
async def test_the_servers_word_on_a_retry_counts(server, target, status, advice):
    server.script(Fail(status, "No.", {"x-should-retry": advice}))
    assert (await failure(ask(target))).retryable == (advice == "true")


async def test_a_socks_proxy_for_other_traffic_is_not_in_the_way(server, monkeypatch):
    pytest.importorskip("socksio")
    monkeypatch.setattr("zsx.providers.transport.is_loopback", lambda _: False)
    monkeypatch.setenv("all_proxy", f"socks5://127.0.0.1:{server.port}")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    server.script("direct")
    assert (await ask(endpoint(server, "openai-chat"))).parts == (Text("direct"),)


async def test_loopback_bypasses_proxies(server, target, monkeypatch):
    server.script("direct")
    with ModelServer() as proxy:
        for variable in ("HTTP_PROXY", "http_proxy", "ALL_PROXY"):
            monkeypatch.setenv(variable, f"http://127.0.0.1:{proxy.port}")
        assert (await ask(target)).parts == (Text("direct"),)
    assert not proxy.rejections


def test_what_counts_as_loopback():
    assert all(
        is_loopback(f"http://{h}:1/v1") for h in ("LocalHost", "a.localhost", "127.9.9.9", "[::1]", "0.0.0.0")
    )
    assert not any(
        is_loopback(f"http://{h}/v1") for h in ("localhost.example", "127.0.0.1.example", "192.0.2.1")
    )


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (b'{"choices": [], "content": []}', "plain JSON"),
        (b"\n<!doctype html>\n\n", "a web page"),
        (b"OK", "text"),
    ],
)
async def test_an_answer_that_is_no_stream(server, target, body, words):
    server.script(Raw(body))
    error = await failure(ask(target))
    assert (error.kind, error.retryable) == ("bad_request", False)
    assert f"with {words}," in error.message and "providers.local.base_url" in error.message


async def test_a_json_error_under_status_200(server, target):
    server.script(Fail(200, body={"error": {"code": 429, "message": "Slow down"}}))
    error = await failure(ask(target))
    assert (error.kind, error.retryable) == ("rate_limit", True) and "Slow down" in error.message


@pytest.mark.parametrize(
    ("error", "kind", "retryable"),
    [
        ({"type": "overloaded_error", "message": "Overloaded"}, "stream_error", True),
        ({"type": "rate_limit_error", "message": "Slow down"}, "rate_limit", True),
        ({"code": 400, "message": "prompt is too long"}, "context_overflow", False),
        ({"type": "invalid_request_error", "message": "Blocked"}, "stream_error", False),
    ],
)
async def test_an_error_inside_a_stream_keeps_what_came_before(server, target, error, kind, retryable):
    start = {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": "So far"}}
    before = {
        "anthropic": start,
        "gemini": gemini_chunk({"text": "So far"}),
        "openai-chat": chat_chunk(content="So far"),
        "openai-responses": {"type": "response.output_text.delta", "delta": "So far"},
    }[target.provider.protocol]
    server.script(Raw(sse(before, {"type": "error", "error": error})))
    raised = await failure(ask(target))
    assert (raised.kind, raised.retryable, raised.partial.parts) == (kind, retryable, (Text("So far"),))
    assert error["message"] in raised.message


async def test_a_finish_reason_can_be_an_error(server):
    server.script(Say("So far", stop="insufficient_system_resource"))
    error = await failure(ask(endpoint(server, "openai-chat")))
    assert error.retryable and "insufficient_system_resource" in error.message


@pytest.mark.prevents("silent stream")
async def test_a_dropped_stream_is_retryable(server, target):
    server.script(Say("So far", ending="close"))
    error = await failure(ask(target))
    assert (error.kind, error.retryable, error.partial.parts) == ("stream_error", True, (Text("So far"),))


@pytest.mark.prevents("silent stream")
async def test_pings_do_not_keep_a_stream_alive(server, target, monkeypatch):
    """The event loop's clock races once the text is in, so that only the pings are timed."""
    loop, heard = asyncio.get_running_loop(), Heard()
    real_time, ticks = loop.time, itertools.count(step=5)
    monkeypatch.setattr(loop, "time", lambda: real_time() + (next(ticks) if len(heard.texts) == 2 else 0))
    server.script(Say("So far", ending="ping"))
    error = await failure(ask(target, heard=heard, stall_timeout_s=300))
    assert (error.kind, error.retryable, error.partial.parts) == ("stream_error", True, (Text("So far"),))
    assert "limits.stall_timeout" in error.message
    await asyncio.to_thread(server.wait_for_hangups, 1)


async def test_a_server_that_never_answers_is_a_stall():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        error = await failure(ask(at(f"http://127.0.0.1:{silent.getsockname()[1]}"), stall_timeout_s=0.05))
    assert (error.kind, error.retryable, error.partial) == ("connection", True, None)


async def test_progress_puts_off_the_stall(server, target, monkeypatch):
    """By the event loop's clock, each piece of text takes 100 seconds and the reply far over 300."""
    loop, heard = asyncio.get_running_loop(), Heard()
    release, text, real_time = threading.Event(), "abc" * 10, loop.time
    monkeypatch.setattr(loop, "time", lambda: real_time() + 100 * len(heard.texts))

    def on_text(piece):
        heard.texts.append(piece)
        if len(heard.texts) == 10:
            loop.call_soon(release.set)

    heard.on_text = on_text
    server.script(Say(text, hold=release))
    assert (await ask(target, heard=heard, stall_timeout_s=300)).parts == (Text(text),)


_FIELD_NAMES = (
    "type index delta choices content tool_calls function arguments name id usage prompt_tokens cost error "
    "message code content_block text input thinking reasoning_details stop_reason finish_reason details "
    "item response output output_index summary status candidates parts functionCall args thoughtSignature "
    "finishReason usageMetadata"
)
_FIELDS = st.sampled_from(_FIELD_NAMES.split())
_WORDS = st.sampled_from(
    ["text", "thinking", "tool_use", "error", "reasoning.text", "{", "\ud83d", ""]
) | st.sampled_from(
    [
        "reasoning",
        "function_call",
        "response.output_item.done",
        "response.completed",
        "response.output_text.delta",
    ]
)
_ANYTHING = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | _WORDS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(_FIELDS, inner, max_size=4),
)


@given(
    payloads=st.lists(st.dictionaries(_FIELDS, _ANYTHING), max_size=3),
    status=st.sampled_from([200, 200, 429]),
)
def test_nonsense_ends_as_a_reply_or_a_model_error(server, target, payloads, status):
    lines = [json.dumps(payload).encode() for payload in payloads]
    server.script(
        Raw(
            b"".join(b"data: %s\n\n" % line for line in lines) if status == 200 else b"".join(lines[:1]),
            status,
        )
    )
    try:
        outcome = asyncio.run(ask(target))
    except ModelError as error:
        outcome = [error.message, error.partial]
    assert msgspec.json.encode(outcome)
