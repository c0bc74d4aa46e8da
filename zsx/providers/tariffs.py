"""What a model costs and how much it holds, as plain data that can be cached."""

from datetime import UTC, date, datetime, time
from decimal import Decimal

from msgspec import Struct

from zsx.core.usage import TICKS_PER_DOLLAR, Tokens

_TICKS_PER_PRICED_TOKEN = TICKS_PER_DOLLAR // 10**6


class Rate(Struct, frozen=True):
    """Dollars per million tokens. A prompt longer than a tier's start pays that tier's price throughout."""

    base: Decimal = Decimal(0)
    tiers: tuple[tuple[int, Decimal], ...] = ()  # by rising start

    def for_prompt(self, tokens: int) -> Decimal:
        return next((price for start, price in reversed(self.tiers) if tokens > start), self.base)


class Tariff(Struct, frozen=True):
    """A cache rate that is None is the next more general one."""

    input: Rate
    output: Rate
    cache_read: Rate | None = None
    cache_write: Rate | None = None
    cache_write_1h: Rate | None = None
    per_request: Rate = Rate()  # per million requests
    since: date | None = None
    hours: tuple[time, time] | None = None  # UTC; may span midnight

    def applies(self, moment: datetime) -> bool:
        if self.hours:
            (start, end), now = self.hours, moment.time()
            return start <= now < end if start <= end else not end <= now < start
        return self.since is None or moment.date() >= self.since

    def ticks(self, tokens: Tokens) -> int:
        cache_write = self.cache_write or self.input
        for_an_hour = min(tokens.cache_write_1h, tokens.cache_write)
        items = (
            (self.input, tokens.input),
            (self.output, tokens.output),
            (self.cache_read or self.input, tokens.cache_read),
            (cache_write, tokens.cache_write - for_an_hour),
            (self.cache_write_1h or cache_write, for_an_hour),
            (self.per_request, 1),
        )
        total = sum((rate.for_prompt(tokens.prompt) * count for rate, count in items), Decimal(0))
        return round(total * _TICKS_PER_PRICED_TOKEN)


class ModelFacts(Struct, frozen=True):
    context_window: int | None = None
    tariffs: tuple[Tariff, ...] = ()  # the last that applies counts, or else the first

    @property
    def is_priced(self) -> bool:
        return bool(self.tariffs)

    def cost(self, tokens: Tokens, at_ms: int) -> int | None:
        """In ticks, or None when the price is unknown."""
        if not self.is_priced:
            return None
        moment = datetime.fromtimestamp(at_ms // 1000, UTC)
        return next((t for t in reversed(self.tariffs) if t.applies(moment)), self.tariffs[0]).ticks(tokens)
