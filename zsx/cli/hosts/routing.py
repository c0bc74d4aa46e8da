"""Deciding, before a command begins, on which machine it does its work."""

from contextlib import closing, suppress
from typing import TYPE_CHECKING

from zsx.agent.configuration import settings_near
from zsx.cli.hosts.arguments import CommandLine
from zsx.cli.hosts.choice import chosen
from zsx.cli.output import warn
from zsx.config.folders import Folders
from zsx.config.hosts import HostSettings
from zsx.core.errors import UsageError, ZsxError
from zsx.core.host_names import NO_HOSTS, split_id
from zsx.sessions.opening import named_host, wanted_hosts

if TYPE_CHECKING:
    from zsx.cli.hosts.linked import Linked

_ADDING = ("ls", "inbox", "search", "usage", "status", "hosts")  # they ask every machine themselves
_OF_TOOLS = ("attention", "reply")  # they look for nothing elsewhere
_LINKED = ("run", "send", "wait", "export")


def route(line: CommandLine) -> int | None:
    """The exit status, if it has been run on another machine. `line` is left with the ids that hold there."""
    if line.name == "open" or (line.name in _ADDING and not line.ids()):
        return None
    folders, linked = Folders.from_environment(), None
    if (host := _named_outright(line, folders)) is None:
        if (linked := _found_elsewhere(line, folders)) is None:
            chosen.named = (NO_HOSTS,)
            return None
        host = linked.machine.name, linked.machine.host
    from zsx.cli.hosts.forwarding import run_there
    from zsx.cli.hosts.linked import Linked

    if line.name in _LINKED or (line.name == "log" and line.values.get("follow")):
        chosen.linked = linked or Linked(folders, hosts=dict([host]))
        return None
    if linked:
        linked.close()
    return run_there(*host, line)


def _named_outright(line: CommandLine, folders: Folders) -> tuple[str, HostSettings] | None:
    names = [name for name in chosen.named if name != NO_HOSTS]
    in_ids: list[str] = []
    for key in line.ids("JOB"):
        name, line.values[key] = split_id(line.values[key])
        in_ids += filter(None, [name])
    if not (names := in_ids or names):
        return None
    hosts = dict(named_host(settings_near(folders), name) for name in names)
    if len(hosts) == 1:
        return hosts.popitem()
    if in_ids or not line.ids():
        raise UsageError(
            f"`zsx {line.name}` works on one machine, and not on {' and '.join(hosts)}. Name one."
        )
    return None


def _found_elsewhere(line: CommandLine, folders: Folders) -> "Linked | None":
    hosts = {}
    if line.ids() and line.name not in _OF_TOOLS:
        with suppress(ZsxError):  # a broken config must not keep a session from being stopped
            hosts = wanted_hosts(settings_near(folders), chosen.named)
    if not hosts:
        return None
    from zsx.sessions.host import Sessions
    from zsx.sessions.machines.command_calls import look_up

    prefix, requests_too = line.values[line.ids()[0]], line.name == "answer"
    with closing(Sessions(folders)) as here:
        if look_up(here, prefix, requests_too):
            return None
    from zsx.cli.hosts.linked import Linked
    from zsx.sessions.machines.locating import locate

    linked, place = Linked(folders, hosts=hosts), None
    try:
        place = locate(linked, prefix, warn, requests_too=requests_too)
    finally:
        if place is None:
            linked.close()
    if place:
        linked.link_to({place.machine.name: place.machine.host})
    return linked if place else None
