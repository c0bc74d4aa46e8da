"""The models that a provider offers for conversation."""

import asyncio
import re
from contextlib import suppress
from datetime import date, datetime
from typing import Any
from urllib.parse import urlencode

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from zsx.config.endpoints import Provider
from zsx.core.model import ModelError
from zsx.core.text import valid_text
from zsx.providers import wire_json
from zsx.providers.connect import ADAPTERS
from zsx.providers.failures import redacted, wrong_format
from zsx.providers.hosts import vendor

_MAX_PAGE_BYTES = 32 * 1024 * 1024
_NOT_FOR_CHAT = re.compile(
    r"embed|rerank|moderation|whisper|transcri|dall-e|realtime|^(babbage|davinci)-|turbo-instruct"
    r"|(?<![a-z])(tts|audio|speech|image|imagen|video|sora|veo|lyria|banana|live|aqa|bge|ocr)(?![a-z])",
    re.IGNORECASE,
)


class _Entry(Struct):
    id: str = ""
    name: Any = None
    methods: Any = msgspec.field(default=None, name="supportedGenerationMethods")
    created: Any = None
    created_at: Any = None
    lifecycle: Any = None
    shutdown_date: Any = None
    architecture: Any = None

    @property
    def released(self) -> float:
        if isinstance(self.created, int | float):
            return self.created
        with suppress(ValueError, OverflowError):
            return datetime.fromisoformat(str(self.created_at)).timestamp()
        return 0

    @property
    def is_usable(self) -> bool:
        is_shut_down = isinstance(self.shutdown_date, str) and "" < self.shutdown_date < str(date.today())
        if isinstance(self.methods, list) and "generateContent" not in self.methods:
            return False
        if is_shut_down or self.lifecycle == "retired":
            return False
        if isinstance(self.architecture, dict) and (outputs := self.architecture.get("output_modalities")):
            return bool(outputs == ["text"])
        return bool(self.id.strip()) and not _NOT_FOR_CHAT.search(self.id)


class _Page(Struct):
    data: list[_Entry] | None  # Ollama says null when it has no models
    has_more: bool | None = None
    token: str | None = None


class _GeminiPage(Struct, rename="camel"):
    models: list[_Entry]
    next_page_token: str | None = None


_PAGES: "msgspec.json.Decoder[_Page | list[_Entry]]" = msgspec.json.Decoder(_Page | list[_Entry])
_GEMINI_PAGES = msgspec.json.Decoder(_GeminiPage)


async def list_models(provider: Provider, timeout_s: float = 8) -> list[str]:
    """Names as the provider takes them, the newest first where it dates them. Raises ModelError."""
    entries = await _fetch(provider, timeout_s)
    usable = sorted((entry for entry in entries if entry.is_usable), key=lambda entry: -entry.released)
    prefix = "models/" if "gemini" in (vendor(provider), provider.protocol) else ""
    return list(dict.fromkeys(valid_text(entry.id).removeprefix(prefix) for entry in usable))


async def _fetch(provider: Provider, timeout_s: float) -> list[_Entry]:
    from zsx.providers.transport import Transport, read_at_most  # httpx2 is slow to import

    adapter, transport = ADAPTERS[provider.protocol], Transport(provider)
    url = first_url = adapter.models_url(provider)
    entries: dict[str, _Entry] = {}
    try:
        async with asyncio.timeout(timeout_s):
            while True:
                async with transport.open(url, adapter.headers(provider)) as response:
                    page = _page(provider, await read_at_most(response, _MAX_PAGE_BYTES))
                new = {entry.id: entry for entry in page.data or () if entry.id not in entries}
                entries |= new
                if not (page.has_more and new):
                    return list(entries.values())
                after = urlencode(
                    {"pageToken" if page.token else "after_id": valid_text(page.token or list(new)[-1])}
                )
                url = f"{first_url}{'&' if '?' in first_url else '?'}{after}"
    except TimeoutError:
        raise ModelError(
            "connection",
            f"{redacted(provider.base_url, provider)} did not list its models within {timeout_s:g} seconds. "
            "Try again, or type the model's name.",
            retryable=True,
        ) from None
    finally:
        await transport.close()


def _page(provider: Provider, body: bytes) -> _Page:
    try:
        if provider.protocol == "gemini":
            listed = wire_json.decode(_GEMINI_PAGES, body)
            entries = [replace(entry, id=str(entry.name or "")) for entry in listed.models]
            return _Page(entries, bool(listed.next_page_token), listed.next_page_token)
        page = wire_json.decode(_PAGES, body)
    except ValueError:
        raise wrong_format(provider, "a list of models", body) from None
    return _Page(page) if isinstance(page, list) else page
