"""What config.toml says of other machines."""

import re
from collections.abc import Iterator, Mapping

from zsx.config.tables import Table
from zsx.config.toml_files import dotted

NO_HOSTS = "--no-hosts"  # among named hosts, it leaves out those that only the config names
# No option, space or shell sign: ssh may hand it to a ProxyCommand.
_DESTINATION = re.compile(r"[\w\[][\w.@:/%\[\]+-]{0,254}", re.ASCII)


class HostSettings(Table, frozen=True):
    ssh: str | None = None  # the destination; None: the table's name
    ssh_options: tuple[str, ...] = ()
    command: str | None = None  # how its shell runs zsx; None: `zsx`, as a login shell finds it
    enabled: bool = True


def is_destination(text: str) -> bool:
    return bool(_DESTINATION.fullmatch(text))


def split_id(text: str) -> tuple[str | None, str]:
    """HOST:ID, or an id alone."""
    host, _, id = text.rpartition(":")
    return (host, id) if id and is_destination(host) else (None, text)


def host_problems(hosts: Mapping[str, HostSettings]) -> Iterator[str]:
    for name, host in hosts.items():
        table = dotted(["hosts", name])
        if not is_destination(name):
            yield f"{table}: a name has letters, digits, dots and dashes, and starts with no dash."
        if host.ssh is not None and not is_destination(host.ssh):
            yield f'{table}.ssh must be what you give to ssh, such as "me@box". Options go in ssh_options.'
        if "\0" in "".join([host.command or "", *host.ssh_options]):
            yield f"{table} holds a NUL character. Remove it."
