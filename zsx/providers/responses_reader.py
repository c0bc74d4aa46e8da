"""Reads a stream of OpenAI's Responses protocol."""

from typing import Any

import msgspec
from msgspec import Struct

from zsx.core.usage import Tokens
from zsx.core.values import StopReason
from zsx.providers import wire_json
from zsx.providers.adapter import Json, Reader, StreamFailed
from zsx.providers.draft import CallDraft, Draft, Thought, Words


class _InputDetails(Struct):
    cached_tokens: int | None = None
    cache_write_tokens: int | None = None


class _Usage(Struct):
    input_tokens: int | None = None
    output_tokens: int | None = None
    input_tokens_details: _InputDetails | None = None
    cost_in_usd_ticks: int | None = None


class _Incomplete(Struct):
    reason: str | None = None


class _Response(Struct):
    id: str | None = None
    status: str | None = None
    store: bool | None = None
    output: list[Json] | None = None
    usage: _Usage | None = None
    incomplete_details: _Incomplete | None = None
    error: Any = None


class _Event(Struct):
    type: str = ""
    output_index: int | None = None
    item_id: str | None = None
    summary_index: int | None = None
    delta: str | None = None
    item: Json | None = None
    response: _Response | None = None
    error: Any = None
    code: Any = None
    message: Any = None
    param: Any = None


_EVENTS = msgspec.json.Decoder(_Event)
_DELTAS = {
    "response.output_text.delta": "message",
    "response.refusal.delta": "message",
    "response.reasoning_summary_text.delta": "reasoning",
    "response.reasoning_text.delta": "reasoning",
    "response.function_call_arguments.delta": "function_call",
}
_KINDS = ("reasoning", "message", "function_call")
_ENDINGS = ("response.completed", "response.incomplete", "response.failed")
_ITEM_EVENTS = ("response.output_item.added", "response.output_item.done")
_KNOWN_TYPES = ("error", *_DELTAS, *_ITEM_EVENTS, *_ENDINGS)
_STOP_REASONS: dict[str, StopReason] = {"content_filter": "refusal", "steered": "pause"}


class _Output:
    """One item of the response."""

    def __init__(self, kind: str, words: Words, index: int | None) -> None:
        self.kind, self.words, self.index = kind, words, index
        self.ids: set[str] = set()
        self.summary_index: int | None = None
        self.is_done = False


