"""Which machines a front end sees. With none but this one, nothing of the others is imported."""

from collections.abc import Callable, Sequence

from zsx.agent.configuration import settings_near
from zsx.agent.options import WorkerOptions
from zsx.config.folders import Folders
from zsx.config.hosts import HostSettings
from zsx.config.settings import Settings
from zsx.core.errors import UsageError
from zsx.core.host_names import NO_HOSTS, is_destination
from zsx.core.text import one_line
from zsx.sessions.host import Sessions


def wanted_hosts(settings: Settings, named: Sequence[str] = ()) -> dict[str, HostSettings]:
    """The config's, and those `named`: each a table's name, enabled or not, or a destination for ssh."""
    hosts = {name: host for name, host in settings.hosts.items() if host.enabled and NO_HOSTS not in named}
    return hosts | dict(named_host(settings, name) for name in named if name != NO_HOSTS)


def named_host(settings: Settings, name: str) -> tuple[str, HostSettings]:
    """A destination that a table has goes by that table's name."""
    if name in settings.hosts:
        return name, settings.hosts[name]
    if not is_destination(name):
        raise UsageError(
            f'"{one_line(name, 60)}" is no host. Give a name from `zsx hosts`, or what you give to ssh.'
        )
    return next((each for each in settings.hosts.items() if each[1].ssh == name), (name, HostSettings()))


def open_sessions(
    folders: Folders, options: WorkerOptions | None = None, named: Sequence[str] = ()
) -> Sessions:
    """It connects to nothing yet."""
    if not (hosts := wanted_hosts(settings_near(folders), named)):
        return Sessions(folders, options)
    from zsx.sessions.machines.everywhere import Everywhere

    return Everywhere(folders, options, hosts)


def find_anywhere(
    sessions: Sessions, prefix: str, warn: Callable[[str], None], host: str | None = None
) -> str:
    """Here, or else on the machines of `open_sessions`; or on `host` alone, which is one of them."""
    if type(sessions) is Sessions:
        return sessions.find(prefix, in_haste=True)
    from zsx.sessions.machines.everywhere import Everywhere
    from zsx.sessions.machines.locating import find

    assert isinstance(sessions, Everywhere)
    return find(sessions, prefix, warn, host and named_host(sessions.settings(), host)[0])
