"""The prices and context window of a model that zsx calls: the user's own figures over the listed ones."""

from zsx.config.endpoints import BUILT_IN, Endpoint
from zsx.core.urls import is_loopback
from zsx.providers.hosts import vendor
from zsx.providers.price_table import Seller, seller_at, seller_named
from zsx.providers.tariffs import ModelFacts

_SELLER_IDS = {"gemini": "google"}


def look_up(endpoint: Endpoint) -> ModelFacts:
    """The URL decides whose prices apply. A built-in provider keeps its own behind an unknown URL."""
    provider, listed = endpoint.provider, None
    if not is_loopback(provider.base_url):
        seller = seller_at(provider.base_url) or seller_for(vendor(provider))
        listed = seller.facts(endpoint.model) if seller else None
    return (listed or ModelFacts()).corrected(endpoint.settings)


def seller_for(provider: str) -> Seller | None:
    return seller_named(_SELLER_IDS.get(provider, provider)) if provider in BUILT_IN else None
