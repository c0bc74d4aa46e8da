import random
import re
import subprocess
import sys
from datetime import UTC, datetime
from decimal import Decimal

import pytest
from genai_prices import Usage, calc_price
from genai_prices.data import providers
from hypothesis import example, given, settings
from hypothesis import strategies as st

from zsx.config.endpoints import BUILT_IN, Endpoint, Provider
from zsx.config.settings import ModelSettings
from zsx.core.usage import TICKS_PER_DOLLAR, Requests, Tokens
from zsx.providers.price_export import facts_of, table
from zsx.providers.price_table import TABLE_FILE, seller_named
from zsx.providers.prices import look_up
from zsx.providers.tariffs import ModelFacts, Rate, Tariff

HOUR_MS = 3_600_000
NOW_MS = 1_790_000_000_000
TOKENS = Tokens(1000, 200, 30_000, 4000, 500)
HAIKU = Endpoint(BUILT_IN["anthropic"], "claude-haiku-4-5")
PRICED = [(provider, model) for provider in providers for model in provider.models if facts_of(model).tariffs]


def usage(tokens):
    return Usage(
        input_tokens=tokens.prompt,
        output_tokens=tokens.output,
        cache_read_tokens=tokens.cache_read,
        cache_write_tokens=tokens.cache_write,
        cache_write_1h_tokens=tokens.cache_write_1h,
    )


def library_ticks(model, provider_id, tokens=TOKENS, at_ms=NOW_MS):
    moment = datetime.fromtimestamp(at_ms / 1000, UTC)
    price = calc_price(usage(tokens), model, provider_id=provider_id, genai_request_timestamp=moment)
    return round(price.total_price * TICKS_PER_DOLLAR)


def having(test):
    """Models that the library finds by their id, and whose tariffs have a feature."""
    found = [
        (provider.id, model)
        for provider, model in PRICED
        if any(map(test, facts_of(model).tariffs)) and provider.find_model(model.id) is model
    ]
    assert found
    return st.sampled_from(found)


counts = st.integers(0, 400_000) | st.sampled_from([0, 128_000, 200_000, 200_001, 272_000])


