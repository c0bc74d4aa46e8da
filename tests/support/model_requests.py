"""Reads requests as the hosted services do, and refuses what they refuse."""

import json
import re

from tests.support.model_checks import (
    Calls,
    Received,
    Rejected,
    filled,
    parsed_arguments,
    require,
    signature,
)

_UNSIGNED = "skip_thought_signature_validator"
_REFUSED_THINKING = {
    r"fable|mythos|opus-5-[56]|sonnet-5-6": ("disabled", "between_tools"),
    r"opus-4-[78]|\w+-5": ("enabled",),
    r"\w+-4-5": ("adaptive",),
}


def read_request(protocol, raw, headers, model, stored):
    """`model` is the one in the path, if any. `stored` has the items of each stored response, by its id."""
    try:
        body = json.loads(raw.decode())
        json.dumps(body, ensure_ascii=False, allow_nan=False).encode()
    except ValueError as error:
        raise Rejected(f"the body is not valid UTF-8 JSON: {error}") from error
    try:
        received = Received(protocol, body, headers, model or body["model"])
        require(received.model, "model must not be empty")
        require(protocol == "gemini" or body.get("stream") is True, "this server only streams")
        require(body.get("tools") != [], "tools must not be an empty list")
        if previous := body.get("previous_response_id"):
            require(previous in stored, f"Previous response with id '{previous}' not found.")
            received.items += stored[previous]
        _READERS[protocol](received, body)
        require(received.messages or received.images, "the conversation must not be empty")
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise Rejected(f"the request has the wrong shape: {error!r}") from error
    return received


def _blocks(content, kind="text"):
    require(content, "content must not be empty")
    return [{"type": kind, "text": content}] if isinstance(content, str) else content


def _text(block, kind="text"):
    require(block["type"] == kind, f"a block of type {block['type']!r} is not allowed here")
    return filled(block["text"])


def _joined(content, kind="text"):
    return "".join(_text(block, kind) for block in _blocks(content, kind))


def _read_chat(received, body):
    for function in (tool["function"] for tool in body.get("tools", [])):
        received.add_tool(function["name"], function["description"], function["parameters"])
    calls = Calls(received)
    for message in body["messages"]:
        role, content = message["role"], message.get("content")
        if role == "tool":
            calls.answer(message["tool_call_id"], _joined(content))
            continue
        calls.settle()
        if role == "system":
            received.system += _joined(content)
        elif role == "user":
            for block in _blocks(content):
                if block["type"] == "image_url":
                    received.add_image_url(block["image_url"]["url"])
                else:
                    received.add_prompt(_text(block))
        else:
            require(role == "assistant", f"unknown role {role!r}")
            require(message.get("tool_calls") != [], "tool_calls must not be an empty list")
            only_calls = content is None and message.get("tool_calls")
            received.messages.append((role, "" if only_calls else _joined(content)))
            received.count(message.get("reasoning_content", ""))
            for call in message.get("tool_calls", []):
                calls.open(
                    call["id"], call["function"]["name"], parsed_arguments(call["function"]["arguments"])
                )
    calls.settle()


def _read_anthropic(received, body):
    require(received.headers.get("anthropic-version"), "the anthropic-version header is required")
    require(body["max_tokens"] >= 1, "max_tokens must be positive")
    for tool in body.get("tools", []):
        received.add_tool(tool["name"], tool["description"], tool["input_schema"])
    system = _blocks(body["system"]) if "system" in body else []
    received.system = "".join(map(_text, system))
    calls = Calls(received)
    all_blocks = []
    turn = []  # the assistant's messages since the last user message that held no tool result
    for message in body["messages"]:
        blocks = _blocks(message["content"])
        all_blocks += blocks
        if message["role"] == "user":
            _read_anthropic_user(received, blocks, calls)
            turn = turn if blocks[0]["type"] == "tool_result" else []
        else:
            require(message["role"] == "assistant", f"unknown role {message['role']!r}")
            _read_anthropic_assistant(received, blocks, calls)
            turn.append(blocks)
    calls.settle()
    require(body["messages"][0]["role"] == "user", "the first message must be the user's")
    require(body["messages"][-1]["role"] == "user", "the final message must be the user's")
    ids = [block["id"] for block in all_blocks if block["type"] == "tool_use"]
    require(len(ids) == len(set(ids)), "duplicate tool_use ids")
    marked = [
        item for item in (body, *system, *body.get("tools", []), *all_blocks) if "cache_control" in item
    ]
    require(len(marked) <= 4, "more than 4 cache_control markers")
    thinking = body.get("thinking", {}).get("type")
    for models, refused in _REFUSED_THINKING.items():
        is_refused = thinking in refused and re.match(f"claude-({models})", received.model)
        require(not is_refused, f'"thinking.type.{thinking}" is not supported for this model')
    if thinking == "enabled":
        require(1024 <= body["thinking"]["budget_tokens"] < body["max_tokens"], "bad thinking.budget_tokens")
        require(not turn or turn[0][0]["type"] == "thinking", "the turn must start with a thinking block")


