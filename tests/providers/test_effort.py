"""One level of effort, in each model's own terms."""

import pytest
from msgspec.structs import replace

from tests.providers.helpers import HELLO, ask, endpoint, sent
from tests.support.model_server import Fail
from zsx.config.endpoints import resolve
from zsx.config.settings import parse_settings
from zsx.core.values import EFFORTS


def asked_for(body):
    thinking = body.get("thinking") or body.get("generationConfig", {}).get("thinkingConfig", {})
    word = body.get("reasoning_effort") or (body.get("reasoning") or body.get("output_config", {})).get(
        "effort"
    )
    keys = "budget_tokens", "thinkingBudget", "thinkingLevel", "type"
    return word or next((str(thinking[key]) for key in keys if key in thinking), "-")


@pytest.mark.parametrize(
    ("protocol", "name", "wanted"),
    [
        ("openai-responses", "openai/gpt-5.6", "- none low medium high max"),
        ("openai-responses", "openai/gpt-5.2", "- none low medium high xhigh"),
        ("openai-responses", "openai/gpt-5-mini", "- minimal low medium high high"),
        ("openai-responses", "openai/o4-mini", "- low low medium high high"),
        ("openai-responses", "openai/gpt-4.1", "- - - - - -"),
        ("openai-chat", "openai/gpt-5.6", "- none low medium high xhigh"),
        ("openai-chat", "openrouter/qwen/qwen3", "- none low medium high high"),
        ("openai-chat", "deepseek/deepseek-v4", "- disabled low medium high max"),
        ("anthropic", "anthropic/claude-sonnet-5", "adaptive disabled low medium high max"),
        ("anthropic", "anthropic/claude-opus-5-5", "adaptive low low medium high max"),
        ("anthropic", "anthropic/claude-sonnet-5-6", "adaptive low low medium high max"),
        ("anthropic", "anthropic/claude-haiku-4-5", "16000 - 2048 8192 16000 24000"),
        ("anthropic", "anthropic/claude-3-5-haiku", "- - - - - -"),
        ("anthropic", "local/qwen3", "- - 2048 4096 4096 6144"),
        ("gemini", "gemini/gemini-4-neon", "- LOW LOW MEDIUM HIGH XHIGH"),
        ("gemini", "gemini/gemini-3-flash", "- MINIMAL LOW MEDIUM HIGH HIGH"),
        ("gemini", "gemini/gemini-2.5-flash", "- 0 2048 8192 16384 24576"),
        ("gemini", "gemini/gemini-2.5-pro", "- 128 2048 8192 16384 24576"),
        ("gemini", "gemini/gemini-2.0-flash", "- - - - - -"),
    ],
)
async def test_each_level_from_the_default_up(server, protocol, name, wanted):
    target = endpoint(server, protocol, *name.split("/", 1))
    bodies = [await sent(server, target, replace(HELLO, effort=effort)) for effort in (None, *EFFORTS)]
    assert " ".join(map(asked_for, bodies)) == wanted


@pytest.mark.parametrize(
    ("protocol", "model", "effort", "error", "tried"),
    [
        (
            "openai-responses",
            "gpt-6-astra",
            "off",
            {"message": "Unsupported value", "param": "reasoning.effort"},
            "none low -",
        ),
        ("openai-chat", "llama3", "low", '"llama3" does not support thinking', "low medium -"),
        (
            "anthropic",
            "claude-sonnet-4-6",
            "max",
            "This model does not support effort level",
            "max high adaptive",
        ),
        (
            "anthropic",
            "claude-sonnet-5-5",
            "off",
            "thinking.type is not supported",
            "disabled between_tools low",
        ),
        (
            "gemini",
            "gemini-3-pro",
            "medium",
            "Thinking level is not supported for this model",
            "MEDIUM HIGH -",
        ),
        ("gemini", "gemini-2.5-next", "off", "Budget 0 is invalid.", "0 - -"),
    ],
)
async def test_a_refused_level_gives_way_to_the_nearest(server, protocol, model, effort, error, tried):
    server.script(*[Fail(400, body={"error": error})] * 2, "ok")
    await ask(endpoint(server, protocol, model=model, effort=effort))
    assert " ".join(asked_for(received.body) for received in server.requests) == tried


async def test_the_request_goes_before_the_model_and_the_model_before_the_config(server, tmp_path):
    config = f"""
        effort = "low"
        providers.local.base_url = "{server.base_url()}"
        models = {{ keen.effort = "high", plain.reasoning = false }}
    """
    settings = parse_settings(config, tmp_path)
    cases = ("any", None), ("keen", None), ("plain", None), ("keen", "medium"), ("plain", "high")
    bodies = [await sent(server, resolve(settings, f"local/{m}"), replace(HELLO, effort=e)) for m, e in cases]
    assert list(map(asked_for, bodies)) == ["low", "high", "none", "medium", "high"]
