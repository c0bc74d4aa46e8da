"""Prices for the models that other agents name in their logs: the user's own, or else the maker's."""

import re
import zlib
from functools import cached_property

import msgspec
from msgspec.structs import replace

from zsx import __version__
from zsx.config.endpoints import providers
from zsx.config.settings import ModelSettings, Settings
from zsx.core.urls import is_loopback
from zsx.core.usage import Requests, Tokens
from zsx.providers.price_table import maker_of, table_bytes
from zsx.providers.prices import seller_for
from zsx.providers.tariffs import ModelFacts

_MILLION_WINDOW = "[1m]"  # Claude Code's suffix
_BEDROCK_ID = r"(?:[a-z-]+\.){1,2}([a-z].*?)(?:-v\d+|-v?\d+:\d+)?"  # region.maker.MODEL-v1:0
_LONGEST_NAME = 300
_NAMES_KEPT = 2000


class PriceList:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._known: dict[str, ModelFacts] = {}

    @cached_property
    def stamp(self) -> str:
        """Changes whenever an answer could."""
        own = msgspec.json.encode([self._figures, self._local_providers])
        return f"{__version__}-{zlib.crc32(table_bytes()):08x}-{zlib.crc32(own):08x}"

    def cost(self, model: str, tokens: Tokens, at: int) -> int | None:
        """In ticks, or None when the price is unknown."""
        return (self._known.get(model) or self._learn(model)).cost(tokens, at)

    def cost_of_all(self, model: str, requests: Requests) -> int | None:
        return (self._known.get(model) or self._learn(model)).cost_of_all(requests)

    def context_window(self, model: str) -> int | None:
        return (self._known.get(model) or self._learn(model)).context_window

    @cached_property
    def _figures(self) -> dict[str, ModelSettings]:
        """The user's prices and windows, by lower-case name."""
        return {
            name.lower(): figures
            for name, own in self._settings.models.items()
            if (figures := replace(own, max_output_tokens=None, reasoning=None)) != ModelSettings()
        }

    @cached_property
    def _local_providers(self) -> list[str]:
        return [name.lower() for name, own in providers(self._settings).items() if is_loopback(own.base_url)]

    def _learn(self, model: str) -> ModelFacts:
        if len(model) > _LONGEST_NAME:
            return ModelFacts()
        if len(self._known) >= _NAMES_KEPT:
            self._known.clear()
        logged = model.strip().lower()
        name = logged.removesuffix(_MILLION_WINDOW)
        facts = self._listed(name)
        if name != logged:
            facts = replace(facts, context_window=1_000_000)
        facts = facts.corrected(self._own([logged, name, name.rpartition("/")[2], _bare(name)]))
        self._known[model] = facts
        return facts

    def _listed(self, name: str) -> ModelFacts:
        provider, slash, _ = name.partition("/")
        bare = _bare(name)
        # A tag marks a local copy or a reseller's variant (:8b, :free), which the maker does not sell.
        if ":" not in bare and not (slash and provider in self._local_providers):
            for spelling in (name, bare):
                if (maker := maker_of(spelling)) and (facts := maker.facts(spelling)):
                    return facts
        return ModelFacts()

    def _own(self, spellings: list[str]) -> ModelSettings:
        """The closest spelling counts. Of several providers' figures for it, the maker's do."""
        for name in spellings:
            if name in self._figures:
                return self._figures[name]
            if keys := [key for key in self._figures if key.partition("/")[1:] == ("/", name)]:
                maker = maker_of(_bare(name))
                of_maker = (key for key in keys if maker and seller_for(key.partition("/")[0]) is maker)
                return self._figures[next(of_maker, keys[0])]
        return ModelSettings()


def _bare(name: str) -> str:
    """The maker's own name for a model, without what a router, Bedrock or Vertex puts round it."""
    name = name.rpartition("/")[2]
    if bedrock := re.fullmatch(_BEDROCK_ID, name):
        return bedrock[1]
    name, _, version = name.partition("@")
    return name if version in ("", "default", "latest") else f"{name}-{version}"
