"""One attempt's reply: streamed to the screen, and logged with its usage."""

import asyncio
import secrets
import time

from msgspec.structs import replace

from zsx.agent.agent import Agent
from zsx.agent.lessons.rules import holds_secret, plain
from zsx.agent.scope import Connection
from zsx.core import events as ev
from zsx.core.errors import ZsxError
from zsx.core.keys import MASK
from zsx.core.model import Reply
from zsx.core.text import with_texts
from zsx.core.usage import Tokens
from zsx.core.values import Part, Reasoning, StopReason, Text, ToolCall
from zsx.store.log import now_ms

_SAVE_EVERY_S = 0.5
_CROWD = 8  # subagents at work: of more, each is read in fewer and larger pieces, as if off screen


class Stream:
    """Hears one attempt."""

    def __init__(self, agent: Agent, connection: Connection) -> None:
        self._agent = agent
        self._journal = agent.journal
        self._connection = connection
        self._text: list[str] = []
        self._reasoning: list[str] = []
        self._unshown: list[str] = []  # tokens that came in one read, to be shown as one
        self._is_reasoning = False  # those
        self._tokens: Tokens | None = None
        self._started = time.monotonic()
        self._saved = 0
        session = agent.scope.root.state
        self._is_in_crowd = (
            agent.depth > 0 and len(session.active_subagents) - session.subagent_queue > _CROWD
        )
        self._save_timer: asyncio.TimerHandle | None = None

    def is_on_screen(self) -> bool:
        return not self._is_in_crowd and self._agent.scope.root.is_on_screen()

    def on_text(self, text: str) -> None:
        self._show_soon(text, False)
        if self._save_timer is None:
            self._save_timer = asyncio.get_running_loop().call_later(_SAVE_EVERY_S, self._save)

    def on_reasoning(self, text: str) -> None:
        self._show_soon(text, True)

    def on_call(self, name: str) -> None:
        self._show()
        self._journal.show(ev.CallStreaming(name))

    def on_usage(self, tokens: Tokens) -> None:
        self._tokens = tokens

    def so_far(self, stop_reason: StopReason) -> Reply:
        self._show()
        parts: list[Part] = [Reasoning("".join(self._reasoning))] if self._reasoning else []
        parts += [Text("".join(self._text))] if self._text else []
        return Reply(tuple(parts), stop_reason, tokens=self._tokens)

    def finish(self, reply: Reply, *, cut_short: bool) -> None:
        self._show()
        usage = self._usage(reply, cut_short)
        if reply.parts or not cut_short:
            parts = tuple(map(self._fit_to_log, reply.parts))
            self._journal.record(
                ev.AssistantMessage(parts, usage.model, reply.stop_reason, reply.response_id), usage
            )
        else:
            self._journal.record(usage)

    def _fit_to_log(self, part: Part) -> Part:
        """A secret that `remember` will refuse is not kept in its call either."""
        if not (isinstance(part, ToolCall) and part.name == "remember"):
            return part
        variables = self._agent.scope.workspace.hidden_variables

        def hidden(text: str) -> str:
            return MASK if holds_secret(plain(text), variables) else text

        return replace(
            part, arguments=with_texts(hidden, part.arguments), malformed=with_texts(hidden, part.malformed)
        )

    def _usage(self, reply: Reply, cut_short: bool, *, is_compaction: bool = False) -> ev.UsageRecorded:
        """A subagent's is logged in its owner here."""
        name, facts = self._connection.name, self._connection.facts
        cost = reply.billed_ticks
        if cost is None and reply.tokens:
            cost = facts.cost(reply.tokens, now_ms())
        elapsed_ms = round((time.monotonic() - self._started) * 1000)
        incomplete = cut_short or reply.tokens is None
        tokens, request = reply.tokens or Tokens(), f"zsx {secrets.token_hex(10)}"
        usage = ev.UsageRecorded(
            name,
            tokens,
            cost,
            elapsed_ms,
            facts.context_window,
            incomplete,
            None,
            request,
            is_compaction=is_compaction,
        )
        if self._agent.subagent_id:
            self._agent.scope.root.record(replace(usage, subagent=self._agent.subagent_id))
        return usage

    def _show_soon(self, text: str, is_reasoning: bool) -> None:
        if is_reasoning != self._is_reasoning:
            self._show()
            self._is_reasoning = is_reasoning
        if not self._unshown:
            asyncio.get_running_loop().call_soon(self._show)
        self._unshown.append(text)

    def _show(self) -> None:
        if text := "".join(self._unshown):
            self._unshown.clear()
            (self._reasoning if self._is_reasoning else self._text).append(text)
            self._journal.show(ev.StreamToken(text, self._is_reasoning))

    def stop_saving(self) -> None:
        if self._save_timer:
            self._save_timer.cancel()

    def _save(self) -> None:
        self._save_timer = None
        self._show()
        try:
            self._journal.log.extend_partial_reply(self._agent.state.id, "".join(self._text[self._saved :]))
        except ZsxError:
            return  # logging the finished reply will meet the same trouble, and report it
        self._saved = len(self._text)


class SummaryStream(Stream):
    """A summary is no part of the conversation: only what it cost is logged."""

    def is_on_screen(self) -> bool:
        return False

    def on_text(self, text: str) -> None:
        pass

    def on_reasoning(self, text: str) -> None:
        pass

    def on_call(self, name: str) -> None:
        pass

    def finish(self, reply: Reply, *, cut_short: bool) -> None:
        self._journal.record(self._usage(reply, cut_short, is_compaction=True))
