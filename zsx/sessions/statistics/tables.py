"""Statistics as tables of words, the same in the app and on the command line."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from zsx.core.deeds import Command, Failure, ModifiedFile, ToolUse
from zsx.core.figures import short_cost, short_count
from zsx.core.ledgers import Account, Turn
from zsx.core.periods import local_time
from zsx.core.stages import OUTCOME_WORDS
from zsx.core.text import one_line
from zsx.core.usage import Spend
from zsx.sessions.statistics.gathering import Statistics

INCOMPLETE = "Some usage was never recorded, so the true figures are higher."


class Column(NamedTuple):
    title: str
    width: int = 0  # 0: all the room that is left
    is_number: bool = True


class Table(NamedTuple):
    columns: Sequence[Column]
    items: Sequence[Any]
    cells: Callable[[Any], Sequence[str]]


class Share(NamedTuple):
    """A line of a ledger."""

    name: str
    spend: Spend
    is_model: bool = False


def took(milliseconds: int) -> str:
    seconds = milliseconds // 1000
    if seconds < 10:
        return f"{milliseconds // 100 / 10}s" if seconds else f"{milliseconds}ms"
    if seconds < 3600:
        return f"{seconds // 60}m {seconds % 60:02}s" if seconds >= 60 else f"{seconds}s"
    return f"{seconds // 3600}h {seconds // 60 % 60:02}m" if seconds < 360_000 else f"{seconds // 3600}h"


def cost_of(account: Account) -> str:
    return short_cost(account.total, account.incomplete) if account.total.calls or account.incomplete else "–"


def prompt_of(turn: Turn) -> str:
    return "(no prompt)" if turn.prompt is None else turn.prompt


def tables(statistics: Statistics, now: int) -> dict[str, Table]:
    def turn_cells(turn: Turn) -> list[str]:
        outcome = "running" if turn.ended_at is None else OUTCOME_WORDS[turn.outcome]
        words = [str(turn.number), prompt_of(turn), "rewound" if turn.is_rewound else outcome]
        counts = map(short_count, (turn.steps, turn.tool_calls, turn.account.total.total))
        return [*words, took(turn.duration_ms(now)), *counts, cost_of(turn.account)]

    def error_cells(error: Failure) -> list[str]:
        then = local_time(error.at)
        when = f"{then:%H:%M:%S}" if then.date() == local_time(now).date() else f"{then:%b} {then.day}"
        return [error.kind, error.message, when]

    session, number = statistics.session, Column("#", len(str(len(statistics.turns))))
    shares = [
        Share("total", session.total),
        Share("  main agent", session.main),
        Share("    for compaction", session.compaction),
        Share("  subagents", session.subagent),
        Share("outside any turn", statistics.unattributed.total),
        *models_of(session),
    ]
    return {
        "turns": Table((number, *_TURN), statistics.turns, turn_cells),
        "ledger": Table(_LEDGER, [share for share in shares if share.spend.calls], _share_cells),
        "tools": Table(_TOOL, statistics.tools, _tool_cells),
        "commands": Table(_COMMAND, statistics.commands, _command_cells),
        "files": Table(_FILE, statistics.files, _file_cells),
        "errors": Table(_ERROR, statistics.errors, error_cells),
    }


def models_of(account: Account) -> list[Share]:
    used = (
        Share(model or "unknown model", spend, True)
        for model, spend in account.by_model.items()
        if spend.calls
    )
    return sorted(used, key=lambda share: (-share.spend.cost_ticks, -share.spend.total))


def _share_cells(share: Share) -> list[str]:
    spend = share.spend
    counts = map(short_count, (spend.calls, spend.prompt, spend.cache_read, spend.output))
    return [share.name, *counts, took(spend.api_ms) if spend.api_ms else "–", short_cost(spend)]


def _tool_cells(use: ToolUse) -> list[str]:
    times = map(took, (use.total_ms, use.total_ms // use.calls, use.longest_ms))
    return [one_line(use.name), f"{use.calls:,}", f"{use.errors:,}" if use.errors else "–", *times]


def _command_cells(command: Command) -> list[str]:
    has_code = command.exit_code is not None and command.status != "stopped"
    result = f"exit {command.exit_code}" if has_code else command.status
    time = "" if command.status == "running" else took(command.duration_ms)
    return [one_line(command.command), f"job, {result}" if command.job else result, time]


def _file_cells(file: ModifiedFile) -> list[str]:
    counts = [f"{file.edits:,}", f"+{file.added:,}", f"−{file.removed:,}"] if file.edits else ["–"] * 3
    return [one_line(file.path), *counts]


def _numbers(*titles: str, width: int = 0) -> list[Column]:
    return [Column(title, max(width, len(title))) for title in titles]


_TIME, _COST = Column("time", 7), Column("cost", 7)
_TURN = (
    Column("prompt", 0, False),
    Column("outcome", 13, False),
    _TIME,
    *_numbers("steps", "calls", "tokens"),
    _COST,
)
_LEDGER = (Column("", 0, False), *_numbers("requests", "in", "cached", "out", "API time", width=7), _COST)
_TOOL = (Column("tool", 0, False), *_numbers("calls", "failed", "total", "mean", "longest", width=7))
_COMMAND = (Column("command", 0, False), Column("result", 15, False), _TIME)
_FILE = (Column("file", 0, False), *_numbers("edits", "added", "removed", width=7))
_ERROR = (Column("kind", 5, False), Column("error", 0, False), Column("when", 8))
