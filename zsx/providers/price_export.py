"""Prints one model's facts from genai-prices, which is too large to keep in a long-lived process."""

import sys
from contextlib import suppress
from datetime import UTC, date, datetime, time
from decimal import Decimal

import msgspec
from genai_prices import types
from genai_prices.data_snapshot import get_snapshot

from zsx.providers.tariffs import ModelFacts, Rate, Tariff


def find(model: str, base_url: str, provider_id: str) -> ModelFacts:
    """The URL decides whose prices apply. `provider_id` serves when the library does not know the URL."""
    snapshot = get_snapshot()
    for id, url in ((None, base_url), (provider_id, None)):
        with suppress(LookupError):
            provider = snapshot.find_provider(None, id, url)
            info = provider.find_model(model, all_providers=snapshot.providers)
            return facts_of(info) if info else ModelFacts()
    return ModelFacts()


def facts_of(model: types.ModelInfo) -> ModelFacts:
    periods = (
        model.prices if isinstance(model.prices, list) else [types.ConditionalPrice(prices=model.prices)]
    )
    tariffs = [tariff for period in periods if (tariff := _tariff(period))]
    return ModelFacts(model.context_window, tuple(tariffs) if len(tariffs) == len(periods) else ())


def _tariff(period: types.ConditionalPrice) -> Tariff | None:
    prices, when = period.prices, period.constraint
    input, output = _rate(prices.input_mtok), _rate(prices.output_mtok)
    is_free = prices == types.ModelPrice()  # which is how the library lists a free model
    if not (is_free or (input and output)):
        return None
    return Tariff(
        input or Rate(),
        output or Rate(),
        _rate(prices.cache_read_mtok),
        _rate(prices.cache_write_mtok),
        _rate(prices.cache_write_1h_mtok),
        _rate(prices.requests_kcount, scale=1000) or Rate(),
        since=when.start_date if isinstance(when, types.StartDateConstraint) else None,
        hours=(_utc(when.start_time), _utc(when.end_time))
        if isinstance(when, types.TimeOfDateConstraint)
        else None,
    )


def _rate(price: Decimal | types.TieredPrices | None, scale: int = 1) -> Rate | None:
    if isinstance(price, types.TieredPrices):
        return Rate(price.base * scale, tuple((tier.start, tier.price * scale) for tier in price.tiers))
    return None if price is None else Rate(price * scale)


def _utc(moment: time) -> time:
    return datetime.combine(date(2000, 1, 2), moment, moment.tzinfo or UTC).astimezone(UTC).time()


if __name__ == "__main__":
    question = msgspec.json.decode(sys.stdin.buffer.read(), type=tuple[str, str, str])
    sys.stdout.buffer.write(msgspec.json.encode(find(*question)))
