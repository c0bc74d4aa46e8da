"""Which session the start of an id names."""

from typing import TYPE_CHECKING

from zsx.core.errors import UsageError
from zsx.core.text import one_line
from zsx.sessions.twins.finding import rows_named

if TYPE_CHECKING:
    from zsx.sessions.host import Sessions


class NoSuchSessionError(UsageError):
    pass


def whole_id(sessions: "Sessions", prefix: str, in_haste: bool) -> str:
    matches = sessions.log.ids_starting_with(prefix) if prefix else []
    if prefix and prefix not in matches:
        if not matches:
            _bring_into_index(sessions, prefix, in_haste)
        rows = rows_named(sessions, prefix, sessions.watched.ids_starting_with(prefix))
        matches = list(dict.fromkeys((*matches, *rows)))
    if not matches:
        raise NoSuchSessionError(
            f'No session has an id that starts with "{one_line(prefix, 40)}". `zsx ls` lists them.'
        )
    if len(matches) > 1:
        raise UsageError(f'"{prefix}" could be {", ".join(matches[:5])}. Give more of the id.')
    return matches[0]


def _bring_into_index(sessions: "Sessions", prefix: str, in_haste: bool) -> None:
    watched = sessions.watched
    if in_haste and not watched.ids_starting_with(prefix):
        watched.glance(prefix)
    if not (in_haste and watched.ids_starting_with(prefix)):
        sessions.refresh()
