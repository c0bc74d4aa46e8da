"""From a name such as "anthropic/claude-sonnet-5" to the server that serves it."""

import os
import re
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from zsx.config.settings import ModelSettings, ProviderSettings, Settings, WireProtocol
from zsx.config.toml_files import dotted, suggestion
from zsx.core.errors import UsageError


class Provider(Struct, frozen=True):
    name: str
    protocol: WireProtocol
    base_url: str
    api_key_env: str | None = None
    anthropic_version: str = "2023-06-01"
    chain: bool = False

    @property
    def api_key(self) -> str | None:
        return os.environ.get(self.api_key_env, "").strip() or None if self.api_key_env else None

    @property
    def key_missing(self) -> bool:
        return self.api_key_env is not None and self.api_key is None


class Endpoint(Struct, frozen=True):
    provider: Provider
    model: str  # as the provider names it
    settings: ModelSettings = ModelSettings()

    @property
    def name(self) -> str:
        return f"{self.provider.name}/{self.model}"


BUILT_IN = {
    provider.name: provider
    for provider in (
        Provider("anthropic", "anthropic", "https://api.anthropic.com", "ANTHROPIC_API_KEY"),
        Provider("openai", "openai-responses", "https://api.openai.com/v1", "OPENAI_API_KEY"),
        Provider("gemini", "gemini", "https://generativelanguage.googleapis.com", "GEMINI_API_KEY"),
        Provider("openrouter", "openai-chat", "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"),
        Provider("deepseek", "openai-chat", "https://api.deepseek.com/v1", "DEEPSEEK_API_KEY"),
        Provider("ollama", "openai-chat", "http://127.0.0.1:11434/v1"),
    )
}


def providers(settings: Settings) -> dict[str, Provider]:
    """The built-in providers with the user's on top."""
    found = dict(BUILT_IN)
    for name, own in settings.providers.items():
        base = _adjusted(BUILT_IN[name], own) if name in BUILT_IN else Provider(name, "openai-chat", "")
        found[name] = Provider(
            name,
            own.protocol or base.protocol,
            (own.base_url or base.base_url).rstrip("/"),
            base.api_key_env if own.api_key_env is None else own.api_key_env or None,
            own.anthropic_version or base.anthropic_version,
            own.chain,
        )
    return found


def _adjusted(built_in: Provider, own: ProviderSettings) -> Provider:
    """OpenAI and Google each serve two protocols, so a URL alone implies a protocol, and the reverse."""
    url = (own.base_url or built_in.base_url).rstrip("/")
    if built_in.name == "openai" and not (own.chain or re.match(r"https://[\w.]*\bapi\.openai\.com/", url)):
        return replace(built_in, protocol="openai-chat")  # the one that all its imitators speak
    if built_in.name == "gemini" and (own.protocol == "openai-chat" or url.endswith(("/openai", "/v1"))):
        return replace(built_in, protocol="openai-chat", base_url=f"{built_in.base_url}/v1beta/openai")
    return built_in


def key_variables(settings: Settings) -> frozenset[str]:
    """Every variable that may hold a provider's key, or the chat bot's. Tools never see these."""
    known = [*BUILT_IN.values(), *providers(settings).values()]
    return frozenset(filter(None, [settings.lark.app_secret_env, *(each.api_key_env for each in known)]))


def resolve(settings: Settings, name: str) -> Endpoint:
    if problem := _name_problem(settings, name):
        raise UsageError(f"The model {problem}")
    provider, _, model = name.partition("/")
    own = settings.models.get(name) or settings.models.get(model) or ModelSettings()
    effort = own.effort or ("off" if own.reasoning is False else settings.effort)
    return Endpoint(providers(settings)[provider], model, replace(own, effort=effort))


def require_key(provider: Provider) -> None:
    if provider.key_missing:
        raise UsageError(
            f"{provider.name} needs a key, and {provider.api_key_env} is not set. "
            "Export it and start zsx again, or pick another model."
        )


def endpoint_problems(settings: Settings) -> Iterator[str]:
    for name, own in settings.providers.items():
        table = dotted(["providers", name])
        if "/" in name:
            yield f"{table}: a provider's name cannot hold a slash. Rename it."
        if own.base_url is None and name not in BUILT_IN:
            yield f'{table}.base_url is missing. Add one such as "http://127.0.0.1:8080/v1".'
        if own.base_url is not None and not re.fullmatch(r"https?://[^\s/]+\S*", own.base_url):
            yield f"{table}.base_url must be a URL that starts with http:// or https://."
        if own.api_key_env and not re.fullmatch(r"[A-Za-z_]\w*", own.api_key_env):
            yield f"{table}.api_key_env must be the name of an environment variable, not the key itself."
    if settings.model is not None and (problem := _name_problem(settings, settings.model)):
        yield f"model: {problem}"
    for name, role in settings.roles.items():
        if role.model is not None and (problem := _name_problem(settings, role.model)):
            yield f"{dotted(['roles', name, 'model'])}: {problem}"
    for name in settings.models:
        is_bare = name.strip() and "/" not in name  # it then stands for the model wherever it runs
        if not is_bare and (problem := _name_problem(settings, name)):
            yield f"models: {problem}"


def _name_problem(settings: Settings, name: str) -> str | None:
    provider, _, model = name.partition("/")
    known = {*BUILT_IN, *settings.providers}
    if not model.strip():
        return f'"{name}" must be written provider/model, such as "anthropic/claude-sonnet-5".'
    if provider not in known:
        return f'"{name}" names an unknown provider. {suggestion(provider, known)}'
    return None
