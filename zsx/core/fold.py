"""The fold from events to a SessionRuntime.

It reads no clock and no file, so the same events always give the same state. It updates the state in
place, because a copy per stream token would cost more than drawing the token.
"""

from collections.abc import Iterable
from typing import get_args

from zsx.core import events as ev
from zsx.core import fold_live, fold_rewrites  # noqa: F401 - for their rules
from zsx.core.fold_table import RULES as RULES
from zsx.core.fold_table import rule
from zsx.core.model import HistoryItem
from zsx.core.runtime import (
    LATEST_MESSAGES,
    Attention,
    Job,
    Limit,
    OpenRequest,
    PendingTool,
    QueuedPrompt,
    Retry,
    SessionRuntime,
    Subagent,
)
from zsx.core.size import item_tokens
from zsx.core.text import one_line

_WARNINGS_KEPT = 10
_PROMPT_IDS_KEPT = 32
_TITLE_LENGTH = 60
_LATEST_RESET = 7_258_118_400_000  # the year 2200
_OF_A_REPLY = (ev.StreamToken, ev.CallStreaming, ev.CaughtUp)
_MESSAGES = frozenset(get_args(ev.Message))
_NOT_ACTIVITY = (
    ev.SessionRead,
    ev.SessionRenamed,
    ev.SessionHidden,
    ev.LessonsCounted,
    ev.DataPut,
    ev.DataDeleted,
)


def apply(state: SessionRuntime, record: ev.Record) -> None:
    event = record.event
    if isinstance(event, ev.Stored):
        state.seq = record.seq
        if not isinstance(event, _NOT_ACTIVITY):
            state.updated_at = record.at
        if type(event) in _MESSAGES:
            state.message_count += 1
            state.messages.append(record)
            del state.messages[:-LATEST_MESSAGES]
    elif record.seq < state.reply_after and isinstance(event, _OF_A_REPLY):
        return  # the log got here first
    RULES[type(event)](state, event, record.at)


def fold(session: str, records: Iterable[ev.Record]) -> SessionRuntime:
    state = SessionRuntime(session)
    for record in records:
        apply(state, record)
    return state


@rule
def _no_change(
    state: SessionRuntime,
    event: ev.SessionHidden | ev.LessonSaved | ev.Decision,
    at: int,
) -> None:
    pass


@rule
def _started(state: SessionRuntime, event: ev.SessionStarted, at: int) -> None:
    state.kind, state.agent, state.owner = event.kind, event.agent, event.owner
    state.cwd, state.model, state.mode = event.cwd, event.model, event.mode
    state.title, state.is_named, state.started_at = event.title, bool(event.title), at
    state.native_id, state.parent, state.worktree = event.native_id, event.parent, event.worktree


@rule
def _worktree_set_up(state: SessionRuntime, event: ev.WorktreeSetUp, at: int) -> None:
    state.worktree_is_set_up = True


@rule
def _worktree_removed(state: SessionRuntime, event: ev.WorktreeRemoved, at: int) -> None:
    state.worktree, state.cwd = None, event.cwd


@rule
def _attention(state: SessionRuntime, event: ev.AttentionRaised | ev.AttentionCleared, at: int) -> None:
    state.raised = Attention(event.kind, event.reason, at) if isinstance(event, ev.AttentionRaised) else None


@rule
def _renamed(state: SessionRuntime, event: ev.SessionRenamed, at: int) -> None:
    state.title, state.is_named = event.title, True


@rule
def _read(state: SessionRuntime, event: ev.SessionRead, at: int) -> None:
    state.read_seq, state.unread = state.seq, False


@rule
def _ended(state: SessionRuntime, event: ev.SessionEnded, at: int) -> None:
    state.ended_reason, state.unread, state.raised = event.reason, False, None
    _drop_spent_limits(state)


@rule
def _model_changed(state: SessionRuntime, event: ev.ModelChanged, at: int) -> None:
    state.model = event.model


@rule
def _effort_changed(state: SessionRuntime, event: ev.EffortChanged, at: int) -> None:
    state.effort = event.effort


@rule
def _data(state: SessionRuntime, event: ev.DataPut | ev.DataDeleted, at: int) -> None:
    if isinstance(event, ev.DataPut):
        state.data[event.key] = event.value
    else:
        state.data.pop(event.key, None)


@rule
def _mode_changed(state: SessionRuntime, event: ev.ModeChanged, at: int) -> None:
    state.mode = event.mode


@rule
def _queued(state: SessionRuntime, event: ev.PromptQueued, at: int) -> None:
    state.queue.append(QueuedPrompt(event.id, event.text, terms=event.terms))
    state.raised = None
    _take_prompt(state, event.id)


