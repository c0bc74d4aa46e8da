import subprocess
import sys
from datetime import UTC, datetime

import pytest
from genai_prices import Usage, calc_price
from genai_prices.data import providers
from hypothesis import given
from hypothesis import strategies as st

from zsx.config.endpoints import resolve
from zsx.config.settings import ModelSettings, Settings, load_settings
from zsx.core.errors import ZsxError
from zsx.core.usage import TICKS_PER_DOLLAR, Tokens
from zsx.providers.price_export import facts_of
from zsx.providers.price_list import PriceList

NOW_MS = 1_790_000_000_000
MILLION = Tokens(1_000_000)
LISTED = PriceList(Settings())


def library_price(model):
    usage = Usage(input_tokens=MILLION.input)
    return calc_price(usage, model, genai_request_timestamp=datetime.fromtimestamp(NOW_MS / 1000, UTC))


def own(models):
    return PriceList(Settings(models={name: ModelSettings(**figures) for name, figures in models.items()}))


def priced(dollars):
    return {"input_price": dollars, "output_price": 0}


def test_every_makers_models_cost_what_the_library_says():
    compared = 0
    for name in [model.id for provider in providers if provider.model_match for model in provider.models]:
        try:
            price = library_price(name)
        except LookupError:
            continue
        if facts_of(price.model).is_priced and ":" not in name:
            assert LISTED.cost(name, MILLION, NOW_MS) == round(price.total_price * TICKS_PER_DOLLAR), name
            assert LISTED.context_window(name) == price.model.context_window
            compared += 1
    assert compared > 300


@pytest.mark.parametrize(
    ("logged", "model"),
    [
        ("anthropic/claude-sonnet-4.5", "claude-sonnet-4-5"),
        ("openrouter/openai/GPT-5.5", "gpt-5.5"),
        ("models/gemini-2.5-pro", "gemini-2.5-pro"),
        ("us.anthropic.claude-opus-4-20250514-v1:0", "claude-opus-4-0"),
        ("global.anthropic.claude-opus-5-v1[1m]", "claude-opus-5"),
        ("arn:aws:bedrock:eu-west-1:1:inference-profile/eu.anthropic.claude-opus-5", "claude-opus-5"),
        ("claude-opus-4@20250514", "claude-opus-4-0"),
        ("publishers/anthropic/models/claude-opus-5-5@default", "claude-opus-5-5"),
        ("claude-sonnet-4-5-20250929[1m]", "claude-sonnet-4-5"),
    ],
)
def test_a_model_costs_the_same_however_it_was_reached(logged, model):
    assert LISTED.cost(logged, MILLION, NOW_MS) == library_price(model).total_price * TICKS_PER_DOLLAR


def test_the_million_token_suffix_sets_the_window():
    assert [LISTED.context_window(f"claude-sonnet-4-5{end}") for end in ("", "[1m]")] == [200_000, 1_000_000]


@pytest.mark.parametrize(
    "name",
    ["mock-chat", "claude-opus-5-99", "haiku", "<synthetic>", "", "deepseek-r1:8b", "ollama/deepseek-r1"],
)
def test_an_unknown_or_local_model_has_no_price(name):
    assert (LISTED.cost(name, MILLION, NOW_MS), LISTED.context_window(name)) == (None, None)


@given(
    st.lists(st.sampled_from(["deepseek-chat", "\ud800", "-20261399", "[1m]", "-v1", *"/.@: \0İ"])),
    st.integers(),
)
def test_no_name_or_time_raises(parts, at):
    cost = LISTED.cost("".join(parts), MILLION, at)
    assert cost is None or cost > 0


@pytest.mark.parametrize(
    ("models", "logged"),
    [
        ({"mock-chat": priced(7)}, "mock-chat"),
        ({"Mock-Chat": priced(7)}, "acme/mock-chat[1m]"),
        ({"ollama/qwen3:8b": priced(7)}, "qwen3:8b"),
        ({"openrouter/acme/mock": priced(7)}, "acme/mock"),
        ({"claude-opus-5": {"input_price": 7}}, "us.anthropic.claude-opus-5-v1"),
        ({"openai/gpt-5.5": priced(1), "gpt-5.5": priced(7)}, "gpt-5.5"),
        ({"gpt-5.5": priced(1), "openai/gpt-5.5": priced(7)}, "openai/gpt-5.5"),
        ({"gpt-5.5": {"reasoning": True}, "openai/gpt-5.5": priced(7)}, "gpt-5.5"),
        ({"ollama/gemini-2.5-pro": priced(1), "gemini/gemini-2.5-pro": priced(7)}, "gemini-2.5-pro"),
    ],
)
def test_the_users_figures_win(models, logged):
    assert own(models).cost(logged, MILLION, NOW_MS) == 7 * TICKS_PER_DOLLAR


def test_the_config_takes_a_bare_name_for_zsxs_own_sessions_too(tmp_path):
    file = tmp_path / "config.toml"
    file.write_text('[models."gpt-5.5"]\ncontext_window = 5000')
    settings = load_settings(file)
    assert PriceList(settings).context_window("gpt-5.5") == 5000
    assert resolve(settings, "openai/gpt-5.5").settings.context_window == 5000
    file.write_text('[models."opnai/gpt-5.5"]\ncontext_window = 5000')
    with pytest.raises(ZsxError, match="unknown provider"):
        load_settings(file)


def test_the_stamp_follows_the_figures_alone():
    differing = [{}, {"a": priced(1)}, {"a": priced(2)}, {"b": priced(1)}, {"a": {"context_window": 9}}]
    assert len({own(models).stamp for models in differing}) == len(differing)
    assert own({"a": {"reasoning": True}}).stamp == LISTED.stamp


def test_a_lost_table_changes_the_stamp_and_prices_nothing(tmp_path):
    code = (
        "import sys, pathlib, zsx.providers.price_table as table, zsx.providers.price_list as m\n"
        "table.TABLE_FILE = pathlib.Path(sys.argv[1])\n"
        "prices = m.PriceList(m.Settings())\n"
        "print(prices.stamp, prices.cost('gpt-5.5', m.Tokens(1), 0))"
    )
    stamp, cost = subprocess.check_output([sys.executable, "-c", code, tmp_path / "gone"], text=True).split()
    assert stamp != LISTED.stamp and cost == "None"
