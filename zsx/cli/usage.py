"""`usage`: choosing the requests, and printing them as JSON or CSV."""

from datetime import date
from typing import TYPE_CHECKING, Any, NamedTuple

from zsx.cli.hosts.asking import asking, each_once, projects_there
from zsx.cli.opening import opened
from zsx.cli.output import note, say, say_json
from zsx.cli.usage_table import usage_table
from zsx.core.errors import UsageError
from zsx.core.periods import Period, parse_period
from zsx.core.runtime import SessionRuntime
from zsx.core.text import terminal_safe
from zsx.sessions.filters import agents_named, in_projects
from zsx.sessions.usage_report import Grouping, Usage
from zsx.sessions.watching.spending import Spending

if TYPE_CHECKING:
    from zsx.sessions.machines.machine import Machine

_FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")


class Query(NamedTuple):
    by: Grouping
    since: str | None
    until: str | None
    agents: list[str]
    projects: list[str]


def report_usage(query: Query, as_json: bool, as_csv: bool) -> None:
    if as_json and as_csv:
        raise UsageError("--json and --csv cannot be used together. Choose one.")
    period = parse_period(query.since, query.until, date.today())
    with asking(lambda machine: _spent_there(machine, query, period)) as asked, opened() as sessions:
        # Another machine may have other agents.
        agents = set(map(str.lower, query.agents if asked else agents_named(query.agents, sessions)))
        # Titles take the full reading of every transcript, which no other grouping needs.
        found = sessions.runtimes(since=period.bounds[0], hidden_too=True) if query.by == "session" else []
        sessions.is_monitored |= query.by == "session"  # one look at the agents' files is enough
        if asked:
            from zsx.sessions.machines.spending import comparable_spending, counted_once

            items = comparable_spending(sessions, *period.bounds, query.projects)
            answers = asked.answers()
            items = counted_once(items, {host: theirs for host, (theirs, _) in answers.items()})
            found = each_once(found, *(states for _, states in answers.values()))
        else:
            items = in_projects(sessions.spending(*period.bounds), query.projects)
        usage = Usage(items).during(period)
        if agents:
            usage = usage.where(lambda each: each.agent.lower() in agents)
        states, missing = {state.id: state for state in found}, list(asked.failures)
        if as_json:
            say_json(_document(usage, query.by, period, states, missing))
        elif as_csv:
            say(_csv(usage, query.by, states))
        elif usage.items:
            titles = {id: state.title for id, state in states.items()}
            say(usage_table(usage, query.by, titles, sessions.folders.config_file, missing))
        elif any(period) or agents or query.projects:
            names = ", and `--by project` names the projects" if query.projects else ""
            note(f"No usage matches. Plain `zsx usage` shows all of it{names}.")
        else:
            note(
                "No usage yet. Start a session with `zsx` or another agent; `zsx doctor` says where zsx looks."
            )


def _spent_there(
    machine: "Machine", query: Query, period: Period
) -> tuple[list[Spending], list[SessionRuntime]]:
    from zsx.sessions.machines import calls
    from zsx.sessions.machines.spending import comparable_spending

    found = machine.call(calls.runtimes, period.bounds[0], True) if query.by == "session" else []
    return machine.call(comparable_spending, *period.bounds, projects_there(query.projects)), found


def _document(
    usage: Usage, by: Grouping, period: Period, states: dict[str, SessionRuntime], missing: list[str]
) -> dict[str, Any]:
    return {
        "by": by,
        "since": period.first and period.first.isoformat(),
        "until": period.last and period.last.isoformat(),
        "rows": [_row(by, key, group, states) for key, group in usage.by(by).items()],
        "total": _figures(usage) | {"incomplete": usage.incomplete or bool(missing)},
        "missing_hosts": missing,
        "unpriced": [
            {"model": model, **_spend(group), "requests": group.spend.unpriced_calls}
            for model, group in usage.unpriced.by("model").items()
        ],
    }


def _row(by: Grouping, key: str, usage: Usage, states: dict[str, SessionRuntime]) -> dict[str, Any]:
    names: dict[str, str | None] = {by: (key or None) if by == "host" else key}
    if by == "session":
        state, first = states.get(key), next(iter(usage.main.items or usage.items), None)
        names |= {
            "title": state.title if state else None,
            "agent": first.agent if first else None,
            "native_id": state.native_id if state else None,
            "cwd": first.cwd if first else None,
            "host": (first.host or None) if first else None,
        }
    return names | _figures(usage)


def _figures(usage: Usage) -> dict[str, Any]:
    return _spend(usage) | {
        "known_cost_usd": usage.known_cost_usd,
        "tokens": usage.spend.total,
        "unpriced_tokens": usage.unpriced.spend.total,
        "requests": usage.spend.calls,
        "incomplete": usage.incomplete,
        "main": _spend(usage.main),
        "subagent": _spend(usage.subagent),
    }


def _spend(usage: Usage) -> dict[str, Any]:
    counts = {name: getattr(usage.spend, name) for name in ("input", "output", "cache_read", "cache_write")}
    return counts | {"cost_usd": usage.cost_usd}


def _csv(usage: Usage, by: Grouping, states: dict[str, SessionRuntime]) -> str:
    """It has no line for the total, which would double every sum that a spreadsheet makes of it."""
    rows = [_flat(_row(by, key, group, states)) for key, group in usage.by(by).items()]
    header = ",".join(_flat(_row(by, "", Usage(), {})))
    return "\n".join([header, *(",".join(map(_cell, row.values())) for row in rows)])


def _flat(row: dict[str, Any]) -> dict[str, Any]:
    sides = {side: row.pop(side) for side in ("main", "subagent")}
    return row | {f"{side}_{name}": value for side, spend in sides.items() for name, value in spend.items()}


def _cell(value: str | float | None) -> str:
    """Text is always quoted, as some spreadsheets split at semicolons and would find a formula after one."""
    if isinstance(value, str):
        text = terminal_safe(value).replace('"', '""')
        return f'"\'{text}"' if text.lstrip().startswith(_FORMULA_STARTS) else f'"{text}"'
    if isinstance(value, float):
        return f"{value:.10f}".rstrip("0").rstrip(".")
    return "" if value is None else str(value).lower()
