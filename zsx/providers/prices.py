"""A model's prices and context window: the user's own figures over those of genai-prices."""

import hashlib
import os
import subprocess
import sys
from contextlib import suppress
from decimal import Decimal
from pathlib import Path

import msgspec
from msgspec.structs import replace

from zsx import __version__
from zsx.config.endpoints import BUILT_IN, Endpoint
from zsx.providers import wire_json
from zsx.providers.hosts import is_loopback, vendor
from zsx.providers.tariffs import ModelFacts, Rate, Tariff

__all__ = ["ModelFacts", "look_up"]

_LIBRARY_IDS = {"gemini": "google"}
_NEEDED_TO_RUN_PYTHON = ("HOME", "PATH", "PYTHON", "LD_", "DYLD_", "LANG", "LC_")
_EXPORT_TIMEOUT_S = 60


def look_up(endpoint: Endpoint, cache: Path) -> ModelFacts:
    """Never raises. It blocks for about a second when it first meets a model."""
    own = endpoint.settings
    has_all = None not in (own.context_window, own.input_price, own.output_price)
    listed = ModelFacts() if has_all or is_loopback(endpoint.provider.base_url) else _listed(endpoint, cache)
    tariffs = listed.tariffs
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
    return ModelFacts(own.context_window or listed.context_window, tariffs)


def _rate(price: float) -> Rate:
    return Rate(Decimal(str(price)))


def _listed(endpoint: Endpoint, cache: Path) -> ModelFacts:
    from importlib import metadata  # slow to import

    name = vendor(endpoint.provider)
    library_id = _LIBRARY_IDS.get(name, name) if name in BUILT_IN else ""
    question = wire_json.encode([endpoint.model, endpoint.provider.base_url, library_id])
    try:
        versions = f"{metadata.version('genai-prices')}-{__version__}"
    except metadata.PackageNotFoundError:
        return ModelFacts()
    file = cache / f"prices-{versions}-{hashlib.sha256(question).hexdigest()[:24]}.json"
    with suppress(OSError, ValueError, msgspec.DecodeError):
        return _decoded(file.read_bytes())
    try:
        answer = _export(question)
        facts = _decoded(answer)
    except (OSError, ValueError, msgspec.DecodeError, subprocess.SubprocessError):
        return ModelFacts()
    with suppress(OSError):
        cache.mkdir(parents=True, exist_ok=True)
        file.write_bytes(answer)  # a torn file does not decode, so it is only a miss
    return facts


def _decoded(answer: bytes) -> ModelFacts:
    facts = msgspec.json.decode(answer, type=ModelFacts)
    # Missing or misspelt fields would decode as defaults, and pass for an answer.
    if msgspec.json.encode(facts) != answer:
        raise ValueError("not what the export writes")
    return facts


def _export(question: bytes) -> bytes:
    return subprocess.run(
        [sys.executable, "-P", "-m", "zsx.providers.price_export"],
        input=question,
        capture_output=True,
        check=True,
        timeout=_EXPORT_TIMEOUT_S,
        cwd="/",  # a relative PYTHONPATH must not reach the user's project either
        env={name: value for name, value in os.environ.items() if name.startswith(_NEEDED_TO_RUN_PYTHON)},
    ).stdout
