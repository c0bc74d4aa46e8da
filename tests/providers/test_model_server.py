"""Other tests rely on the scripted server refusing what hosted services refuse."""

import http.client
import json
import threading

import pytest

from tests.providers.helpers import HELLO, PNG, ask, endpoint, failure, request, said
from tests.support.model_checks import signature
from tests.support.model_server import Call, ModelServer, Say
from zsx.core.events import UserMessage
from zsx.core.usage import Tokens
from zsx.core.values import Text

PATHS = {
    "openai-chat": "/v1/chat/completions",
    "anthropic": "/v1/messages",
    "openai-responses": "/v1/responses",
    "gemini": "/v1beta/models/m:streamGenerateContent?alt=sse",
}
SEALED = {
    "type": "reasoning",
    "id": "rs_1r_0",
    "summary": [],
    "encrypted_content": signature("m", ["rs_1r_0", []]),
}
ASKED = {"role": "user", "parts": [{"text": "hi"}]}
CACHED = {"type": "text", "text": "a", "cache_control": {"type": "ephemeral"}}
THOUGHT = {"type": "thinking", "thinking": "hm", "signature": signature("m", "hm")}
WORDS = {"type": "text", "text": "words"}


def user(content="hi"):
    return {"role": "user", "content": content}


def assistant(content):
    return {"role": "assistant", "content": content}


def calls(*ids, arguments="{}"):
    function = {"name": "read", "arguments": arguments}
    return assistant(None) | {
        "tool_calls": [{"id": id, "type": "function", "function": function} for id in ids]
    }


def tool(id, content="ok"):
    return {"role": "tool", "tool_call_id": id, "content": content}


def use(id):
    return {"type": "tool_use", "id": id, "name": "read", "input": {}}


def result(id, content="ok"):
    return {"type": "tool_result", "tool_use_id": id, "content": content}


def body(messages, **more):
    return json.dumps(
        {"model": "m", "stream": True, "max_tokens": 4000, "messages": messages} | more
    ).encode()


def item(id, **more):
    return {"type": "function_call", "call_id": id, "name": "read", "arguments": "{}"} | more


def output(id, content="ok"):
    return {"type": "function_call_output", "call_id": id, "output": content}


def calling(*names, signed_for="m"):
    parts = [{"functionCall": {"name": name, "args": {}}} for name in names]
    parts[0] |= {"thoughtSignature": signature(signed_for, names[0])} if signed_for else {}
    return {"role": "model", "parts": parts}


def answering(*names):
    return {
        "role": "user",
        "parts": [{"functionResponse": {"name": n, "response": {"output": "ok"}}} for n in names],
    }


def body_in(protocol, messages):
    if protocol == "openai-responses":
        return json.dumps({"model": "m", "stream": True, "input": messages}).encode()
    return json.dumps({"contents": messages}).encode() if protocol == "gemini" else body(messages)


def post(server, protocol, content):
    connection = http.client.HTTPConnection("127.0.0.1", server.port)
    connection.request(
        "POST", PATHS[protocol], content, {"anthropic-version": "2023-06-01", "connection": "close"}
    )
    response = connection.getresponse()
    connection.sock.close()  # it stays open until the response is closed too
    return response


def status(server, protocol, content):
    with post(server, protocol, content) as response:
        return response.status


@pytest.mark.parametrize(
    ("protocol", "messages", "complaint"),
    [
        ("openai-chat", [user(), calls("a")], "unanswered"),
        ("openai-chat", [user(), calls("a", "b"), tool("a"), user(), tool("b")], "unanswered"),
        ("openai-chat", [user(), tool("a")], "orphaned"),
        ("openai-chat", [user(), calls("a"), tool("a"), tool("a")], "twice"),
        ("openai-chat", [user(), calls("a"), tool("a", "")], "empty"),
        ("openai-chat", [user(), assistant(None), user()], "empty"),
        ("openai-chat", [user(), calls("a", arguments='{"cut'), tool("a")], "wrong shape"),
        ("anthropic", [user(), assistant([use("a")]), user()], "unanswered"),
        ("anthropic", [user([result("a")])], "orphaned"),
        ("anthropic", [user(), assistant([use("a")]), user([result("a"), result("a")])], "twice"),
        ("anthropic", [user(), assistant([use("a")]), user([result("a", " ")])], "whitespace"),
        ("anthropic", [user(), assistant([use("a")]), user([WORDS, result("a")])], "come first"),
        ("anthropic", [user(), *[assistant([use("a")]), user([result("a")])] * 2], "duplicate"),
        ("anthropic", [user(), assistant([use("f.x:0")]), user([result("f.x:0")])], "ill-formed"),
        ("anthropic", [user(), assistant("hello")], "final message"),
        ("anthropic", [user([CACHED] * 5)], "more than 4"),
        ("anthropic", [user(), assistant([THOUGHT | {"thinking": "hm!"}, WORDS]), user()], "signature"),
        (
            "anthropic",
            [user(), assistant([THOUGHT | {"signature": signature("n", "hm")}, WORDS]), user()],
            "signature",
        ),
        ("anthropic", [user(), assistant([WORDS, THOUGHT]), user()], "cannot end"),
        ("openai-responses", [user(), item("a")], "unanswered"),
        ("openai-responses", [user(), item("a"), item("b"), output("a"), user(), output("b")], "unanswered"),
        ("openai-responses", [user(), output("a")], "orphaned"),
        ("openai-responses", [user(), item("a"), output("a", " ")], "whitespace"),
        ("openai-responses", [user(), SEALED, user()], "following item"),
        ("openai-responses", [user(), SEALED, item("a"), output("a")], "following item"),
        ("openai-responses", [user(), {"type": "reasoning", "id": "rs_1r_0", "summary": []}], "not found"),
        ("openai-responses", [user(), SEALED | {"encrypted_content": "x"}, user()], "verified"),
        ("openai-responses", [user(), item("a") | {"id": "fc_1r_1"}, output("a")], "required 'reasoning'"),
        ("gemini", [calling("a"), answering("a")], "first and last"),
        ("gemini", [ASKED, calling("a"), ASKED], "unanswered"),
        ("gemini", [ASKED, calling("a", "b"), answering("a"), answering("b")], "number"),
        ("gemini", [ASKED, calling("a", "b"), answering("b", "a")], "does not match"),
        ("gemini", [ASKED, answering("a")], "orphaned"),
        ("gemini", [ASKED, *[ASKED | {"role": "model"}] * 2, ASKED], "must follow"),
        ("gemini", [ASKED, calling("a", signed_for=None), answering("a")], "missing a thought_signature"),
        ("gemini", [ASKED, calling("a", signed_for="n"), answering("a")], "Corrupted"),
    ],
)
def test_broken_history_is_refused(server, protocol, messages, complaint):
    server.script("unused")
    assert status(server, protocol, body_in(protocol, messages)) == 400
    [rejection] = server.rejections
    assert complaint in rejection


