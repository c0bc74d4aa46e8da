"""`status`: one line for tmux or a shell prompt."""

import re
from contextlib import closing

from zsx.cli.output import say, say_json
from zsx.config.folders import Folders
from zsx.core.errors import UsageError
from zsx.core.figures import short_cost, short_count
from zsx.core.text import one_line
from zsx.sessions.host import Sessions
from zsx.sessions.overview import Counts, count_sessions, midnight, spent_today
from zsx.sessions.twins.finding import as_rows
from zsx.sessions.watching.marks import apply_marks, ever_raised
from zsx.sessions.watching.watched import RECENT_MS
from zsx.store.log import now_ms

_DEFAULT = (
    "{waiting?! {waiting} waiting · }{failed?✗ {failed} failed · }{working?● {working} working · }"
    "{limited?{limited} limited · }{unread?+ {unread} unread · }today {cost}{reading? …}"
)
_FIELDS = (*Counts._fields, "cost", "tokens", "reading")
_PIECE = r"\{\{|\}\}|\{(\w+)(?:\?((?:[^{}]|\{\w+\})*))?\}|[{}]"


def print_status(template: str | None, as_json: bool) -> None:
    now = now_ms()
    with closing(Sessions(Folders.from_environment())) as sessions:
        reading = sessions.watched.refresh_briefly()
        since = min(now - RECENT_MS, midnight(now))
        watched = sessions.watched.runtimes(since=since, in_haste=True)
        older = ever_raised(sessions.log).difference(state.id for state in watched)
        watched += filter(None, map(sessions.watched.runtime, older))
        hidden = apply_marks(sessions.log, watched)
        own = [
            state
            for state in sessions.own_runtimes()
            if state.updated_at >= since or state.needs_worker or state.raised or state.is_driven
        ]
        watched = [state for state in watched if state.raised or state.id not in older]
        states = as_rows(sessions, own, watched, since)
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
