"""What a model costs and how much it holds."""

from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from math import lcm

from msgspec import Struct
from msgspec.structs import replace

from zsx.config.settings import ModelSettings
from zsx.core.usage import TICKS_PER_DOLLAR, Requests, Tokens

DAY_MS = 24 * 60 * 60 * 1000
_TICKS_PER_PRICED_TOKEN = TICKS_PER_DOLLAR // 10**6


class Rate(Struct, frozen=True, array_like=True, omit_defaults=True):
    """Dollars per million tokens. A prompt longer than a tier's start pays that tier's price throughout."""

    base: Decimal = Decimal(0)
    tiers: tuple[tuple[int, Decimal], ...] = ()  # by rising start

    def for_prompt(self, tokens: int) -> Decimal:
        return next((price for start, price in reversed(self.tiers) if tokens > start), self.base)


class _Band(Struct, frozen=True):
    """A tariff for prompts longer than `start`, in whole numbers: ticks per token, times `divisor`."""

    start: int
    divisor: int
    input: int
    output: int
    cache_read: int
    cache_write: int
    cache_write_1h: int
    per_request: int

    def ticks(self, tokens: Tokens, requests: int = 1) -> int:
        """Integer arithmetic, as it runs for every request of every transcript."""
        for_an_hour = min(tokens.cache_write_1h, tokens.cache_write)
        total = (
            self.input * tokens.input
            + self.output * tokens.output
            + self.cache_read * tokens.cache_read
            + self.cache_write * (tokens.cache_write - for_an_hour)
            + self.cache_write_1h * for_an_hour
            + self.per_request * requests
        )
        if self.divisor == 1:
            return total
        ticks, rest = divmod(total, self.divisor)
        return ticks + (2 * rest + ticks % 2 > self.divisor)  # halves go to the even number, as in `round`


class Tariff(Struct, frozen=True, omit_defaults=True, dict=True):
    """A cache rate that is None is the next more general one."""

    input: Rate
    output: Rate
    cache_read: Rate | None = None
    cache_write: Rate | None = None
    cache_write_1h: Rate | None = None
    per_request: Rate | None = None  # per million requests
    since_ms: int | None = None
    hours_ms: tuple[int, int] | None = None  # after midnight UTC; may span midnight

    def applies(self, at_ms: int) -> bool:
        if self.hours_ms:
            (start, end), now = self.hours_ms, at_ms % DAY_MS
            return start <= now < end if start <= end else not end <= now < start
        return self.since_ms is None or at_ms >= self.since_ms

    def ticks(self, tokens: Tokens) -> int:
        return self._band(tokens.prompt).ticks(tokens)

    def ticks_of_all(self, requests: Requests) -> int:
        """Their total is priced in one step, unless a tier, a rounding or a capped count sets one apart."""
        each, band = requests.each, self._bands[0]
        if band.start >= 0:
            band = self._band(max(it.prompt for it in each))
        is_capped = requests.total.cache_write_1h and any(it.cache_write_1h > it.cache_write for it in each)
        if band.start < 0 and band.divisor == 1 and not is_capped:
            return band.ticks(requests.total, len(each))
        return sum(map(self.ticks, each))

    def _band(self, prompt: int) -> _Band:
        for band in self._bands:
            if prompt > band.start:
                break
        return band

    @cached_property
    def _bands(self) -> list[_Band]:
        """By falling start."""
        written = self.cache_write or self.input
        cached = (self.cache_read or self.input, written, self.cache_write_1h or written)
        rates = (self.input, self.output, *cached, self.per_request or Rate())
        bands = []
        for start in sorted({-1, *(start for rate in rates for start, _ in rate.tiers)}, reverse=True):
            exact = [Fraction(rate.for_prompt(start + 1)) * _TICKS_PER_PRICED_TOKEN for rate in rates]
            divisor = lcm(*(ticks.denominator for ticks in exact))
            bands.append(_Band(start, divisor, *(int(ticks * divisor) for ticks in exact)))
        return bands


class ModelFacts(Struct, frozen=True, omit_defaults=True):
    context_window: int | None = None
    tariffs: tuple[Tariff, ...] = ()  # the last that applies counts, or else the first

    @property
    def is_priced(self) -> bool:
        return bool(self.tariffs)

    def cost(self, tokens: Tokens, at_ms: int) -> int | None:
        """In ticks, or None when the price is unknown."""
        return self._tariff(at_ms).ticks(tokens) if self.tariffs else None

    def cost_of_all(self, requests: Requests) -> int | None:
        """The sum of their costs."""
        if not self.tariffs:
            return None
        tariff = self._tariff(requests.times[0])
        if len(self.tariffs) == 1 or all(self._tariff(at) is tariff for at in requests.times):
            return tariff.ticks_of_all(requests)
        return sum(map(Tariff.ticks, map(self._tariff, requests.times), requests.each))

    def _tariff(self, at_ms: int) -> Tariff:
        for tariff in self.tariffs[:0:-1]:
            if tariff.applies(at_ms):
                return tariff
        return self.tariffs[0]

    def corrected(self, own: ModelSettings) -> "ModelFacts":
        """With the user's own figures on top."""
        tariffs = self.tariffs
        if own.input_price is not None and own.output_price is not None:
            tariffs = (Tariff(_rate(own.input_price), _rate(own.output_price)),)
        elif own.input_price is not None:
            tariffs = tuple(replace(tariff, input=_rate(own.input_price)) for tariff in tariffs)
        elif own.output_price is not None:
            tariffs = tuple(replace(tariff, output=_rate(own.output_price)) for tariff in tariffs)
        if own.cache_read_price is not None:
            tariffs = tuple(replace(tariff, cache_read=_rate(own.cache_read_price)) for tariff in tariffs)
        if own.cache_write_price is not None:
            written = _rate(own.cache_write_price)
            tariffs = tuple(replace(tariff, cache_write=written, cache_write_1h=None) for tariff in tariffs)
        return ModelFacts(own.context_window or self.context_window, tariffs)


def _rate(price: float) -> Rate:
    return Rate(Decimal(str(price)))