def _read_anthropic_user(received, blocks, calls):
    def words(block):
        if block["type"] != "image":
            return _text(block)
        received.add_image(block["source"]["media_type"], block["source"]["data"])
        return ""

    is_result = [block["type"] == "tool_result" for block in blocks]
    require(is_result == sorted(is_result, reverse=True), "tool_result blocks must come first")
    for block in blocks:
        if block["type"] == "tool_result":
            calls.answer(block["tool_use_id"], "".join(map(words, _blocks(block["content"]))))
        elif text := words(block):
            received.add_prompt(text)
    calls.settle()


def _read_anthropic_assistant(received, blocks, calls):
    calls.settle()
    require(blocks[-1]["type"] != "thinking", "a message cannot end with a thinking block")
    text = ""
    for block in blocks:
        if block["type"] == "tool_use":
            require(re.fullmatch(r"[\w-]+", block["id"], re.ASCII), f"ill-formed tool_use id {block['id']!r}")
            calls.open(block["id"], block["name"], block["input"])
        elif block["type"] == "thinking":
            signed = signature(received.model, block["thinking"])
            intact = block == {"type": "thinking", "thinking": block["thinking"], "signature": signed}
            require(intact, "Invalid `signature` in `thinking` block")
            received.count(block["thinking"])
        elif block["type"] != "redacted_thinking":
            text += _text(block)
    received.messages.append(("assistant", text))


def _read_responses(received, body):
    def words(block):
        if block["type"] != "input_image":
            return _text(block, "input_text")
        received.add_image_url(block["image_url"])
        return ""

    for tool in body.get("tools", []):
        require(tool["strict"] is False, "Invalid schema: in strict mode, every property must be required")
        received.add_tool(tool["name"], tool["description"], tool["parameters"])
    require(body["input"], "input must not be empty")
    require(body.get("max_output_tokens", 16) >= 16, "max_output_tokens must be at least 16")
    received.system = body.get("instructions", "")
    received.items += body["input"]
    _check_item_ids(received, body["input"])
    calls, is_replying = Calls(received), False
    for index, item in enumerate(received.items):
        is_stored = index < len(received.items) - len(body["input"])  # it then stands as the model wrote it
        kind, was_replying = item.get("type", "message"), is_replying
        is_replying = kind in ("reasoning", "function_call") or item.get("role") == "assistant"
        if kind == "function_call_output":
            calls.answer(item["call_id"], "".join(map(words, _blocks(item["output"], "input_text"))))
            continue
        if not (is_replying and was_replying):
            calls.settle()
            received.messages += [("assistant", "")] * is_replying
        if kind == "reasoning":
            received.count(*(part["text"] for part in item["summary"]))
        elif kind == "function_call":
            require(len(item["call_id"]) <= 64, "call_id is too long")
            calls.open(
                item["call_id"],
                item["name"],
                {"": item["arguments"]} if is_stored else parsed_arguments(item["arguments"]),
            )
        elif is_replying:
            said = (
                item["content"][0]["text"]
                if is_stored and "id" in item
                else _joined(item["content"], "output_text")
            )
            received.messages[-1] = ("assistant", received.last + said)
        elif item.get("role") == "developer":
            received.system += _joined(item["content"], "input_text")
        else:
            require((kind, item["role"]) == ("message", "user"), f"unknown item {kind!r}")
            for text in filter(None, map(words, _blocks(item["content"], "input_text"))):
                received.add_prompt(text)
    calls.settle()


