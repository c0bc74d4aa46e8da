"""Asking the other machines for their part of a list, while this one works on its own."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Generic, TypeVar

from zsx.agent.configuration import settings_near
from zsx.cli.hosts.choice import chosen
from zsx.cli.output import warn
from zsx.config.folders import Folders
from zsx.core.errors import ZsxError
from zsx.core.host_names import NO_HOSTS
from zsx.core.runtime import SessionRuntime
from zsx.sessions.inputs import working_folder
from zsx.sessions.opening import wanted_hosts

if TYPE_CHECKING:
    from concurrent.futures import Future

    from zsx.sessions.machines.machine import Machine

_T = TypeVar("_T")
HERE = "(here)"  # in a column of hosts


class Asked(Generic[_T]):
    def __init__(self) -> None:
        self.futures: dict[str, Future[_T | ZsxError]] = {}
        self.failures: dict[str, str] = {}

    def __bool__(self) -> bool:
        return bool(self.futures)

    def answers(self) -> dict[str, _T]:
        """By host. It waits for them all."""
        outcomes = {name: future.result() for name, future in self.futures.items()}
        self.failures = {name: str(it) for name, it in outcomes.items() if isinstance(it, ZsxError)}
        return {name: it for name, it in outcomes.items() if not isinstance(it, ZsxError)}


@contextmanager
def asking(
    ask: "Callable[[Machine], _T]", *, only_named: bool = False, warns: bool = True
) -> Iterator[Asked[_T]]:
    """Print inside it: at its end come the warnings, and the exit status for a --host that failed."""
    asked: Asked[_T] = Asked()
    folders, named = Folders.from_environment(), (*chosen.named, *[NO_HOSTS] * only_named)
    if set(named) == {NO_HOSTS} or not (hosts := wanted_hosts(settings := settings_near(folders), named)):
        yield asked
        return
    from zsx.sessions.machines.everywhere import Everywhere

    def once(machine: "Machine") -> _T:
        with closing(machine):
            return ask(machine)

    with closing(Everywhere(folders, hosts=hosts)) as sessions:
        asked.futures = sessions.start_asking(once)
        yield asked
    for problem in asked.failures.values() if warns else ():
        warn(problem)
    if asked.failures.keys() & wanted_hosts(settings, (*named, NO_HOSTS)):
        raise SystemExit(1)


def each_once(*lists: Iterable[SessionRuntime]) -> list[SessionRuntime]:
    """Of a session that two machines have, the first list's."""
    states: dict[str, SessionRuntime] = {}
    for each in lists:
        for state in each:
            states.setdefault(state.id, state)
    return list(states.values())


def projects_there(names: Collection[str]) -> list[str]:
    """What --project means on another machine: a name stays, and a path of this machine gets its spellings."""
    from zsx.sessions.machines.paths import spellings

    def there(name: str) -> list[str]:
        if name.startswith("/") or name.split("/")[0] in (".", ".."):
            return spellings(
                Path(os.path.normpath(Path(name) if name[0] == "/" else working_folder() / name))
            )
        return [name]

    return [each for name in names for each in there(name)]
