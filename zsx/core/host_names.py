"""How other machines, and their sessions, are named."""

import re

NO_HOSTS = "--no-hosts"  # among named hosts, it leaves out those that only the config names
# No option, space or shell sign: ssh may hand it to a ProxyCommand.
_DESTINATION = re.compile(r"[\w\[][\w.@:/%\[\]+-]{0,254}", re.ASCII)


def is_destination(text: str) -> bool:
    return bool(_DESTINATION.fullmatch(text))


def split_id(text: str) -> tuple[str | None, str]:
    """HOST:ID, or an id alone."""
    host, _, id = text.rpartition(":")
    return (host, id) if id and is_destination(host) else (None, text)
