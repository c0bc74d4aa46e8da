"""Streams made from the vendor SDKs' own types, with all their optional fields and other kinds of event."""

import itertools
import json
from functools import partial
from random import Random

from anthropic import types as claude
from google.genai import types as genai
from openai.types import responses
from openai.types.chat import chat_completion_chunk as chat

from tests.providers.helpers import Heard, ask
from tests.providers.sdk_values import by_type, made
from tests.support.model_server import Raw
from tests.support.model_streams import sse
from zsx.core.events import AssistantMessage
from zsx.core.usage import Tokens

NOVEL = {"type": "not.invented.yet", "delta": {"type": "novel"}, "novel": [1]}
TOKENS = Tokens(70, 20, 30)


def split(random, whole, most=3):
    edges = [0, *sorted(random.randint(0, len(whole)) for _ in range(random.randint(0, most))), len(whole)]
    return [whole[start:end] for start, end in itertools.pairwise(edges)]


def chat_events(random, parts):
    make = partial(made, random)

    def chunk(finish=None, **delta):
        choice = make(chat.Choice, index=0, delta=delta | {"novel": 1}, finish_reason=finish)
        return make(chat.ChatCompletionChunk, choices=[choice], usage=None)

    yield make(chat.ChatCompletionChunk, choices=[], usage=None)
    for index, (kind, text) in enumerate(parts):
        if kind == "call":
            yield chunk(tool_calls=[{"index": index, "id": f"c{index}", "function": {"name": "read"}}])
        for piece in split(random, text):
            call = {"tool_calls": [{"index": index, "function": {"arguments": piece}}]}
            yield chunk(
                **{"text": {"content": piece}, "thought": {"reasoning_content": piece}, "call": call}[kind]
            )
    yield chunk("stop")
    counts = {"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 120}
    usage = make(chat.CompletionUsage, **counts, prompt_tokens_details={"cached_tokens": 30})
    yield make(chat.ChatCompletionChunk, choices=[], usage=usage)


def anthropic_events(random, parts):
    make, indexes = partial(made, random), itertools.count()
    blocks = by_type(claude.RawContentBlockStartEvent.model_fields["content_block"].annotation)
    others = sorted(set(blocks) - {"text", "thinking", "tool_use"})

    def block(start, *deltas):
        index = next(indexes)
        yield {"type": "content_block_start", "index": index, "content_block": start}
        yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
        yield make(claude.RawContentBlockStopEvent, index=index)

    caches = {"cache_read_input_tokens": 30, "cache_creation_input_tokens": 0}
    usage = make(claude.Usage, input_tokens=70, **caches, cache_creation=None)
    yield {"type": "message_start", "message": make(claude.Message, content=[], usage=usage)}
    for kind, text in parts:
        yield from block(make(blocks[random.choice(others)]), make(claude.InputJSONDelta))
        yield from (NOVEL, *block(NOVEL | {"text": {"not": "text"}}, {"type": "novel", "text": "aside"}))
        pieces = split(random, text)
        if kind == "text":
            deltas = [make(claude.TextDelta, text=piece) for piece in pieces]
            yield from block(make(blocks["text"], text=""), *deltas, make(claude.CitationsDelta))
        elif kind == "thought":
            deltas = [make(claude.ThinkingDelta, thinking=piece) for piece in pieces]
            yield from block(make(blocks["thinking"], thinking=""), *deltas, make(claude.SignatureDelta))
        else:
            deltas = [make(claude.InputJSONDelta, partial_json=piece) for piece in pieces]
            yield from block(make(blocks["tool_use"], name="read"), *deltas)
    usage = make(claude.MessageDeltaUsage, input_tokens=None, output_tokens=20, **caches, cache_creation=None)
    yield make(claude.RawMessageDeltaEvent, delta={"stop_reason": "end_turn"}, usage=usage)
    yield make(claude.RawMessageStopEvent)


def responses_events(random, parts):
    make, output = partial(made, random), []
    events, items = by_type(responses.ResponseStreamEvent), by_type(responses.ResponseOutputItem)
    streams = {"text": "output_text", "thought": "reasoning_summary_text", "call": "function_call_arguments"}
    read = [f"{name}.delta" for name in (*streams.values(), "refusal", "reasoning_text")]
    read += ["output_item.added", "output_item.done", "completed", "incomplete", "failed"]
    other_events = sorted(set(events) - {"error", *(f"response.{name}" for name in read)})
    other_items = sorted(set(items) - {"message", "reasoning", "function_call"})

    def item(start, finished, *between):
        yield {"type": "response.output_item.added", "output_index": len(output), "item": start}
        yield from between
        yield {"type": "response.output_item.done", "output_index": len(output), "item": start | finished}
        output.append(start | finished)

    for kind, text in parts:
        yield from item(random.choice([NOVEL, make(items[random.choice(other_items)])]), {}, NOVEL)
        start, finished = {
            "text": (
                make(items["message"], content=[]),
                {"content": [make(responses.ResponseOutputText, text=text)]},
            ),
            "thought": (
                make(items["reasoning"], summary=[]),
                {"summary": [{"type": "summary_text", "text": text}]},
            ),
            "call": (make(items["function_call"], name="read", arguments=""), {"arguments": text}),
        }[kind]
        place = {"output_index": len(output), "summary_index": 0}
        deltas = [
            make(events[f"response.{streams[kind]}.delta"], delta=p, **place) for p in split(random, text)
        ]
        yield from item(
            start, finished, *deltas, *(make(events[name]) for name in random.sample(other_events, 3))
        )
    details = {"cached_tokens": 30, "cache_write_tokens": 0}
    usage = make(responses.ResponseUsage, input_tokens=100, output_tokens=20, input_tokens_details=details)
    response = make(responses.Response, status="completed", error=None, usage=usage)
    yield {"type": "response.completed", "response": response | {"output": output}}


def gemini_events(random, parts):
    make = partial(made, random)

    def chunk(*given, finish=None, usage=None):
        candidate = make(genai.Candidate, content={"parts": list(given)}, finishReason=finish)
        whole = make(
            genai.GenerateContentResponse, candidates=[candidate], usageMetadata=usage, promptFeedback=None
        )
        return whole | {"novel": 1}

    for kind, text in parts:
        yield chunk(make(genai.Part, text=None, functionCall=None))
        if kind == "call":
            yield chunk({"functionCall": make(genai.FunctionCall, name="read", args=json.loads(text))})
        else:
            yield chunk(*({"text": piece, "thought": kind == "thought"} for piece in split(random, text)))
    counts = {
        "promptTokenCount": 100,
        "cachedContentTokenCount": 30,
        "candidatesTokenCount": 15,
        "thoughtsTokenCount": 5,
    }
    yield chunk(finish="STOP")
    yield chunk(usage=make(genai.GenerateContentResponseUsageMetadata, **counts))


EVENTS = {
    "openai-chat": chat_events,
    "anthropic": anthropic_events,
    "openai-responses": responses_events,
    "gemini": gemini_events,
}


async def test_any_valid_response_reads_right(server, target, protocol):
    for seed in range(40):
        random = Random(seed)
        kinds = random.choices(["text", "thought", "call"], k=random.randrange(6))
        parts = [
            (kind, json.dumps({"n": n}) if kind == "call" else f"é\u2028{n} ") for n, kind in enumerate(kinds)
        ]
        server.script(Raw(split(random, sse(*EVENTS[protocol](random, parts)), most=30)))
        reply = await ask(target, heard=(heard := Heard()))
        wanted = {
            each: [text for kind, text in parts if kind == each] for each in ("text", "thought", "call")
        }
        message = AssistantMessage(reply.parts)
        assert message.text == "".join(heard.texts) == "".join(wanted["text"]), seed
        assert message.reasoning.replace("\n", "") == "".join(heard.thoughts) == "".join(wanted["thought"]), (
            seed
        )
        assert [json.dumps(call.arguments) for call in message.tool_calls] == wanted["call"], seed
        assert (reply.stop_reason, reply.tokens) == ("tool_calls" if wanted["call"] else "end", TOKENS), seed