def _take_prompt(state: SessionRuntime, prompt: str | None) -> None:
    if prompt and prompt not in state.prompt_ids:
        state.prompt_ids = [*state.prompt_ids, prompt][-_PROMPT_IDS_KEPT:]


@rule
def _unqueued(state: SessionRuntime, event: ev.PromptUnqueued, at: int) -> None:
    state.queue = [prompt for prompt in state.queue if prompt.id != event.id]


@rule
def _steered(state: SessionRuntime, event: ev.QueueSteered, at: int) -> None:
    for prompt in state.queue:
        prompt.steering = True


@rule
def _turn_started(state: SessionRuntime, event: ev.TurnStarted, at: int) -> None:
    state.turn_started_at, state.ended_reason, state.unread = at, None, False
    state.outcome, state.outcome_detail, state.only_compacts = None, "", event.only_compacts
    _end_wait(state, None)
    _drop_spent_limits(state)
    _take_prompt(state, event.prompt)


@rule
def _user_message(state: SessionRuntime, event: ev.UserMessage, at: int) -> None:
    state.prompts += 1
    _grow(state, event)
    state.steps, state.prompted_at, state.stop_reason = 0, at, None
    if not state.title or (state.prompts == 1 and not state.is_named):
        state.title = one_line(event.text, _TITLE_LENGTH)  # for a fork, the first of its own
    if event.queued_as is None:
        state.read_seq, state.raised = state.seq, None  # whoever typed it was looking at the session
    else:
        state.queue = [prompt for prompt in state.queue if prompt.id != event.queued_as]


def _grow(state: SessionRuntime, item: HistoryItem) -> None:
    """Until the next count. What another agent sends its model cannot be told from its files."""
    if state.kind == "native":
        state.context.tokens += item_tokens(item)


@rule
def _step_started(state: SessionRuntime, event: ev.StepStarted, at: int) -> None:
    state.context.tokens, state.compacting = event.tokens or state.context.tokens, False
    state.steps, state.step_open, state.retry, state.news = event.step, True, None, False
    _end_wait(state, None)
    _drop_reply(state)


@rule
def _retry_scheduled(state: SessionRuntime, event: ev.RetryScheduled, at: int) -> None:
    state.retry, state.step_open = Retry(event, at + event.delay_ms), False
    _drop_reply(state)


@rule
def _limit_reached(state: SessionRuntime, event: ev.LimitReached, at: int) -> None:
    resets_at = min(max(event.resets_at, 0), _LATEST_RESET)
    others = [limit for limit in state.limits if limit.subagent != event.subagent]
    state.limits = [*others, Limit(event.reason, resets_at, event.continues, event.subagent, event.brief)]
    if event.subagent is None:
        state.step_open = False
        _drop_reply(state)


@rule
def _limit_lifted(state: SessionRuntime, event: ev.LimitLifted, at: int) -> None:
    _end_wait(state, event.subagent)


def _end_wait(state: SessionRuntime, subagent: str | None) -> None:
    if state.limits:
        state.limits = [limit for limit in state.limits if not limit.continues or limit.subagent != subagent]


def _drop_spent_limits(state: SessionRuntime) -> None:
    """Those that nothing waits for."""
    if state.limits:
        state.limits = [limit for limit in state.limits if limit.continues]


@rule
def _assistant_message(state: SessionRuntime, event: ev.AssistantMessage, at: int) -> None:
    calls = event.tool_calls
    state.tool_calls += len(calls)
    state.pending_tools += [PendingTool(call, call.execution, at) for call in calls]
    state.stop_reason = event.stop_reason
    _grow(state, event)
    _drop_spent_limits(state)  # the model answers after all
    _drop_reply(state)


@rule
def _usage(state: SessionRuntime, event: ev.UsageRecorded, at: int) -> None:
    ledger = state.usage
    ledger.incomplete |= event.incomplete
    sums = [ledger.slot(at), ledger.for_model(event.model)]
    if event.subagent is None:
        sums.append(ledger.main)
        state.step_open = False
        if event.tokens.prompt or event.context_window:
            state.context.window = event.context_window
        if event.tokens.prompt and not event.is_compaction:
            state.context.tokens = event.tokens.prompt + event.tokens.output
    else:
        sums.append(ledger.subagent)
        if subagent := state.subagents.get(event.subagent):
            sums.append(subagent.usage)
    if event.is_counted:
        for spend in sums:
            spend.add(event.tokens, event.cost_ticks, event.api_ms, event.is_more)


