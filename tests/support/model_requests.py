"""Reads requests as the hosted services do, and refuses what they refuse."""

import hashlib
import json
import re
from dataclasses import dataclass, field


class Rejected(Exception):
    pass


@dataclass
class Received:
    """`messages` has one (role, text) for each user text, assistant message and tool result."""

    protocol: str
    body: dict
    headers: dict  # names in lower case
    system: str = ""
    tools: list = field(default_factory=list)
    messages: list = field(default_factory=list)

    @property
    def last(self):
        return self.messages[-1][1]

    @property
    def text(self):
        return "\n".join(text for _, text in self.messages)

    @property
    def first_prompt(self):
        return next((text for role, text in self.messages if role == "user"), "")


def signature(model, thinking):
    return hashlib.sha256(json.dumps([model, thinking]).encode()).hexdigest()


def read_request(protocol, raw, headers):
    try:
        body = json.loads(raw.decode())
        json.dumps(body, ensure_ascii=False, allow_nan=False).encode()
    except ValueError as error:
        raise Rejected(f"the body is not valid UTF-8 JSON: {error}") from error
    received = Received(protocol, body, headers)
    try:
        _require(body["model"] and body["messages"], "model and messages must not be empty")
        _require(body.get("stream") is True, "this server only streams")
        _require(body.get("tools") != [], "tools must not be an empty list")
        (_read_anthropic if protocol == "anthropic" else _read_chat)(received, body)
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise Rejected(f"the request has the wrong shape: {error!r}") from error
    return received


def _require(condition, complaint):
    if not condition:
        raise Rejected(complaint)


def _blocks(content):
    _require(content, "content must not be empty")
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _text(block):
    _require(block["text"].strip(), "content must not be empty or only whitespace")
    return block["text"]


def _texts(content):
    return [_text(block) for block in _blocks(content)]


class _Calls:
    """Each call must be answered once, before anything else is said."""

    def __init__(self):
        self._open = []
        self._answered = []

    def open(self, id, name):
        _require(re.fullmatch(r"[\w-]{1,64}", name, re.ASCII), f"ill-formed tool name {name!r}")
        _require(id and id not in self._open, f"missing or duplicate tool call id {id!r}")
        self._open.append(id)

    def answer(self, id):
        _require(id not in self._answered, f"tool call {id!r} is answered twice")
        _require(id in self._open, f"orphaned tool result {id!r}")
        self._open.remove(id)
        self._answered.append(id)

    def settle(self):
        _require(not self._open, f"unanswered tool calls {self._open}")
        self._answered.clear()


def _read_chat(received, body):
    received.tools = [tool["function"]["name"] for tool in body.get("tools", [])]
    calls = _Calls()
    for message in body["messages"]:
        role, content = message["role"], message.get("content")
        if role == "tool":
            calls.answer(message["tool_call_id"])
            received.messages.append((role, "".join(_texts(content))))
            continue
        calls.settle()
        if role == "system":
            received.system += "".join(_texts(content))
        elif role == "user":
            received.messages += [(role, text) for text in _texts(content)]
        else:
            _require(role == "assistant", f"unknown role {role!r}")
            _require(message.get("tool_calls") != [], "tool_calls must not be an empty list")
            only_calls = content is None and message.get("tool_calls")
            received.messages.append((role, "" if only_calls else "".join(_texts(content))))
            for call in message.get("tool_calls", []):
                arguments = json.loads(call["function"]["arguments"])
                _require(isinstance(arguments, dict), "arguments must be a JSON object")
                calls.open(call["id"], call["function"]["name"])
    calls.settle()


def _read_anthropic(received, body):
    _require(received.headers.get("anthropic-version"), "the anthropic-version header is required")
    _require(body["max_tokens"] >= 1, "max_tokens must be positive")
    received.tools = [tool["name"] for tool in body.get("tools", [])]
    system = _blocks(body["system"]) if "system" in body else []
    received.system = "".join(map(_text, system))
    calls = _Calls()
    all_blocks = []
    turn = []  # the assistant's messages since the last user message that held no tool result
    for message in body["messages"]:
        blocks = _blocks(message["content"])
        all_blocks += blocks
        if message["role"] == "user":
            _read_anthropic_user(received, blocks, calls)
            turn = turn if blocks[0]["type"] == "tool_result" else []
        else:
            _require(message["role"] == "assistant", f"unknown role {message['role']!r}")
            _read_anthropic_assistant(received, blocks, calls)
            turn.append(blocks)
    calls.settle()
    _require(body["messages"][-1]["role"] == "user", "the final message must be the user's")
    ids = [block["id"] for block in all_blocks if block["type"] == "tool_use"]
    _require(len(ids) == len(set(ids)), "duplicate tool_use ids")
    marked = [
        item for item in (body, *system, *body.get("tools", []), *all_blocks) if "cache_control" in item
    ]
    _require(len(marked) <= 4, "more than 4 cache_control markers")
    if body.get("thinking", {}).get("type") == "enabled":
        _require(1024 <= body["thinking"]["budget_tokens"] < body["max_tokens"], "bad thinking.budget_tokens")
        _require(not turn or turn[0][0]["type"] == "thinking", "the turn must start with a thinking block")


def _read_anthropic_user(received, blocks, calls):
    is_result = [block["type"] == "tool_result" for block in blocks]
    _require(is_result == sorted(is_result, reverse=True), "tool_result blocks must come first")
    for block in blocks:
        if block["type"] == "tool_result":
            calls.answer(block["tool_use_id"])
            received.messages.append(("tool", "".join(_texts(block["content"]))))
        else:
            received.messages.append(("user", _text(block)))
    calls.settle()


def _read_anthropic_assistant(received, blocks, calls):
    calls.settle()
    _require(blocks[-1]["type"] != "thinking", "a message cannot end with a thinking block")
    text = ""
    for block in blocks:
        if block["type"] == "tool_use":
            _require(
                re.fullmatch(r"[\w-]+", block["id"], re.ASCII), f"ill-formed tool_use id {block['id']!r}"
            )
            _require(isinstance(block["input"], dict), "input must be an object")
            calls.open(block["id"], block["name"])
        elif block["type"] == "thinking":
            signed = signature(received.body["model"], block["thinking"])
            intact = block == {"type": "thinking", "thinking": block["thinking"], "signature": signed}
            _require(intact, "invalid signature in thinking block")
        elif block["type"] != "redacted_thinking":
            text += _text(block)
    received.messages.append(("assistant", text))
