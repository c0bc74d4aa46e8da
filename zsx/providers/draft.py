"""A reply while it arrives, in no protocol's terms."""

import os
from collections.abc import Callable
from typing import Any

from zsx.core.model import CutOffCall, Reply, StreamListener
from zsx.core.text import valid_data, valid_text
from zsx.core.usage import TOO_MANY_TICKS, TOO_MANY_TOKENS, Tokens
from zsx.core.values import Part, Reasoning, StopReason, Text, ToolCall
from zsx.providers.wire_json import parse_object

_HALVES = "surrogatepass"


class Words:
    """Text that comes in pieces. Half a surrogate pair waits for the other half before anyone hears it."""

    kept: dict[str, Any] | None = None  # what the provider needs back with a text or a call

    def __init__(self, draft: "Draft", announce: Callable[[str], None] | None = None) -> None:
        self._draft = draft
        self._announce = announce
        self._bytes = bytearray()  # a list of tokens would take ten times the room
        self._half = ""

    def add(self, piece: str) -> None:
        if not piece:
            return
        self._draft.progress += 1
        self._bytes += piece.encode("utf-8", _HALVES)
        if self._announce:
            piece, self._half = self._half + piece, ""
            if "\ud800" <= piece[-1] <= "\udbff":
                piece, self._half = piece[:-1], piece[-1]
            if piece:
                self._announce(valid_text(piece))

    def settle(self, whole: str) -> None:
        """Take the server's word for the finished text, if it gives one."""
        so_far = self._bytes.decode("utf-8", _HALVES)
        if whole.startswith(so_far):
            self.add(whole[len(so_far) :])
        elif whole:
            self._bytes = bytearray(whole, "utf-8", _HALVES)

    @property
    def text(self) -> str:
        return valid_text(self._bytes.decode("utf-8", _HALVES))


class Thought(Words):
    # Given the finished text, what the provider needs back.
    opaque: Callable[[str], dict[str, Any] | None] | None = None


class CallDraft(Words):
    """Its text is the arguments."""

    id = ""
    name = ""


class Draft:
    def __init__(self, listener: StreamListener) -> None:
        self._listener = listener
        self._parts: list[Words] = []
        self.progress = 0  # grows with anything new, so pings and empty deltas leave it alone
        self.stop_reason: StopReason | None = None
        self.raw_stop_reason: str | None = None
        self.tokens: Tokens | None = None
        self.billed_ticks: int | None = None
        self.response_id: str | None = None

    def new_text(self) -> Words:
        self._add(words := Words(self, self._listener.on_text))
        return words

    def new_thought(self) -> Thought:
        self._add(thought := Thought(self, self._listener.on_reasoning))
        return thought

    def new_call(self) -> CallDraft:
        self._add(call := CallDraft(self))
        return call

    def name_call(self, call: CallDraft, id: str | None, name: str | None) -> None:
        """The first id and name stand: some servers repeat them in every delta."""
        call.id = call.id or id or ""
        if name and not call.name:
            call.name = valid_text(name)
            self._listener.on_call(call.name)

    def count(self, tokens: Tokens) -> None:
        if tokens != self.tokens and tokens.prompt + tokens.output + tokens.cache_write_1h < TOO_MANY_TOKENS:
            self.tokens = tokens
            self.progress += 1
            self._listener.on_usage(tokens)

    def stop(self, reason: StopReason, raw: str) -> None:
        self.stop_reason, self.raw_stop_reason = reason, valid_text(raw)

    def reply(self, *, failed: bool = False) -> Reply:
        stop_reason = "error" if failed else self.stop_reason or "end"
        cut_short = stop_reason not in ("end", "tool_calls")
        calls = [part for part in self._parts if isinstance(part, CallDraft)]
        _make_ids_unique(calls)
        parts: list[Part] = []
        cut_off = []
        for part in self._parts:
            text = part.text
            if isinstance(part, CallDraft):
                arguments = parse_object(text) if text.strip() or cut_short else {}
                if arguments is None and cut_short and part is calls[-1]:
                    cut_off.append(CutOffCall(part.id, part.name, text))
                elif part.name or text.strip():
                    malformed = text if arguments is None and text.strip() else None
                    parts.append(
                        ToolCall(part.id, part.name, arguments or {}, malformed, valid_data(part.kept))
                    )
            elif isinstance(part, Thought):
                opaque = part.opaque(text) if part.opaque else None
                if text or opaque:
                    parts.append(Reasoning(text, valid_data(opaque)))
            elif text:
                parts.append(Text(text, valid_data(part.kept)))
        if not cut_short:  # servers finish with "stop" after calls, and with "tool_calls" after none
            stop_reason = "tool_calls" if any(isinstance(part, ToolCall) for part in parts) else "end"
        response_id = self.response_id and valid_text(self.response_id)
        return Reply(
            tuple(parts),
            stop_reason,
            self.raw_stop_reason,
            self.tokens,
            self.billed_ticks if (self.billed_ticks or 0) < TOO_MANY_TICKS else None,
            tuple(cut_off),
            response_id,
        )

    def _add(self, part: Words) -> None:
        self._parts.append(part)
        self.progress += 1


def _make_ids_unique(calls: list[CallDraft]) -> None:
    taken = {""}
    for call in calls:
        call.id = valid_text(call.id)
        if call.id in taken:
            call.id = f"call_{os.urandom(12).hex()}"
        taken.add(call.id)