def test_bad_text_is_refused(server, protocol):
    def saying(text):
        return body_in(
            protocol, [{"role": "user", "parts": [{"text": text}]} if protocol == "gemini" else user(text)]
        )

    server.default = "fine"
    bad = [*map(saying, ("", " \n", "\ud83d")), saying("#").replace(b"#", b"\xff"), b"{"]
    assert [status(server, protocol, content) for content in (*bad, saying("good"))] == [400] * 5 + [200]
    assert (len(server.rejections), len(server.requests)) == (5, 1)


async def test_a_window_is_enforced_and_its_count_reported(server, target):
    server.window, server.default = 2000, lambda received: f"{received.size} tokens"
    reply = await ask(target, request(UserMessage("word" * 1000, images=(PNG,))))
    assert reply.parts == (Text(f"{reply.tokens.input} tokens"),) and 1765 < reply.tokens.input < 1800
    error = await failure(ask(target, request("word" * 2000)))
    assert (error.kind, server.overflows, server.rejections) == ("context_overflow", 1, [])
    server.script(Say("Mine.", tokens=Tokens(7, 1)))
    assert (await ask(target)).tokens == Tokens(7, 1)


def test_budgeted_thinking_cannot_join_a_round_of_calls(server):
    server.script("fine")
    thinking = {"type": "enabled", "budget_tokens": 2000}
    for blocks, wanted in (([use("a")], 400), ([THOUGHT, use("a")], 200)):
        messages = [user([CACHED] * 4), assistant(blocks), user([result("a"), WORDS])]
        assert status(server, "anthropic", body(messages, thinking=thinking)) == wanted


async def test_a_request_looks_the_same_on_every_protocol(server, target):
    server.script(Say("Looking.", Call("read", path="a"), tokens=Tokens(1, 2, 3)), "Done.")
    reply = await ask(target)
    await ask(target, request("hello", *said(target, reply), "also", "this"))
    received = server.wait_for_requests(2)[1]
    assert (received.protocol, received.system, received.tools) == (
        target.provider.protocol,
        "Be brief.",
        ["read"],
    )
    assert received.messages == [
        ("user", "hello"),
        ("assistant", "Looking."),
        ("tool", "done"),
        ("user", "also"),
        ("user", "this"),
    ]
    assert (received.last, received.text) == ("this", "hello\nLooking.\ndone\nalso\nthis")
    assert server.ledger == [Tokens(1, 2, 3), Tokens(100, 20)]


async def test_queues_with_a_condition_go_first(server):
    target = endpoint(server, "openai-chat")
    server.script("general", lambda received: received.last.upper())
    server.script("by text", when="child")
    server.script("by test", when=lambda received: len(received.messages) == 2)
    questions = [request("a child"), request("a", "b"), request("a child"), request("echo")]
    replies = [(await ask(target, question)).parts for question in questions]
    assert replies == [(Text(text),) for text in ("by text", "by test", "general", "ECHO")]
    assert "script exhausted" in (await failure(ask(target, HELLO))).message
    assert server.rejections == ["script exhausted"]


def test_closing_releases_held_streams_quietly(capfd):
    with ModelServer() as server:
        server.script(*[Say("held", hold=threading.Event())] * 2)
        left, stayed = (post(server, "openai-chat", body([user()])) for _ in range(2))
        left.close()
        server.wait_for_hangups(1)
    with stayed, pytest.raises(http.client.IncompleteRead):
        stayed.read()
    assert capfd.readouterr().err == ""
