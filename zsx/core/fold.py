"""The fold from events to a SessionRuntime.

It reads no clock and no file, so the same events always give the same state. It updates the state in
place, because a copy per stream token would cost more than drawing the token.
"""

from collections.abc import Iterable
from typing import get_args

from zsx.core import events as ev
from zsx.core import (  # noqa: F401 - for their rules
    fold_driven,
    fold_hive,
    fold_lessons,
    fold_live,
    fold_reviews,
    fold_rewrites,
    fold_subagents,
)
from zsx.core.driven import AgentOffered, Mirrored
from zsx.core.fold_steps import drop_reply, drop_spent_limits, end_wait
from zsx.core.fold_table import RULES as RULES
from zsx.core.fold_table import changes_nothing, rule
from zsx.core.fold_workflows import end_workflow
from zsx.core.runtime import (
    LATEST_MESSAGES,
    Attention,
    Job,
    OpenRequest,
    QueuedPrompt,
    SessionRuntime,
)
from zsx.core.size import item_tokens
from zsx.core.text import one_line

_WARNINGS_KEPT = 10
_PROMPT_IDS_KEPT = 32
_TITLE_LENGTH = 60
_OF_A_REPLY = (ev.StreamToken, ev.CallStreaming, ev.CaughtUp)
_MESSAGES = frozenset(get_args(ev.Message))
_NOT_ACTIVITY = frozenset(
    (
        ev.SessionRead,
        ev.SessionRenamed,
        ev.SessionHidden,
        ev.LessonsCounted,
        ev.DataPut,
        ev.DataDeleted,
        AgentOffered,
        Mirrored,
    )
)


def apply(state: SessionRuntime, record: ev.Record) -> None:
    if isinstance(event := record.event, ev.Stored):
        apply_all(state, (record,))
    elif record.seq >= state.reply_after or not isinstance(event, _OF_A_REPLY):  # or the log got here first
        RULES[type(event)](state, event, record.at)


def apply_all(state: SessionRuntime, stored: Iterable[ev.Record]) -> None:
    """Replay spends most of its time here and in the rules of a step, so those call little."""
    for record in stored:
        event = record.event
        kind = type(event)
        state.seq = record.seq
        if kind in _MESSAGES:
            state.updated_at = record.at
            state.message_count += 1
            state.messages.append(record)
            if len(state.messages) > LATEST_MESSAGES:
                del state.messages[0]
        elif kind not in _NOT_ACTIVITY:
            state.updated_at = record.at
        RULES[kind](state, event, record.at)


def fold(session: str, stored: Iterable[ev.Record]) -> SessionRuntime:
    apply_all(state := SessionRuntime(session), stored)
    return state


changes_nothing(ev.SessionHidden, ev.Decision)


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
    state.worktree, state.shared_worktree, state.cwd = None, None, event.cwd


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
    drop_spent_limits(state)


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
        state.prompt_ids.append(prompt)
        del state.prompt_ids[:-_PROMPT_IDS_KEPT]


@rule
def _unqueued(state: SessionRuntime, event: ev.PromptUnqueued, at: int) -> None:
    state.queue = [prompt for prompt in state.queue if prompt.id != event.id]


@rule
def _steered(state: SessionRuntime, event: ev.QueueSteered, at: int) -> None:
    for prompt in state.queue:
        prompt.steering = prompt.terms.errand is None  # that needs a turn of its own
        prompt.is_passed_over = False


@rule
def _turn_started(state: SessionRuntime, event: ev.TurnStarted, at: int) -> None:
    state.turn_started_at, state.only_compacts = at, event.only_compacts
    if not event.only_compacts:
        state.outcome, state.outcome_detail, state.ended_reason, state.unread = None, "", None, False
    if state.limits:
        end_wait(state, None)
        drop_spent_limits(state)
    _take_prompt(state, event.prompt)


@rule
def _user_message(state: SessionRuntime, event: ev.UserMessage, at: int) -> None:
    state.prompts += 1
    if state.kind == "native":
        state.context.tokens += item_tokens(event)
    state.steps, state.prompted_at, state.stop_reason = 0, at, None
    if not state.title or (state.prompts == 1 and not state.is_named):
        state.title = one_line(event.text, _TITLE_LENGTH)  # for a fork, the first of its own
    is_ahead = True
    for prompt in state.queue:
        prompt.is_passed_over = is_ahead = is_ahead and prompt.id != event.queued_as
    if event.queued_as is None:
        state.read_seq, state.raised = state.seq, None  # whoever typed it was looking at the session
    else:
        state.queue = [prompt for prompt in state.queue if prompt.id != event.queued_as]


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
def _note(state: SessionRuntime, event: ev.SystemNote, at: int) -> None:
    state.news |= event.wakes
    if event.kind == "hive_mind_converged":
        state.hive_mind_converged = True
    elif event.kind == "chat":
        state.in_chat = True
    elif event.kind in ("warning", "error"):
        state.warnings = [*state.warnings, event.message][-_WARNINGS_KEPT:]


@rule
def _plan_updated(state: SessionRuntime, event: ev.PlanUpdated, at: int) -> None:
    state.plan = event.items


@rule
def _turn_ended(state: SessionRuntime, event: ev.TurnEnded, at: int) -> None:
    if not state.only_compacts:
        if state.turn_started_at is not None:
            state.turn_durations_ms.append(max(0, at - state.turn_started_at))
        state.outcome, state.outcome_detail, state.turn_ended_at = event.outcome, event.detail, at
        state.unread = event.outcome != "cancelled"
    state.turn_started_at, state.retry, state.written_folders = None, None, []
    end_workflow(state, event.outcome, at)
    state.step_open = state.compacting = state.only_compacts = False
    end_wait(state, None)
    drop_reply(state)
    if state.hive:
        state.hive.cut_short()
    for prompt in state.queue:
        prompt.steering = False
