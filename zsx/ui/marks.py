"""How each state looks and is worded. Every state has a glyph as well as a colour."""

from datetime import datetime
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING

from rich.segment import Segment

from zsx.core.driven import Pane
from zsx.core.events import ToolResult
from zsx.core.figures import short_duration
from zsx.core.periods import clock_time
from zsx.core.runtime import Context, Job, PendingTool, SessionRuntime, Subagent
from zsx.core.stages import BY_A_GUARD, OUTCOME_WORDS, is_on_errand, stage_of
from zsx.core.text import one_line
from zsx.core.values import Outcome, PlanItem, Request
from zsx.ui.palette import Palette
from zsx.ui.rows import span

if TYPE_CHECKING:
    from zsx.core.ledgers import Turn

CUT_OFF = "◌"  # its machine is out of reach
EIGHTHS = " ▁▂▃▄▅▆▇█"  # of a cell, for columns
_AN_HOUR_MS = 3600 * 1000


def session_mark(state: SessionRuntime, palette: Palette) -> Segment:
    status = state.status
    if status == "waiting":
        return request_mark(state.requests[0].request, palette)
    if state.raised:
        return span("⚑", palette.warning)
    if is_cut_short(state):
        return _outcome_mark(state.outcome, palette)
    if status == "idle" and state.unread:
        return span("+", palette.success)
    glyph, style = {
        "working": ("●", palette.accent),
        "limited": ("◔", palette.warning),
        "failed": ("✗", palette.error),
        "idle": ("○", palette.muted),
        "ended": ("–", palette.muted),
    }[status]
    return span(glyph, style)


def is_cut_short(state: SessionRuntime) -> bool:
    """At rest, after a turn that was stopped. Of another agent, a cancel is often only a guess."""
    is_cancelled = state.outcome == "cancelled" and not state.is_watched
    return state.status == "idle" and (is_cancelled or state.outcome in BY_A_GUARD)


def turn_mark(turn: "Turn", palette: Palette) -> Segment:
    if turn.is_rewound:
        return span("↶", palette.muted)
    return span("●", palette.accent) if turn.ended_at is None else _outcome_mark(turn.outcome, palette)


def _outcome_mark(outcome: Outcome | None, palette: Palette) -> Segment:
    if outcome == "success":
        return span("✓", palette.success)
    if outcome in ("failed", "interrupted"):
        return span("✗", palette.error)
    return span("■", palette.warning if outcome in BY_A_GUARD else palette.muted)


def request_mark(request: Request, palette: Palette) -> Segment:
    return span("!" if request.kind == "approval" else "?", palette.warning)


def status_word(state: SessionRuntime) -> str:
    if state.status == "failed" and state.outcome == "interrupted":
        return "interrupted"
    if state.status == "idle":
        return (
            "needs you" if state.raised else OUTCOME_WORDS[state.outcome] if is_cut_short(state) else "idle"
        )
    if stage_of(state) == "compacting":
        return "compacting"
    if state.status == "ended":
        return "closed" if state.kind == "pane" else "archived"
    return state.status


def status_age(state: SessionRuntime, now: int) -> str:
    """How long it has been waiting or working; nothing when it is at rest or limited."""
    wanted = state.attention
    if not wanted and state.held_by:
        return ""
    since = wanted.at if wanted else state.turn_started_at
    return short_duration(now - since) if since else ""


def last_active(state: SessionRuntime, now: int) -> str:
    """For one long at rest. A time and not an age, which would need a clock to stay true."""
    if state.needs_worker or state.raised or state.held_by or now - state.updated_at < _AN_HOUR_MS:
        return ""
    then, today = (datetime.fromtimestamp(at / 1000) for at in (state.updated_at, now))
    if then.date() == today.date():
        return f"{then:%H:%M}"
    return f"{then:%b} {then.day if (today - then).days < 300 else then.year}"


def within(state: SessionRuntime, subject: str) -> str:
    """Other agents name a file by its whole path."""
    return subject.removeprefix(f"{state.cwd}/") if state.cwd and not state.is_native else subject


def activity(state: SessionRuntime, now: int) -> str:
    """What it waits on or is doing, in a few words."""
    if state.requests:
        return request_words(state.requests[0].request, state)
    if state.raised:
        return one_line(state.raised.reason, 200)
    if limit := state.held_by:
        return f"{'resumes' if limit.continues else 'until'} {clock_time(limit.resets_at, now)}"
    if state.retry:
        return "retrying"
    if state.compacting:
        return "compacting"
    if state.pending_tools:
        call = state.pending_tools[0].call
        return one_line(f"{call.name} {within(state, call.subject)}", 80)
    if is_on_errand(state):
        run = state.workflow
        return f"{run.done}/{len(run.steps)} steps" if run and not run.outcome else "waiting for subagents"
    if state.in_turn:
        return "writing" if state.live.reply and state.live.reply.text else "thinking"
    if subagents := state.active_subagents:
        return "reviewing" if subagents[0].is_auto_review else subagents[0].name
    if jobs := state.running_jobs:
        return f"{'orphaned' if jobs[0].orphaned else 'job'} {one_line(jobs[0].command, 80)}"
    if state.limits and state.status == "failed":
        return "limit has reset"
    return "done" if state.unread and state.outcome == "success" else status_word(state)


