"""Who is behind a provider's URL."""

from ipaddress import ip_address
from urllib.parse import urlsplit

from zsx.config.endpoints import BUILT_IN, Provider


def host(url: str) -> str:
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return ""


def is_loopback(url: str) -> bool:
    name = host(url).rstrip(".")
    try:
        address = ip_address(name)
    except ValueError:
        return name == "localhost" or name.endswith(".localhost")
    return address.is_loopback or address.is_unspecified


def vendor(provider: Provider) -> str:
    """The built-in provider that it is under another name, or else its own name."""
    if not is_loopback(provider.base_url):
        for built_in in BUILT_IN.values():
            if host(built_in.base_url) == host(provider.base_url):
                return built_in.name
    return provider.name
