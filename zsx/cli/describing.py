"""How commands tell of a session: in words, as JSON, and by their exit status."""

from collections.abc import Sequence

from zsx.cli.output import say, say_json
from zsx.core import events as ev
from zsx.core.figures import short_cost, short_count
from zsx.core.periods import clock_time
from zsx.core.runtime import SessionRuntime
from zsx.core.stages import BY_A_GUARD, OUTCOME_WORDS
from zsx.core.text import one_line
from zsx.core.values import Outcome
from zsx.sessions import views
from zsx.sessions.clashes import Clash
from zsx.sessions.host import Sessions
from zsx.sessions.workers.locks import holder
from zsx.store.log import now_ms

_EXIT_STATUS: dict[Outcome | None, int] = {
    None: 0,
    "success": 0,
    "step_limit": 3,
    "budget_limit": 3,
    "loop_detected": 3,
    "cancelled": 130,
}


def short_id(state: SessionRuntime) -> str:
    """As commands take it."""
    return f"{host}:{state.id[:8]}" if (host := state.host or views.this_host) else state.id[:8]


def status_words(state: SessionRuntime) -> str:
    if state.status == "limited" and (limit := state.held_by):
        return f"limited until {clock_time(limit.resets_at, now_ms())}"
    words = (
        OUTCOME_WORDS[state.outcome]
        if state.status == "idle" and state.outcome in BY_A_GUARD
        else state.status
    )
    return f"{words} ⚑" if state.raised else words


def totals(state: SessionRuntime) -> str:
    usage = state.usage
    main, sub = short_count(usage.main.total), short_count(usage.subagent.total)
    return f"{state.outcome or state.status} · main {main} · sub {sub} · {short_cost(usage.total, usage.incomplete)}"


def tool_line(result: ev.ToolResult) -> str:
    return f"{result.glyph} {result.name} {one_line(result.subject, 120)}".rstrip()


def say_detail(
    sessions: Sessions, state: SessionRuntime, clashes: Sequence[Clash] = (), is_past: bool = False
) -> None:
    is_run = (state.needs_worker or state.open_pane) and not is_past
    worker = holder(sessions.folders, state.owner or state.id) if is_run else None
    say_json(views.detail(state, sessions.records(state), clashes) | {"worker_pid": worker})


def report(verb: str, state: SessionRuntime, as_json: bool) -> None:
    if as_json:
        say_json(views.summary(state))
    else:
        say(f"{verb} {state.id}: {one_line(state.title)}")


def exit_status(state: SessionRuntime) -> int:
    return 3 if state.status == "limited" else _EXIT_STATUS.get(state.outcome, 1)
