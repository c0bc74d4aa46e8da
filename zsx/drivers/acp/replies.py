"""Logging what an agent says and does, as its updates come."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from zsx.core import events as ev
from zsx.core.endings import unanswered
from zsx.core.errors import ZsxError
from zsx.core.text import terminal_safe
from zsx.core.values import Part, Reasoning, StopReason, Text
from zsx.drivers.acp import wire
from zsx.drivers.acp.calls import Call
from zsx.store.journal import Journal, new_id

_SAVE_EVERY_S = 0.5
_LIVE_LINES = 10


class Replies:
    """`on_step` hears when the last of the running calls is over."""

    def __init__(self, journal: Journal, on_step: Callable[[], None]) -> None:
        self._journal, self._state, self._on_step = journal, journal.state, on_step
        self._text: list[str] = []
        self._reasoning: list[str] = []
        self._message: str | None = None
        self._saved = 0
        self._heard = 0  # pieces, when the timer was set
        self._timer: asyncio.TimerHandle | None = None
        self._calls: dict[str, Call] = {}  # by the agent's id

    @property
    def text(self) -> str:
        return "".join(self._text)

    def say(self, text: str, message: str | None, *, reasoning: bool) -> None:
        if self._text and (reasoning or (message and self._message and message != self._message)):
            self.flush()
        if not text:
            return
        self._message = self._message if reasoning else message
        (self._reasoning if reasoning else self._text).append(text)
        self._journal.show(ev.StreamToken(text, reasoning))
        self._save_soon()

    def take_call(self, update: wire.Call, *, is_asked: bool = False) -> Call:
        """Some agents update a call that they never announced."""
        call = self._calls.get(update.tool_call_id)
        if call is None or (call.is_over and is_asked):
            call = self._calls[update.tool_call_id] = Call(new_id("c"), Path(self._state.cwd))
        if call.is_over:
            return call
        call.take(update)
        if not (call.is_logged or call.is_described or is_asked):
            self._journal.show(ev.CallStreaming(call.name))
            return call
        if not call.is_logged:
            call.is_logged = True
            self.flush("tool_calls", call.part())
            self._journal.record(ev.ToolStarted(call.id))
        if is_asked:
            return call
        if call.status in ("completed", "failed"):
            self._finish(call, *call.ending())
        elif call.status == "in_progress" and (output := call.output):
            tail = terminal_safe(output[-4000:]).rstrip().split("\n")[-_LIVE_LINES:]
            self._journal.show(ev.ToolOutput(call.id, "\n".join(tail)))
        return call

    def refuse(self, call: Call, why: str) -> None:
        """Not every agent reports the end of a call that was denied."""
        if not call.is_over:
            self._finish(call, ev.ToolResult(call.id, call.name, why, True, call.subject))

    def flush(self, stop_reason: StopReason = "end", *calls: Part) -> None:
        if self._timer:
            self._timer.cancel()
        parts: list[Part] = [Reasoning("".join(self._reasoning))] if self._reasoning else []
        parts += [Text(self.text), *calls] if self._text else calls
        self._text, self._reasoning, self._saved, self._timer = [], [], 0, None
        if parts:
            self._journal.record(ev.AssistantMessage(tuple(parts), self._state.model, stop_reason))

    def start_afresh(self) -> None:
        """Before a prompt, and when the agent has gone: what it did between turns is closed."""
        self.flush()
        self._calls.clear()
        if not self._state.in_turn and self._state.pending_tools:
            self._journal.record(*(unanswered(tool, "failed") for tool in self._state.pending_tools))

    def end_turn(self, stop_reason: StopReason) -> None:
        """The turn's ending gives each open call its result, so a late one must not give a second."""
        self.flush(stop_reason)
        for call in self._calls.values():
            call.is_over = True

    def _finish(self, call: Call, *events: ev.StoredEvent) -> None:
        call.is_over = True
        self.flush()
        self._journal.record(*events)
        if not self._state.pending_tools:
            self._on_step()

    def _save_soon(self) -> None:
        if self._timer is None:
            self._heard = len(self._text) + len(self._reasoning)
            self._timer = asyncio.get_running_loop().call_later(_SAVE_EVERY_S, self._save)

    def _save(self) -> None:
        """Between turns nothing marks the end of a reply but a pause."""
        self._timer = None
        if self._state.in_turn:
            with suppress(ZsxError):  # logging the finished reply will meet the same trouble, and report it
                self._journal.log.extend_partial_reply(self._state.id, "".join(self._text[self._saved :]))
                self._saved = len(self._text)
        elif len(self._text) + len(self._reasoning) == self._heard:
            self.flush()
        else:
            self._save_soon()
