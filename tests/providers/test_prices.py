import subprocess
import sys
from datetime import UTC, datetime
from decimal import Decimal

import pytest
from genai_prices import Usage, calc_price
from genai_prices.data import providers
from hypothesis import given, settings
from hypothesis import strategies as st

from zsx.config.endpoints import BUILT_IN, Endpoint, Provider
from zsx.config.settings import ModelSettings
from zsx.core.usage import TICKS_PER_DOLLAR, Tokens
from zsx.providers.price_export import facts_of, find
from zsx.providers.prices import ModelFacts, look_up
from zsx.providers.tariffs import Rate, Tariff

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
    having(lambda tariff: tariff.since)
    | having(lambda tariff: tariff.hours)
    | having(lambda tariff: tariff.input.tiers)
    | having(lambda tariff: tariff.cache_write_1h)
    | having(lambda tariff: tariff.per_request.base),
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


def test_hours_can_span_midnight():
    night = datetime(2026, 1, 1, 22).time(), datetime(2026, 1, 1, 2).time()
    facts = ModelFacts(
        None, (Tariff(Rate(Decimal(2)), Rate()), Tariff(Rate(Decimal(1)), Rate(), hours=night))
    )
    costs = [facts.cost(Tokens(1), hour * 3_600_000) for hour in (21, 22, 1, 2)]
    assert costs == [20_000, 10_000, 10_000, 20_000]


def test_the_url_decides_whose_prices_apply():
    groq = find("openai/gpt-oss-120b", "https://api.groq.com/openai/v1", "openai")
    assert groq.cost(TOKENS, NOW_MS) == library_ticks("openai/gpt-oss-120b", "groq")
    assert find("gpt-4o", "https://gateway.example/v1", "") == ModelFacts()
    assert find("whisper-large-v3", "https://api.groq.com/openai/v1", "").cost(TOKENS, NOW_MS) is None


@pytest.fixture
def exports(tmp_path, monkeypatch):
    """The environment of each Python that is started for a look-up."""
    log, python = tmp_path / "exports", tmp_path / "python"
    log.touch()
    python.write_text(f'#!/bin/sh\necho $(env) >> "{log}"\nexec "{sys.executable}" "$@"\n')
    python.chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(python))
    return lambda: log.read_text().splitlines()


def test_an_answer_is_cached_and_a_damaged_cache_is_ignored(tmp_path, exports, project, monkeypatch):
    (project / "genai_prices.py").write_text("raise SystemExit('shadowed')")
    monkeypatch.chdir(project)
    monkeypatch.setenv("PYTHONPATH", ".")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "made-up-key")
    cache = tmp_path / "not" / "there"
    facts = look_up(HAIKU, cache)
    assert (facts.context_window, facts.cost(TOKENS, NOW_MS)) == (
        200_000,
        library_ticks(HAIKU.model, "anthropic"),
    )
    assert look_up(HAIKU, cache) == facts
    [environment] = exports()
    assert "made-up-key" not in environment
    [file] = cache.iterdir()
    file.write_text("{}")
    assert look_up(HAIKU, cache) == facts


def test_an_unknown_model_has_no_price_and_is_asked_for_once(tmp_path, exports):
    unknown = Endpoint(BUILT_IN["openai"], "no-such-model")
    for _ in range(2):
        facts = look_up(unknown, tmp_path / "cache")
        assert (facts.context_window, facts.cost(TOKENS, NOW_MS)) == (None, None)
    assert len(exports()) == 1


def test_a_built_in_provider_keeps_its_prices_behind_a_gateway_with_no_cache(tmp_path):
    (blocked := tmp_path / "a-file").touch()
    gateway = Endpoint(Provider("gemini", "openai-chat", "https://gateway.example/v1"), "gemini-2.5-pro")
    assert look_up(gateway, blocked).cost(TOKENS, NOW_MS) == library_ticks("gemini-2.5-pro", "google")


def test_a_failed_export_is_unknown_and_not_cached(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "executable", str(tmp_path / "gone"))
    assert look_up(HAIKU, tmp_path / "cache") == ModelFacts()
    assert not (tmp_path / "cache").exists()


def test_local_models_have_only_the_users_figures(tmp_path, exports):
    def facts(**own):
        return look_up(Endpoint(BUILT_IN["ollama"], "gpt-oss-120b", ModelSettings(**own)), tmp_path)

    assert facts() == ModelFacts()
    assert facts(cache_read_price=1).cost(TOKENS, NOW_MS) is None
    assert facts(input_price=0, output_price=0).cost(TOKENS, NOW_MS) == 0
    assert facts(output_price=2).cost(TOKENS, NOW_MS) is None
    own = facts(context_window=8000, input_price=0.1, output_price=0.7, cache_read_price=0.01)
    assert (own.context_window, own.cost(TOKENS, NOW_MS)) == (8000, (100 + 140 + 300 + 400) * 10_000)
    assert exports() == []


def test_one_figure_can_be_overridden_alone(tmp_path):
    def cost(tokens, **own):
        return look_up(Endpoint(HAIKU.provider, HAIKU.model, ModelSettings(**own)), tmp_path).cost(
            tokens, NOW_MS
        )

    assert cost(TOKENS, context_window=1000) == library_ticks(HAIKU.model, "anthropic")
    assert cost(TOKENS, cache_read_price=0, cache_write_price=0) == cost(Tokens(1000, 200))


def test_importing_the_providers_loads_nothing_heavy():
    code = (
        "import sys, zsx.providers.prices, zsx.providers.catalog, zsx.providers.connect\n"
        "print(sorted({'httpx2', 'genai_prices', 'pydantic'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"


@pytest.mark.parametrize("field", ["input", "output"])
def test_one_price_alone_corrects_the_listed_one(tmp_path, field):
    endpoint = Endpoint(HAIKU.provider, HAIKU.model, ModelSettings(**{f"{field}_price": 70}))
    facts, cached = look_up(endpoint, tmp_path), Tokens(cache_read=1000)
    assert facts.cost(Tokens(**{field: 100_000}), NOW_MS) == 7 * TICKS_PER_DOLLAR
    assert facts.cost(cached, NOW_MS) == library_ticks(HAIKU.model, "anthropic", cached)
