"""What config.toml says of other machines."""

from collections.abc import Iterator, Mapping

from zsx.config.tables import Table, nul_problems
from zsx.config.toml_files import dotted
from zsx.core.host_names import is_destination


class HostSettings(Table, frozen=True):
    ssh: str | None = None  # the destination; None: the table's name
    ssh_options: tuple[str, ...] = ()
    command: str | None = None  # how its shell runs zsx; None: `zsx`, as a login shell finds it
    enabled: bool = True


def host_problems(hosts: Mapping[str, HostSettings]) -> Iterator[str]:
    for name, host in hosts.items():
        table = dotted(["hosts", name])
        if not is_destination(name):
            yield f"{table}: a name has letters, digits, dots and dashes, and starts with no dash."
        if host.ssh is not None and not is_destination(host.ssh):
            yield f'{table}.ssh must be what you give to ssh, such as "me@box". Options go in ssh_options.'
        yield from nul_problems(table, host.command, *host.ssh_options)
