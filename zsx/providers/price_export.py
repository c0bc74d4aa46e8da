"""Writes the price table from genai-prices, which takes too long to import and is too large to keep."""

from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from importlib import metadata

import msgspec
from genai_prices import types
from genai_prices.data import providers
from msgspec.structs import replace

from zsx.providers.price_table import TABLE_FILE, Names, Seller
from zsx.providers.tariffs import DAY_MS, ModelFacts, Rate, Tariff

_EPOCH = date(1970, 1, 1)
# Models that the library lacks, for which Claude Code 2.1.358 reports the prices and window of one that it has.
_ALSO_COVERS = {"claude-opus-5-5": "claude-opus-5-6", "claude-sonnet-5-5": "claude-sonnet-5-6"}


def table() -> bytes:
    """One model to a line, so that a new release makes a diff that can be read."""
    library = metadata.distribution("genai-prices")
    credit = {
        "source": f"genai-prices {library.version}, https://github.com/pydantic/genai-prices",
        "license": library.read_text("licenses/LICENSE"),
    }
    sellers = _lines([_seller(provider) for provider in providers])
    return msgspec.json.encode({**credit, "sellers": sellers}) + b"\n"


def facts_of(model: types.ModelInfo) -> ModelFacts:
    periods = (
        model.prices if isinstance(model.prices, list) else [types.ConditionalPrice(prices=model.prices)]
    )
    tariffs = [tariff for period in periods if (tariff := _tariff(period))]
    return ModelFacts(model.context_window, tuple(tariffs) if len(tariffs) == len(periods) else ())


def _lines(items: list[object]) -> msgspec.Raw:
    return msgspec.Raw(b"[\n" + b",\n".join(map(msgspec.json.encode, items)) + b"\n]")


def _seller(provider: types.Provider) -> Seller:
    return Seller(
        provider.id,
        provider.api_pattern,
        _names(provider.model_match) if provider.model_match else Names(),
        tuple(provider.fallback_model_providers or ()),
        _lines([(_names_of(provider, model), facts_of(model)) for model in provider.models]),
    )


def _names_of(provider: types.Provider, model: types.ModelInfo) -> Names:
    names = _names(model.match)
    if provider.id == "anthropic" and (later := _ALSO_COVERS.get(model.id)):
        return replace(names, equal=(*names.equal, later), match=(*names.match, rf"^{later}-\d{{8}}$"))
    return names


def _names(logic: types.MatchLogic) -> Names:
    clauses = list(_alternatives(logic))
    return Names(
        tuple(c.equals.lower() for c in clauses if isinstance(c, types.ClauseEquals)),
        tuple(c.starts_with.lower() for c in clauses if isinstance(c, types.ClauseStartsWith)),
        tuple(c.ends_with.lower() for c in clauses if isinstance(c, types.ClauseEndsWith)),
        tuple(c.contains.lower() for c in clauses if isinstance(c, types.ClauseContains)),
        tuple(c.regex for c in clauses if isinstance(c, types.ClauseRegex)),
        tuple(tuple(map(_names, c.and_)) for c in clauses if isinstance(c, types.ClauseAnd)),
    )


def _alternatives(logic: types.MatchLogic) -> Iterator[types.MatchLogic]:
    if isinstance(logic, types.ClauseOr):
        for clause in logic.or_:
            yield from _alternatives(clause)
    else:
        yield logic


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
        _rate(prices.requests_kcount, scale=1000),
        since_ms=(when.start_date - _EPOCH).days * DAY_MS
        if isinstance(when, types.StartDateConstraint)
        else None,
        hours_ms=(_after_midnight_ms(when.start_time), _after_midnight_ms(when.end_time))
        if isinstance(when, types.TimeOfDateConstraint)
        else None,
    )


def _rate(price: Decimal | types.TieredPrices | None, scale: int = 1) -> Rate | None:
    if isinstance(price, types.TieredPrices):
        return Rate(price.base * scale, tuple((tier.start, tier.price * scale) for tier in price.tiers))
    return None if price is None else Rate(price * scale)


def _after_midnight_ms(moment: time) -> int:
    elapsed = datetime.combine(_EPOCH, moment, moment.tzinfo or UTC) - datetime.fromtimestamp(0, UTC)
    return elapsed // timedelta(milliseconds=1) % DAY_MS


if __name__ == "__main__":
    TABLE_FILE.write_bytes(table())