@rule
def _tool_started(state: SessionRuntime, event: ev.ToolStarted, at: int) -> None:
    if tool := state.pending(event.call_id):
        tool.started, tool.since = True, at


def _count_edit(state: SessionRuntime, path: str, at: int) -> None:
    state.edit_count += 1
    state.modified_files[path] = at


@rule
def _tool_result(state: SessionRuntime, event: ev.ToolResult, at: int) -> None:
    if tool := state.pending(event.call_id):
        state.pending_tools.remove(tool)
    state.live.tool_output.pop(event.call_id, None)
    state.last_result_at = at
    _grow(state, event)
    if event.diff is not None and event.path is not None:
        _count_edit(state, event.path, at)


@rule
def _subagent_edited(state: SessionRuntime, event: ev.SubagentEdited, at: int) -> None:
    _count_edit(state, event.path, at)


@rule
def _request_opened(state: SessionRuntime, event: ev.RequestOpened, at: int) -> None:
    request = event.request
    state.requests.append(OpenRequest(request, at))
    if request.subagent in (None, state.id) and (tool := state.pending(request.call_id)):
        tool.execution, tool.since = "deferred", at


@rule
def _request_closed(state: SessionRuntime, event: ev.RequestClosed, at: int) -> None:
    for item in [item for item in state.requests if item.request.id == event.id]:
        state.requests.remove(item)
        request = item.request
        if event.choice == "always":
            state.allowed += [rule for rule in request.always if rule not in state.allowed]
        if request.subagent in (None, state.id) and (tool := state.pending(request.call_id)):
            tool.execution = tool.call.execution


@rule
def _job_started(state: SessionRuntime, event: ev.JobStarted, at: int) -> None:
    state.jobs[event.id] = Job(
        event.id, event.command, at, event.pid, event.output_path, process_started=event.process_started
    )


@rule
def _job_orphaned(state: SessionRuntime, event: ev.JobOrphaned, at: int) -> None:
    if job := state.jobs.get(event.id):
        job.orphaned = True


@rule
def _job_ended(state: SessionRuntime, event: ev.JobEnded, at: int) -> None:
    state.live.job_output.pop(event.id, None)
    if job := state.jobs.get(event.id):
        job.running, job.exit_code, job.killed, job.ended_at = False, event.exit_code, event.killed, at


@rule
def _subagent_updated(state: SessionRuntime, event: ev.SubagentUpdated, at: int) -> None:
    subagent = state.subagents.setdefault(
        event.id, Subagent(event.id, event.name, event.role, event.status, at)
    )
    subagent.name, subagent.status = event.name or subagent.name, event.status
    subagent.tool_calls = event.tool_calls
    subagent.ended_at = None if subagent.active else at
    if not subagent.active:
        _end_wait(state, event.id)


@rule
def _note(state: SessionRuntime, event: ev.SystemNote, at: int) -> None:
    state.news |= event.wakes
    if event.kind == "hive_mind_converged":
        state.hive_mind_converged = True
    elif event.kind in ("warning", "error"):
        state.warnings = [*state.warnings, event.message][-_WARNINGS_KEPT:]


@rule
def _plan_updated(state: SessionRuntime, event: ev.PlanUpdated, at: int) -> None:
    state.plan = event.items


@rule
def _review_skipped(state: SessionRuntime, event: ev.ReviewSkipped, at: int) -> None:
    state.reviews.skipped += 1


@rule
def _review_ended(state: SessionRuntime, event: ev.ReviewEnded, at: int) -> None:
    reviews = state.reviews
    reviews.attempts += 1
    if not event.failed:
        reviews.count += 1
        reviews.skipped, reviews.reviewed_to = 0, event.reviewed_to
        reviews.consecutive_empty = 0 if event.findings else reviews.consecutive_empty + 1
        state.unread |= bool(event.findings)


@rule
def _lessons_counted(state: SessionRuntime, event: ev.LessonsCounted, at: int) -> None:
    state.lessons = event.counts


@rule
def _turn_ended(state: SessionRuntime, event: ev.TurnEnded, at: int) -> None:
    if state.turn_started_at is not None and not state.only_compacts:
        state.turn_durations_ms.append(max(0, at - state.turn_started_at))
    state.turn_started_at, state.retry, state.step_open, state.compacting = None, None, False, False
    state.outcome, state.outcome_detail, state.turn_ended_at = event.outcome, event.detail, at
    state.unread = event.outcome != "cancelled"
    _end_wait(state, None)
    _drop_reply(state)
    for prompt in state.queue:
        prompt.steering = False


def _drop_reply(state: SessionRuntime) -> None:
    state.live.reply, state.reply_after = None, state.seq
