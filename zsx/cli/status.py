"""`status`: one line for tmux or a shell prompt."""

import re
from contextlib import closing
from typing import TYPE_CHECKING

from zsx.cli.hosts.asking import asking, each_once
from zsx.cli.output import say, say_json
from zsx.config.folders import Folders
from zsx.core.errors import UsageError
from zsx.core.figures import short_cost, short_count
from zsx.core.text import one_line
from zsx.sessions.glance import Glance, glance
from zsx.sessions.host import Sessions
from zsx.sessions.overview import Counts, count_sessions, spent_today
from zsx.store.log import now_ms

if TYPE_CHECKING:
    from zsx.sessions.machines.machine import Machine

_DEFAULT = (
    "{waiting?! {waiting} waiting · }{failed?✗ {failed} failed · }{working?● {working} working · }"
    "{limited?{limited} limited · }{unread?+ {unread} unread · }today {cost}{reading? …}"
)
_FIELDS = (*Counts._fields, "cost", "tokens", "reading")
_PIECE = r"\{\{|\}\}|\{(\w+)(?:\?((?:[^{}]|\{\w+\})*))?\}|[{}]"


def print_status(template: str | None, as_json: bool) -> None:
    now = now_ms()
    with asking(_glance_there, only_named=True) as asked:
        with closing(Sessions(Folders.from_environment())) as sessions:
            glances = [glance(sessions, now), *asked.answers().values()]
        states, hidden, reading = zip(*glances, strict=True)
        _print(Glance(each_once(*states), set().union(*hidden), sum(reading)), now, template, as_json)


def _glance_there(machine: "Machine") -> Glance:
    from zsx.sessions.machines.command_calls import at_a_glance

    return machine.call(at_a_glance)


def _print(seen: Glance, now: int, template: str | None, as_json: bool) -> None:
    states, hidden, reading = seen
    counts = count_sessions(state for state in states if state.id not in hidden)._asdict()
    today = spent_today(states, now)
    fields = {name: (str(count), count > 0) for name, count in (counts | {"reading": reading}).items()}
    fields["cost"] = short_cost(today), today.calls > 0
    fields["tokens"] = short_count(today.total), today.total > 0
    line = _filled(_DEFAULT if template is None else template, fields)
    if as_json:
        spent = {"tokens": today.total, "cost_usd": today.cost_usd}
        say_json({**counts, "today": spent, "reading": reading, "line": line})
    else:
        say(line)


def _filled(template: str, fields: dict[str, tuple[str, bool]]) -> str:
    """Each field has its text, and whether it is other than zero."""

    def piece(match: re.Match[str]) -> str:
        name, optional = match.groups()
        if match[0] in ("{{", "}}"):
            return match[0][0]
        if name is None:
            raise UsageError(
                f'The format has a stray "{match[0]}". Write "{match[0] * 2}" for the brace itself,'
                " {waiting} for a field, or {waiting?TEXT} for text that shows unless the field is zero."
            )
        if name not in fields:
            raise UsageError(f'The format has no field "{one_line(name, 40)}". Use {", ".join(_FIELDS)}.')
        text, is_set = fields[name]
        return text if optional is None else _filled(optional, fields) * is_set

    return re.sub(_PIECE, piece, template)