class ResponsesReader(Reader):
    def __init__(self, draft: Draft) -> None:
        super().__init__(draft)
        self._outputs: list[_Output] = []
        self._refused = False

    def read(self, data: bytes) -> bool:
        if data == b"[DONE]":  # from gateways
            return False
        if (event := wire_json.decode_event(_EVENTS, data, _KNOWN_TYPES)) is None:
            return False
        if event.type in _DELTAS and event.delta:
            kind, index = _DELTAS[event.type], event.output_index
            output = self._open(kind, index, {event.item_id or ""}, -1) or self._add(kind, index)
            if output.summary_index not in (None, event.summary_index):
                output.words.add("\n\n")
            output.summary_index = event.summary_index
            output.words.add(event.delta)
            self._refused |= event.type == "response.refusal.delta"
        elif event.type in _ITEM_EVENTS:
            self.draft.progress += 1
            if (item := event.item) and (kind := _string(item, "type")) in _KINDS:
                is_done = event.type.endswith("done")
                known = self._open(kind, event.output_index, _ids(item), 0) if is_done else None
                self._take(known or self._add(kind, event.output_index), item, is_done=is_done)
        elif event.type in _ENDINGS:
            self._finish(event.type.removeprefix("response."), event.response or _Response())
            return True
        elif event.type == "error" or (event.error and not event.type):
            raise StreamFailed(
                event.error or {"message": event.message, "code": event.code, "param": event.param}
            )
        return False

    def _open(self, kind: str, index: int | None, ids: set[str], otherwise: int) -> _Output | None:
        """The unfinished item that an event is about. Some servers give no index, and no id or a changing one."""
        outputs = [output for output in self._outputs if output.kind == kind and not output.is_done]
        if index is not None:
            outputs = [output for output in outputs if output.index in (index, None)]
        outputs = [output for output in outputs if output.ids & ids] or outputs
        return outputs[otherwise] if outputs else None

    def _add(self, kind: str, index: int | None) -> _Output:
        start = {"message": self.draft.new_text, "reasoning": self.draft.new_thought}.get(
            kind, self.draft.new_call
        )
        self._outputs.append(output := _Output(kind, start(), index))
        return output

    def _take(self, output: _Output, item: Json, *, is_done: bool) -> None:
        """The finished item is trusted over its deltas."""
        output.ids |= _ids(item)
        output.is_done, words = is_done, output.words
        if isinstance(words, CallDraft):
            self.draft.name_call(words, _string(item, "call_id"), _string(item, "name"))
        if not is_done:
            return
        if isinstance(words, Thought):
            words.settle("\n\n".join(_texts(item.get("summary")) or _texts(item.get("content"))))
            if item.get("encrypted_content") or item.get("content"):  # else only a store could give it back
                whole = {key: value for key, value in item.items() if value and key != "status"}
                words.opaque = lambda _: {"summary": [], **whole}
            return
        arguments = item.get("arguments")
        if isinstance(words, CallDraft):
            words.settle(
                wire_json.encode(arguments).decode()
                if isinstance(arguments, dict)
                else _string(item, "arguments")
            )
        else:
            refusals = _texts(item.get("content"), "refusal")
            words.settle("".join(_texts(item.get("content")) + refusals))
            self._refused |= bool(refusals)
        keys = ("id", "phase") if any(other.kind == "reasoning" for other in self._outputs) else ("phase",)
        words.kept = {key: value for key in keys if (value := _string(item, key))} or None

    def _finish(self, ending: str, response: _Response) -> None:
        if usage := response.usage:
            details = usage.input_tokens_details or _InputDetails()
            read, written = max(0, details.cached_tokens or 0), max(0, details.cache_write_tokens or 0)
            uncached, said = (
                max(0, (usage.input_tokens or 0) - read - written),
                max(0, usage.output_tokens or 0),
            )
            if uncached or read or written or said:
                self.draft.count(Tokens(uncached, said, read, written))
            if usage.cost_in_usd_ticks is not None:
                self.draft.billed_ticks = max(0, usage.cost_in_usd_ticks)
        streamed = {kind: iter([o for o in self._outputs if o.kind == kind]) for kind in _KINDS}
        for item in response.output or ():  # some servers finish an item, or seal its reasoning, only here
            if (kind := _string(item, "type")) in _KINDS:
                output = next(streamed[kind], None) or self._add(kind, None)
                if not output.is_done or (isinstance(output.words, Thought) and not output.words.opaque):
                    self._take(output, item, is_done=True)
        status = response.status if response.status in ("incomplete", "failed") else ending
        if status == "failed" or response.error:
            raise StreamFailed(response.error or "The response failed.")
        if status == "incomplete":
            reason = (response.incomplete_details or _Incomplete()).reason or status
            self.draft.stop(_STOP_REASONS.get(reason, "length"), reason)
        else:
            self.draft.stop("refusal" if self._refused else "end", status)
        self.draft.response_id = None if response.store is False else response.id


def _string(item: Json, key: str) -> str:
    return value if isinstance(value := item.get(key), str) else ""


def _ids(item: Json) -> set[str]:
    return {_string(item, "id"), _string(item, "call_id")} - {""}


def _texts(parts: object, key: str = "text") -> list[str]:
    found = (
        (_string(part, key) for part in parts if isinstance(part, dict)) if isinstance(parts, list) else ()
    )
    return [text for text in found if text]
