"""Getting a reply from the model, through retries and waits."""

import asyncio
import math
import random
import time
from collections.abc import Callable

from msgspec.structs import replace

from zsx.agent.agent import Agent
from zsx.agent.stream import Stream
from zsx.core import events as ev
from zsx.core.errors import ZsxError
from zsx.core.model import ModelError, ModelRequest, Reply
from zsx.core.periods import local_time
from zsx.store.log import now_ms

_LONGEST_BACKOFF_S = 30
_LONGEST_RETRY_S = 15 * 60  # a longer wait is a limit, which the user may not want to sit out
_LONGEST_WAIT_S = 8 * 24 * 3600  # enough for a weekly quota
_MOST_WAITS = 3  # in a row
_FURTHEST_S = 100 * 365 * 24 * 3600
_LOOK_EVERY_S = 0.5
_OF_THE_REQUEST = ("context_overflow", "bad_request", "bad_image", "bad_signature")


class Asker:
    """The requests of one turn. They keep to one model, unless the user picks another while they wait for it."""

    def __init__(self, agent: Agent, before_step: Callable[[], None]) -> None:
        self._agent, self._before_step = agent, before_step
        self._model = agent.state.model
        self.connection = agent.scope.connection(self._model)
        self._attempt = self._waits = 0
        self._steered: set[str] = set()  # each prompt cuts one wait short, even if it stays queued

    async def ask(self, begin: Callable[[], ModelRequest], hearing: type[Stream] = Stream) -> Reply:
        """`begin` logs the start of each attempt.

        Raises ModelError for a request that was refused as it stands, and ZsxError when the model cannot be had.
        """
        self._attempt = self._waits = 0
        while True:
            self._attempt += 1
            request = begin()
            stream = hearing(self._agent, self.connection)
            try:
                reply = await self.connection.model.stream(request, stream)
            except asyncio.CancelledError:
                stream.finish(stream.so_far("cancelled"), cut_short=True)
                raise
            except ModelError as error:
                delay = self._delay(error)
                if error.partial:
                    broken = stream.so_far("error")
                    stream.finish(broken if delay is None else replace(broken, parts=()), cut_short=True)
                stream.stop_saving()
                if delay is None and error.kind in _OF_THE_REQUEST:
                    raise
                if delay is None:
                    raise self._giving_up(error) from error
                await (self._wait_out(error) if _is_long(error) else self._wait_to_retry(error, delay))
            else:
                stream.finish(reply, cut_short=False)
                return reply
            finally:
                stream.stop_saving()

    @property
    def _attempts(self) -> int:
        return self._agent.scope.settings.limits.retries + 1

    @property
    def _holds_up_owner(self) -> bool:
        return self._agent.depth > 0 and not self._agent.role.is_auto_review

    def _delay(self, error: ModelError) -> float | None:
        """How long until the next attempt, if there is to be one."""
        if _is_long(error):
            return None if self._why_not_wait(error) is not None else error.retry_after_s
        if not error.retryable or self._attempt >= self._attempts:
            return None
        if error.retry_after_s is not None:
            return error.retry_after_s
        return min(_LONGEST_BACKOFF_S, 2.0 ** min(self._attempt - 1, 10)) * random.uniform(0.75, 1)

    def _why_not_wait(self, error: ModelError) -> str | None:
        scope = self._agent.scope
        may_wait = scope.settings.limits.auto_continue and scope.terms.can_wait
        # A review is left for the next one, which is given the same edits.
        if not (may_wait and error.is_limit) or self._agent.role.is_auto_review:
            return ""
        if (error.retry_after_s or 0) > _LONGEST_WAIT_S:
            return " That is too far off to wait for."
        return f" zsx has waited for it {_MOST_WAITS} times already." if self._waits >= _MOST_WAITS else None

    def _giving_up(self, error: ModelError) -> ZsxError:
        message = error.message
        if error.is_limit and error.retry_after_s:
            self._flag(ev.LimitReached(message, _due(error.retry_after_s)))
        if _is_long(error):
            if self._holds_up_owner:
                self._warn(error)
            return ZsxError(f"{message} {_until(error)}{self._why_not_wait(error)}")
        return ZsxError(f"{message} (Tried {self._attempt} times.)" if self._attempt > 1 else message)

    async def _wait_to_retry(self, error: ModelError, delay: float) -> None:
        due, delay_ms = _due(delay), round(delay * 1000)
        self._agent.record(
            ev.RetryScheduled(self._attempt + 1, self._attempts, delay_ms, error.message, error.is_limit)
        )
        if error.is_limit:
            self._flag_owner(ev.LimitReached(error.message, due, continues=True, brief=True))
        await self._sleep(due, lambda: False)

    async def _wait_out(self, error: ModelError) -> None:
        due = _due(error.retry_after_s or 0)
        self._warn(error)
        self._flag(ev.LimitReached(error.message, due, continues=True))
        self._attempt = 0
        if await self._sleep(due, lambda: not self._steering <= self._steered):
            self._waits += 1
        self._steered |= self._steering
        self._before_step()

    @property
    def _steering(self) -> set[str]:
        return {prompt.id for prompt in self._agent.state.queue if prompt.steering}

    async def _sleep(self, due: int, is_urged: Callable[[], bool]) -> bool:
        """False if the user cut it short. It goes by the wall clock: the loop's stops while a laptop sleeps."""
        agent, root = self._agent, self._agent.scope.root
        longest = time.monotonic() + (due - now_ms()) / 1000  # in case the wall clock is put back

        def left_s() -> float:
            return min((due - now_ms()) / 1000, longest - time.monotonic())

        while left_s() > 0 and agent.wanted_model == self._model and not is_urged():
            await asyncio.sleep(min(left_s(), _LOOK_EVERY_S))
        if any(limit.subagent == agent.state.id for limit in root.state.limits):
            root.record(ev.LimitLifted(agent.state.id))
        if (model := agent.wanted_model) != self._model:
            agent.scope.reload_settings()
            self._model, self.connection = model, agent.scope.connection(model)
            self._attempt = self._waits = 0
            if agent.depth:
                agent.record(ev.ModelChanged(model))
            return False
        return left_s() <= 0

    def _flag(self, limit: ev.LimitReached) -> None:
        self._agent.record(limit)
        self._flag_owner(limit)

    def _flag_owner(self, limit: ev.LimitReached) -> None:
        if self._holds_up_owner:
            self._agent.scope.root.record(replace(limit, subagent=self._agent.state.id))

    def _warn(self, error: ModelError) -> None:
        who = f'Subagent "{self._agent.state.title}": ' if self._agent.depth else ""
        self._agent.scope.root.record(ev.SystemNote("warning", f"{who}{error.message} {_until(error)}"))


def _is_long(error: ModelError) -> bool:
    return (error.retry_after_s or 0) > _LONGEST_RETRY_S


def _due(delay_s: float) -> int:
    return math.ceil((time.time() + min(delay_s, _FURTHEST_S)) * 1000)


def _until(error: ModelError) -> str:
    return f"The provider asks to wait until {local_time(_due(error.retry_after_s or 0)):%a %d %b %Y %H:%M}."
