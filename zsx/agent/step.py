"""One step: a model request with its retries, streamed to the screen and logged with its usage."""

import asyncio
import random
import secrets
import time
from datetime import datetime, timedelta

from msgspec.structs import replace

from zsx.agent.agent import Agent
from zsx.agent.scope import Connection
from zsx.core import events as ev
from zsx.core.errors import ZsxError
from zsx.core.figures import short_duration
from zsx.core.model import ModelError, Reply
from zsx.core.usage import Tokens
from zsx.core.values import Part, Reasoning, StopReason, Text
from zsx.store.log import now_ms

_SAVE_EVERY_S = 0.5
_LONGEST_BACKOFF_S = 30
_LONGEST_WAIT_S = 15 * 60


async def take_step(agent: Agent, connection: Connection) -> Reply:
    """Raises ZsxError when the model cannot be had."""
    step, attempts = agent.state.steps + 1, agent.scope.settings.limits.retries + 1
    attempt = 0
    while True:
        attempt += 1
        agent.record(ev.StepStarted(step))
        stream = _Stream(agent, connection)
        try:
            reply = await connection.model.stream(agent.model_request(), stream)
        except asyncio.CancelledError:
            stream.finish(stream.so_far("cancelled"), cut_short=True)
            raise
        except ModelError as error:
            delay = _delay(error, attempt) if error.retryable and attempt < attempts else None
            retrying = delay is not None and delay <= _LONGEST_WAIT_S
            if error.partial:
                broken = stream.so_far("error")
                stream.finish(replace(broken, parts=()) if retrying else broken, cut_short=True)
            if delay is None or not retrying:
                raise ZsxError(_explanation(error, attempt)) from error
            limited = error.kind == "rate_limit"
            agent.record(
                ev.RetryScheduled(attempt + 1, attempts, round(delay * 1000), error.message, limited)
            )
            if limited and agent.depth:
                wait = f"waits {short_duration(round(delay * 1000))} for a rate limit"
                agent.scope.root.record(
                    ev.SystemNote("warning", f'Subagent "{agent.state.title}" {wait}: {error.message}')
                )
            await asyncio.sleep(delay)
        else:
            stream.finish(reply, cut_short=False)
            return reply
        finally:
            stream.stop_saving()


def _delay(error: ModelError, attempt: int) -> float:
    if error.retry_after_s is not None:
        return error.retry_after_s
    return min(_LONGEST_BACKOFF_S, 2.0 ** min(attempt - 1, 10)) * random.uniform(0.75, 1)


def _explanation(error: ModelError, attempts: int) -> str:
    message = error.message
    if error.kind == "context_overflow":
        return f"The conversation no longer fits the model. Pick a larger one, or start a new session. ({message})"
    if error.retry_after_s and error.retry_after_s > _LONGEST_WAIT_S:
        reset = datetime.now() + timedelta(seconds=min(error.retry_after_s, 1e9))
        return f"{message} The provider asks to wait until {reset:%a %d %b %H:%M}."
    return f"{message} (Tried {attempts} times.)" if attempts > 1 else message


class _Stream:
    """Hears one attempt."""

    def __init__(self, agent: Agent, connection: Connection) -> None:
        self._agent = agent
        self._journal = agent.journal
        self._connection = connection
        self._text: list[str] = []
        self._reasoning: list[str] = []
        self._tokens: Tokens | None = None
        self._started = time.monotonic()
        self._saved = 0
        self._save_timer: asyncio.TimerHandle | None = None

    def on_text(self, text: str) -> None:
        self._text.append(text)
        self._journal.show(ev.StreamToken(text))
        if self._save_timer is None:
            self._save_timer = asyncio.get_running_loop().call_later(_SAVE_EVERY_S, self._save)

    def on_reasoning(self, text: str) -> None:
        self._reasoning.append(text)
        self._journal.show(ev.StreamToken(text, reasoning=True))

    def on_call(self, name: str) -> None:
        self._journal.show(ev.CallStreaming(name))

    def on_usage(self, tokens: Tokens) -> None:
        self._tokens = tokens

    def so_far(self, stop_reason: StopReason) -> Reply:
        parts: list[Part] = [Reasoning("".join(self._reasoning))] if self._reasoning else []
        parts += [Text("".join(self._text))] if self._text else []
        return Reply(tuple(parts), stop_reason, tokens=self._tokens)

    def finish(self, reply: Reply, *, cut_short: bool) -> None:
        name, facts = self._connection.name, self._connection.facts
        cost = reply.billed_ticks
        if cost is None and reply.tokens:
            cost = facts.cost(reply.tokens, now_ms())
        elapsed_ms = round((time.monotonic() - self._started) * 1000)
        incomplete = cut_short or reply.tokens is None
        tokens, request = reply.tokens or Tokens(), f"zsx {secrets.token_hex(10)}"
        usage = ev.UsageRecorded(
            name, tokens, cost, elapsed_ms, facts.context_window, incomplete, None, request
        )
        if self._agent.subagent_id:
            self._agent.scope.root.record(replace(usage, subagent=self._agent.subagent_id))
        if reply.parts or not cut_short:
            self._journal.record(ev.AssistantMessage(reply.parts, name, reply.stop_reason), usage)
        else:
            self._journal.record(usage)

    def stop_saving(self) -> None:
        if self._save_timer:
            self._save_timer.cancel()

    def _save(self) -> None:
        self._save_timer = None
        try:
            self._journal.log.extend_partial_reply(self._agent.state.id, "".join(self._text[self._saved :]))
        except ZsxError:
            return  # logging the finished reply will meet the same trouble, and report it
        self._saved = len(self._text)