@settings(max_examples=500)
@given(
    having(lambda tariff: tariff.since_ms)
    | having(lambda tariff: tariff.hours_ms)
    | having(lambda tariff: tariff.input.tiers)
    | having(lambda tariff: tariff.cache_write_1h)
    | having(lambda tariff: tariff.per_request),
    st.tuples(counts, counts, counts, counts, counts),
    st.integers(1_700_000_000 // 1800, 1_830_000_000 // 1800),
    st.sampled_from([-1, 0, 1]),
)
def test_costs_agree_with_the_library(listed, numbers, half_hour, offset_ms):
    provider_id, model = listed
    tokens = Tokens(*numbers[:3], numbers[3] + numbers[4], numbers[4])
    at_ms = half_hour * 1_800_000 + offset_ms
    assert facts_of(model).cost(tokens, at_ms) == library_ticks(model.id, provider_id, tokens, at_ms)


def test_every_listed_model_agrees_with_the_library():
    assert len(PRICED) > 1000
    moment = datetime.fromtimestamp(NOW_MS / 1000, UTC)
    for provider, model in PRICED:
        dollars = model.calc_price(usage(TOKENS), provider, genai_request_timestamp=moment).total_price
        assert facts_of(model).cost(TOKENS, NOW_MS) == round(dollars * TICKS_PER_DOLLAR), model.id


def test_the_table_is_that_of_the_installed_library():
    is_current = TABLE_FILE.read_bytes() == table()
    assert is_current, "run `make prices`"


def spellings(logic):
    for value in vars(logic).values():
        if isinstance(value, list):
            for clause in value:
                yield from spellings(clause)
        else:
            yield value


@pytest.mark.parametrize("provider", providers, ids=lambda provider: provider.id)
def test_names_are_found_as_the_library_finds_them(provider):
    resold = [other for other in providers if other.id in (provider.fallback_model_providers or ())]
    models = [model for seller in (provider, *resold) for model in seller.models]
    names = sorted({name for model in models for name in (model.id, *spellings(model.match))})
    for name in names[:: len(names) // 30 + 1] if provider.model_match is None else names:
        compact = re.sub(r"(\d{4})-(\d\d)-(\d\d)", r"\1\2\3", name)
        for spelt in {name, compact, name.upper(), name[:-1], f"x.{name}", f"{name}-tts", f"{name}-20260231"}:
            found = provider.find_model(spelt, all_providers=providers)
            assert seller_named(provider.id).facts(spelt) == (found and facts_of(found)), spelt


@given(st.decimals(0, 100, places=7), st.integers(0, 10**6))
@example(Decimal("0.00005"), 1)
@example(Decimal("0.00005"), 3)
def test_a_fraction_of_a_tick_is_rounded_as_decimals_are(price, count):
    assert Tariff(Rate(price), Rate()).ticks(Tokens(count)) == round(price * count * 10_000)


def test_hours_can_span_midnight():
    night = Tariff(Rate(Decimal(1)), Rate(), hours_ms=(22 * HOUR_MS, 2 * HOUR_MS))
    facts = ModelFacts(None, (Tariff(Rate(Decimal(2)), Rate()), night))
    costs = [facts.cost(Tokens(1), hour * HOUR_MS) for hour in (21, 22, 25, 26)]
    assert costs == [20_000, 10_000, 10_000, 20_000]


def served(model, url, provider="mine"):
    return look_up(Endpoint(Provider(provider, "openai-chat", url), model))


def test_the_url_decides_whose_prices_apply():
    groq = served("openai/gpt-oss-120b", "https://api.groq.com/openai/v1", "openai")
    assert groq.cost(TOKENS, NOW_MS) == library_ticks("openai/gpt-oss-120b", "groq")
    assert served("gpt-4o", "https://gateway.example/v1") == ModelFacts()
    assert served("whisper-large-v3", "https://api.groq.com/openai/v1").cost(TOKENS, NOW_MS) is None


def test_a_listed_model_has_its_facts_and_an_unknown_one_has_none():
    facts = look_up(HAIKU)
    assert facts.context_window == 200_000
    assert facts.cost(TOKENS, NOW_MS) == library_ticks(HAIKU.model, "anthropic")
    assert look_up(Endpoint(BUILT_IN["openai"], "no-such-model")) == ModelFacts()


def test_a_built_in_provider_keeps_its_prices_behind_a_gateway():
    facts = served("gemini-2.5-pro", "https://gateway.example/v1", "gemini")
    assert facts.cost(TOKENS, NOW_MS) == library_ticks("gemini-2.5-pro", "google")


def test_local_models_have_only_the_users_figures():
    def facts(**own):
        return look_up(Endpoint(BUILT_IN["ollama"], "gpt-oss-120b", ModelSettings(**own)))

    assert facts() == ModelFacts()
    assert facts(cache_read_price=1).cost(TOKENS, NOW_MS) is None
    assert facts(input_price=0, output_price=0).cost(TOKENS, NOW_MS) == 0
    assert facts(output_price=2).cost(TOKENS, NOW_MS) is None
    own = facts(context_window=8000, input_price=0.1, output_price=0.7, cache_read_price=0.01)
    assert (own.context_window, own.cost(TOKENS, NOW_MS)) == (8000, (100 + 140 + 300 + 400) * 10_000)


def test_one_figure_can_be_overridden_alone():
    def cost(tokens, **own):
        return look_up(Endpoint(HAIKU.provider, HAIKU.model, ModelSettings(**own))).cost(tokens, NOW_MS)

    assert cost(TOKENS, context_window=1000) == library_ticks(HAIKU.model, "anthropic")
    assert cost(TOKENS, cache_read_price=0, cache_write_price=0) == cost(Tokens(1000, 200))


def test_importing_the_providers_loads_nothing_heavy():
    code = (
        "import sys, zsx.providers.price_list, zsx.providers.catalog, zsx.providers.connect\n"
        "assert zsx.providers.price_table.maker_of('gpt-4o').facts('gpt-4o').is_priced\n"
        "print(sorted({'httpx2', 'genai_prices', 'pydantic'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"


@pytest.mark.parametrize("field", ["input", "output"])
def test_one_price_alone_corrects_the_listed_one(field):
    endpoint = Endpoint(HAIKU.provider, HAIKU.model, ModelSettings(**{f"{field}_price": 70}))
    facts, cached = look_up(endpoint), Tokens(cache_read=1000)
    assert facts.cost(Tokens(**{field: 100_000}), NOW_MS) == 7 * TICKS_PER_DOLLAR
    assert facts.cost(cached, NOW_MS) == library_ticks(HAIKU.model, "anthropic", cached)


def test_requests_cost_together_what_they_cost_apart():
    rng = random.Random(1)
    for facts in (facts_of(model) for _, model in PRICED):
        for most in (1000, 150_000):
            each = [Tokens(*rng.choices(range(most), k=rng.choice((4, 5)))) for _ in range(3)]
            times = [NOW_MS - rng.randrange(rng.choice((2, 20_000)) * HOUR_MS) for _ in each]
            assert facts.cost_of_all(Requests.of(each, times)) == sum(map(facts.cost, each, times))
