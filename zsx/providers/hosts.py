"""Who is behind a provider's URL."""

from zsx.config.endpoints import BUILT_IN, Provider
from zsx.core.urls import host, is_loopback


def vendor(provider: Provider) -> str:
    """The built-in provider that it is under another name, or else its own name."""
    if not is_loopback(provider.base_url):
        for built_in in BUILT_IN.values():
            if host(built_in.base_url) == host(provider.base_url):
                return built_in.name
    return provider.name
