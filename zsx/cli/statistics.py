"""`stats`."""

from msgspec.structs import asdict

from zsx.cli.describing import status_words
from zsx.cli.opening import opened
from zsx.cli.output import cut_to, say, say_json, say_table
from zsx.core.figures import plural
from zsx.core.ledgers import Account, Turn
from zsx.core.runtime import SessionRuntime
from zsx.core.stages import STAGE_WORDS, stage_of
from zsx.core.text import one_line
from zsx.core.usage import Spend
from zsx.sessions.statistics.gathering import Gatherer, Statistics
from zsx.sessions.statistics.tables import INCOMPLETE, Table, tables, took
from zsx.sessions.views import Json, spent, timestamp
from zsx.store.log import now_ms

_WIDEST_CELL = 60


def print_statistics(prefix: str, as_json: bool) -> None:
    with opened() as sessions:
        state = sessions.runtime(sessions.find(prefix))
        statistics = Gatherer(sessions.settings().limits.repeat_window).gather(sessions, state)
    if as_json:
        say_json(_as_json(state, statistics))
        return
    stage, times = stage_of(state), statistics.times
    say(f"{one_line(state.title)}\n{state.id} · {STAGE_WORDS[stage] if stage else status_words(state)}")
    if times.turns:
        spread = f"median {took(times.median_ms)} · longest {took(times.longest_ms)}"
        say(f"{plural(times.turns, 'turn')} in {took(times.total_ms)} · {spread}")
    if streak := statistics.streak:
        say(
            f"Most repeated: {streak.times} times, {one_line(f'{streak.tool} {streak.subject}', _WIDEST_CELL)}"
        )
    if statistics.session.incomplete:
        say(INCOMPLETE)
    for table in tables(statistics, now_ms()).values():
        if table.items:
            say("")
            _say(table)


def _say(table: Table) -> None:
    rows = [[column.title.upper() for column in table.columns], *map(table.cells, table.items)]
    columns = []
    for column, cells in zip(table.columns, zip(*rows, strict=True), strict=True):
        width = max(map(len, cells)) if column.is_number else 0
        columns.append([cut_to(cell, _WIDEST_CELL).rjust(width) for cell in cells])
    words = [at for at, column in enumerate(table.columns) if not column.is_number]
    say_table(list(zip(*columns, strict=True)), may_cut=words)


def _as_json(state: SessionRuntime, statistics: Statistics) -> Json:
    times, now = statistics.times, now_ms()
    return {
        "session": state.id,
        "seq": statistics.seq,
        "stage": stage_of(state),
        "turns": [_turn(turn, now) for turn in statistics.turns],
        "turn_times": {
            "count": times.turns,
            "total_ms": times.total_ms,
            "median_ms": times.median_ms,
            "longest_ms": times.longest_ms,
        },
        "usage": _account(statistics.session),
        "unattributed": _account(statistics.unattributed),
        "tools": list(map(asdict, statistics.tools)),
        "commands": [asdict(each) | {"at": timestamp(each.at)} for each in statistics.commands],
        "files": list(map(asdict, statistics.files)),
        "errors": [asdict(each) | {"at": timestamp(each.at)} for each in statistics.errors],
        "longest_repeat": asdict(statistics.streak) if statistics.streak else None,
        "last_path": statistics.last_path,
    }


def _turn(turn: Turn, now: int) -> Json:
    return {
        "number": turn.number,
        "seq": turn.seq,
        "prompt": turn.prompt,
        "outcome": turn.outcome,
        "outcome_detail": turn.detail,
        "rewound": turn.is_rewound,
        "started_at": timestamp(turn.started_at),
        "duration_ms": turn.duration_ms(now),
        "steps": turn.steps,
        "tool_calls": turn.tool_calls,
        "usage": _account(turn.account),
    }


def _account(account: Account) -> Json:
    parts = {part: _spend(getattr(account, part)) for part in ("total", "main", "compaction", "subagent")}
    models = {model: _spend(spend) for model, spend in account.by_model.items() if spend.calls}
    return parts | {"by_model": models, "incomplete": account.incomplete}


def _spend(spend: Spend) -> Json:
    return spent(spend) | {
        "cost_ticks": spend.cost_ticks,
        "requests": spend.calls,
        "unpriced_requests": spend.unpriced_calls,
        "api_ms": spend.api_ms,
    }
