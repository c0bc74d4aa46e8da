"""Which other machine has a session or a request."""

from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, wait
from typing import NamedTuple

from zsx.core.errors import UsageError, ZsxError
from zsx.core.text import one_line
from zsx.sessions.machines import calls
from zsx.sessions.machines.command_calls import look_up
from zsx.sessions.machines.connection import HostDownError
from zsx.sessions.machines.everywhere import Everywhere
from zsx.sessions.machines.machine import Machine
from zsx.sessions.prefixes import NoSuchSessionError

_AS_LISTED = 8  # characters of an id, which no second session is likely to have
_GRACE_S = 1.5


class Place(NamedTuple):
    machine: Machine
    id: str


def find(sessions: Everywhere, prefix: str, warn: Callable[[str], None], host: str | None) -> str:
    """From then on `sessions` knows which machine has it."""
    place: Place | None
    if host:
        place = Place(machine := sessions.machines[host], machine.call(calls.find, prefix))
    else:
        try:
            return sessions.find(prefix, in_haste=True)
        except NoSuchSessionError:
            if (place := locate(sessions, prefix, warn)) is None:
                raise
    place.machine.has.add(place.id)
    return place.id


def locate(
    sessions: Everywhere, prefix: str, warn: Callable[[str], None], *, requests_too: bool = False
) -> Place | None:
    """Of an id that two machines have, as with a shared home folder, the first's."""
    asked = sessions.start_asking(lambda machine: machine.call(look_up, prefix, requests_too))
    left = set(asked.values())
    while left:
        done, left = wait(left, return_when=FIRST_COMPLETED)
        if len(prefix) >= _AS_LISTED and any(isinstance(each.result(), str) for each in done):
            left = wait(left, _GRACE_S).not_done  # a dead host must not hold up work on a live one
            break
    places: dict[str, Place] = {}
    for name, future in asked.items():
        answer = None if future in left else future.result()
        if isinstance(answer, HostDownError):
            warn(str(answer))
        elif isinstance(answer, ZsxError):
            raise answer
        elif answer:
            places.setdefault(answer, Place(sessions.machines[name], answer))
    if len(places) > 1:
        some = ", ".join(f"{machine.name}:{one_line(id, 40)}" for machine, id in places.values())
        raise UsageError(f'"{one_line(prefix, 40)}" could be {some}. Give one of them.')
    return next(iter(places.values()), None)
