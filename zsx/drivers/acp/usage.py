"""What a prompt used. Each agent means something else by the same fields."""

from typing import Literal, NamedTuple

from zsx.core import events as ev
from zsx.core.driven import ContextMeasured
from zsx.core.runtime import SessionRuntime
from zsx.core.usage import TICKS_PER_DOLLAR, Tokens
from zsx.drivers.acp import wire

_MOST = 10**12


class _Habits(NamedTuple):
    covers: Literal["turn", "last request", "session"] = "turn"
    input_has_cache: bool = False
    output_has_thoughts: bool = True


_HABITS = {
    "opencode": _Habits("last request", output_has_thoughts=False),
    "gemini": _Habits(input_has_cache=True, output_has_thoughts=False),
    "vibe": _Habits("session", input_has_cache=True),
}


class Meter:
    """Running totals are taken to go on from what the log has, unless they have begun again below it."""

    def __init__(self, state: SessionRuntime) -> None:
        self._state = state
        self._habits = _HABITS.get(state.agent, _Habits())
        spent = state.usage.main
        self._totals = (spent.input, spent.output, spent.cache_read, spent.cache_write)
        self._billed = spent.cost_ticks
        self._cost: int | None = None

    def measured(self, update: wire.Update) -> list[ev.StoredEvent]:
        if update.cost and update.cost.currency == "USD" and 0 <= update.cost.amount < 1e8:
            self._cost = round(update.cost.amount * TICKS_PER_DOLLAR)
        context, used, size = self._state.context, _count(update.used), _count(update.size) or None
        # After a cancel, one agent reports an empty context.
        return (
            [ContextMeasured(used, size)] if used and (used, size) != (context.tokens, context.window) else []
        )

    def spent(self, usage: wire.Usage | None, *, is_whole: bool, made_calls: bool) -> list[ev.StoredEvent]:
        tokens, cost = self._tokens(usage) if usage else Tokens(), None
        if self._cost is not None:
            cost = self._cost - self._billed if self._cost >= self._billed else self._cost
            self._billed, self._cost = self._cost, None
        is_whole &= usage is not None and not (made_calls and self._habits.covers == "last request")
        context = self._state.context
        return [
            ev.UsageRecorded(self._state.model or self._state.agent, tokens, cost, incomplete=not is_whole),
            ContextMeasured(context.tokens, context.window),  # a whole turn's tokens are not its size
        ]

    def _tokens(self, usage: wire.Usage) -> Tokens:
        habits, read, written = (
            self._habits,
            _count(usage.cached_read_tokens),
            _count(usage.cached_write_tokens),
        )
        fresh = max(0, _count(usage.input_tokens) - (read + written) * habits.input_has_cache)
        output = _count(usage.output_tokens) + _count(usage.thought_tokens) * (not habits.output_has_thoughts)
        figures = (fresh, output, read, written)
        if habits.covers != "session":
            return Tokens(*figures)
        more = [now - before for now, before in zip(figures, self._totals, strict=True)]
        self._totals = figures
        return Tokens(*(more if min(more) >= 0 else figures))


def _count(value: int | None) -> int:
    return min(max(value or 0, 0), _MOST)