def _check_item_ids(received, items):
    """Ids are KIND_RESPONSE_INDEX, and RESPONSE ends in "r" if that response began with reasoning."""
    ids = [item["id"] for item in received.items if "id" in item]
    require(len(ids) == len(set(ids)), "Duplicate item found. Remove duplicate items from your input.")
    reasoned = set()
    for item, following in zip(items, [*items[1:], {}], strict=True):
        id = item.get("id", "")
        response = id.partition("_")[2].partition("_")[0]
        if item.get("type") == "reasoning":
            require("encrypted_content" in item, f"Item with id '{id}' not found. Items are not persisted.")
            sealed = signature(received.model, [id, item["summary"]])
            require(
                item["encrypted_content"] == sealed,
                f"The encrypted content for item {id} could not be verified.",
            )
            complaint = f"Item '{id}' of type 'reasoning' was provided without its required following item."
            require(f"_{response}_" in following.get("id", ""), complaint)
            reasoned.add(response)
        elif id:
            prefix = "fc_" if item["type"] == "function_call" else "msg_"
            require(id.startswith(prefix), f"Invalid id {id!r}. Expected an ID that begins with {prefix!r}.")
            complaint = f"Item '{id}' was provided without its required 'reasoning' item."
            require(not response.endswith("r") or response in reasoned, complaint)


def _read_gemini(received, body):
    unknown = set(body) - {"contents", "systemInstruction", "tools", "toolConfig", "generationConfig"}
    require(not unknown, f"Invalid JSON payload received. Unknown name {unknown}")
    for tool in body.get("tools", []):
        for function in tool["functionDeclarations"]:
            received.add_tool(function["name"], function["description"], function["parametersJsonSchema"])
    if "systemInstruction" in body:
        received.system = "".join(filled(part["text"]) for part in body["systemInstruction"]["parts"])
    thinking = body.get("generationConfig", {}).get("thinkingConfig", {})
    require(
        not {"thinkingLevel", "thinkingBudget"} <= set(thinking), "set only one of thinking budget and level"
    )
    contents = body["contents"]
    require(contents[0]["role"] == contents[-1]["role"] == "user", "the user must speak first and last")
    waiting, is_unsigned, role = [], False, None
    for content in contents:
        require(parts := content["parts"], "contents.parts must not be empty")
        results = [part["functionResponse"] for part in parts if "functionResponse" in part]
        require(waiting or not results, "orphaned function response: it must come right after a call turn")
        require(
            len(results) == len(waiting), "unanswered calls: the number of function responses must be equal"
        )
        if content["role"] == "model":
            require(
                role != "model" and not results, "a model turn must follow a user turn or a function response"
            )
            first, waiting = _read_gemini_reply(received, parts)
            is_unsigned |= bool(first) and "thoughtSignature" not in first
        else:
            require(content["role"] == "user", f"unknown role {content['role']!r}")
            require(len(results) in (0, len(parts)), "function responses must have a turn to themselves")
            _read_gemini_results(received, waiting, results)
            for part in () if results else parts:
                if "inlineData" in part:
                    received.add_image(part["inlineData"]["mimeType"], part["inlineData"]["data"])
                else:
                    received.add_prompt(part["text"])
                is_unsigned = False  # a new turn begins, and only the current one is checked
            waiting = []
        role = content["role"]
    require(not is_unsigned, "Function call is missing a thought_signature in functionCall parts.")


def _read_gemini_reply(received, parts):
    """The part of the first call, and all the calls."""
    text = ""
    for part in parts:
        require(("text" in part) != ("functionCall" in part), "a part must have exactly one kind of data")
        kind = (
            part["functionCall"]["name"] if "functionCall" in part else "thought" if "thought" in part else ""
        )
        if "thoughtSignature" in part:
            require(
                part["thoughtSignature"] in (_UNSIGNED, signature(received.model, kind)),
                "Corrupted thought signature.",
            )
        if part.get("thought"):
            received.count(part["text"])
        elif "text" in part and (part["text"] or "thoughtSignature" not in part):
            text += filled(part["text"])
    received.messages.append(("assistant", text))
    calling = [part for part in parts if "functionCall" in part]
    return next(iter(calling), None), [part["functionCall"] for part in calling]


def _read_gemini_results(received, waiting, results):
    calls = Calls(received)
    for number, (call, result) in enumerate(zip(waiting, results, strict=True), 1):
        require(
            call["name"] == result["name"],
            f"the function response {result['name']!r} does not match its call",
        )
        calls.open(call.get("id", number), call["name"], call.get("args", {}))
        (outcome,) = result["response"].values()
        calls.answer(result.get("id", number), outcome)
        for image in (part["inlineData"] for part in result.get("parts", [])):
            require(
                not re.search(r"gemini-[12]", received.model),
                "Multimodal function responses are not supported",
            )
            received.add_image(image["mimeType"], image["data"])


_READERS = {
    "openai-chat": _read_chat,
    "anthropic": _read_anthropic,
    "openai-responses": _read_responses,
    "gemini": _read_gemini,
}