def request_words(request: Request, state: SessionRuntime) -> str:
    return request.in_brief(200, "" if state.is_native else state.cwd)


def tool_mark(tool: PendingTool, palette: Palette) -> Segment:
    if tool.execution == "deferred":
        return span("?" if tool.call.is_question else "!", palette.warning)
    return span("●", palette.accent) if tool.started else span("○", palette.muted)


def result_mark(result: ToolResult, palette: Palette) -> Segment:
    return span(
        result.glyph, palette.muted if result.halt else palette.error if result.is_error else palette.success
    )


def job_mark(job: Job, palette: Palette) -> Segment:
    if job.running:
        return span("●", palette.accent)
    if job.killed or job.exit_code is None:
        return span("■", palette.muted)
    return span("✓", palette.success) if job.exit_code == 0 else span("✗", palette.error)


def job_state(job: Job, now: int) -> str:
    if job.running:
        return "orphaned " * job.orphaned + short_duration(now - job.started_at)
    return job.ending


def subagent_mark(subagent: Subagent, session: SessionRuntime, palette: Palette) -> Segment:
    for item in session.requests:
        if item.request.subagent == subagent.id:
            return request_mark(item.request, palette)
    if any(limit.continues and limit.subagent == subagent.id for limit in session.limits):
        return span("◔", palette.warning)
    glyph, style = {
        "queued": ("○", palette.muted),
        "running": ("●", palette.accent),
        "done": ("✓", palette.success),
        "failed": ("✗", palette.error),
    }.get(subagent.status, ("■", palette.muted))
    return span(glyph, style)


def telling_name(subagent: Subagent, session: SessionRuntime) -> str:
    """Tasks that are given together often begin alike, so this starts at the first word that differs."""
    words = subagent.name.split()
    others = [each.name.split() for each in session.active_subagents if each is not subagent]
    if words in others:
        return f"{subagent.id[:4]} {subagent.name}"
    shared = max((sum(takewhile(bool, map(str.__eq__, words, other))) for other in others), default=0)
    return f"…{' '.join(words[shared:])}" if 1 < shared < len(words) else subagent.name


def plan_item(item: PlanItem, palette: Palette) -> list[Segment]:
    glyph, style, ink = {
        "done": ("✓", palette.success, palette.muted),
        "in_progress": ("▸", palette.accent, palette.text),
        "pending": ("○", palette.muted, palette.muted),
    }[item.status]
    return [span(glyph, style), span(f" {one_line(item.text)}", ink)]


def fullness(context: Context) -> str:
    return "" if context.fullness is None else f"{context.fullness:.0%}"


def gauge(fraction: float, cells: int, palette: Palette) -> list[Segment]:
    filled = max(1, round(fraction * cells)) if fraction else 0
    style = palette.error if fraction >= 0.9 else palette.warning if fraction >= 0.7 else palette.accent
    return [span("━" * filled, style), span("─" * (cells - filled), palette.border)]


def progress_bar(done: int, total: int, cells: int, palette: Palette) -> list[Segment]:
    filled = cells * done // max(1, total)
    return [span("━" * filled, palette.accent), span("─" * (cells - filled), palette.border)]


def pointer(is_chosen: bool, palette: Palette) -> Segment:
    return span("▸ " if is_chosen else "  ", palette.accent)


def title_of(state: SessionRuntime) -> str:
    if (pane := state.driven.pane) and not state.title:
        return one_line(pane.label if pane.is_adopted else command_words(pane), 80) or "untitled"
    return state.title or ("untitled" if state.id else "new session")


def command_words(pane: Pane) -> str:
    return " ".join([*map(project_name, pane.command[:1]), *pane.command[1:]])


def project_name(cwd: str) -> str:
    return Path(cwd).name or cwd


def project_label(state: SessionRuntime) -> str:
    return f"{state.host}:{project_name(state.cwd)}" if state.host else project_name(state.cwd)


def folder_label(state: SessionRuntime, folder: str) -> str:
    return f"{state.host}:{folder}" if state.host else short_path(folder)


def on_host(state: SessionRuntime) -> str:
    return f" on {state.host}" if state.host else ""


def short_path(path: str) -> str:
    home = str(Path.home())
    return "~" + path.removeprefix(home) if Path(path).is_relative_to(home) and home != "/" else path
