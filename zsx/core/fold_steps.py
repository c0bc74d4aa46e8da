"""The fold's rules for a step: its request, waits, reply, usage and calls."""

from zsx.core import events as ev
from zsx.core.fold_table import rule
from zsx.core.runtime import Limit, PendingTool, Retry, SessionRuntime
from zsx.core.size import item_tokens
from zsx.core.usage import SLOT_MS, add_to
from zsx.core.values import ToolCall

_LATEST_RESET = 7_258_118_400_000  # the year 2200


@rule
def _step_started(state: SessionRuntime, event: ev.StepStarted, at: int) -> None:
    state.steps, state.step_open, state.retry = event.step, True, None
    state.news = state.compacting = False
    state.context.tokens = event.tokens or state.context.tokens
    state.live.reply, state.reply_after = None, state.seq
    if state.limits:
        end_wait(state, None)


@rule
def _retry_scheduled(state: SessionRuntime, event: ev.RetryScheduled, at: int) -> None:
    state.retry, state.step_open = Retry(event, at + event.delay_ms), False
    drop_reply(state)


@rule
def _limit_reached(state: SessionRuntime, event: ev.LimitReached, at: int) -> None:
    resets_at = min(max(event.resets_at, 0), _LATEST_RESET)
    others = [limit for limit in state.limits if limit.subagent != event.subagent]
    state.limits = [*others, Limit(event.reason, resets_at, event.continues, event.subagent, event.brief)]
    if event.subagent is None:
        state.step_open = False
        drop_reply(state)


@rule
def _limit_lifted(state: SessionRuntime, event: ev.LimitLifted, at: int) -> None:
    end_wait(state, event.subagent)


def end_wait(state: SessionRuntime, subagent: str | None) -> None:
    if state.limits:
        state.limits = [limit for limit in state.limits if not limit.continues or limit.subagent != subagent]


def drop_spent_limits(state: SessionRuntime) -> None:
    """Those that nothing waits for."""
    if state.limits:
        state.limits = [limit for limit in state.limits if limit.continues]


@rule
def _assistant_message(state: SessionRuntime, event: ev.AssistantMessage, at: int) -> None:
    for part in event.parts:
        if type(part) is ToolCall:
            state.tool_calls += 1
            state.pending_tools.append(PendingTool(part, part.execution, at))
    state.stop_reason = event.stop_reason
    state.live.reply, state.reply_after = None, state.seq
    if state.limits:
        drop_spent_limits(state)  # the model answers after all


@rule
def _usage(state: SessionRuntime, event: ev.UsageRecorded, at: int) -> None:
    ledger, tokens = state.usage, event.tokens
    slot = ledger.recent.get(at // SLOT_MS) or ledger.slot(at)
    sums = [slot, ledger.by_model.get(event.model) or ledger.for_model(event.model)]
    if event.subagent is None:
        sums.append(ledger.main)
        state.step_open = False
        if (prompt := tokens.prompt) and not event.is_compaction:
            state.context.tokens, state.context.window = prompt + tokens.output, event.context_window
        else:
            state.context.window = event.context_window or state.context.window
    else:
        sums.append(ledger.subagent)
        if subagent := state.subagents.get(event.subagent):
            sums.append(subagent.usage)
        if event.is_counted:
            sums.append(ledger.for_role(subagent.role if subagent else "general", event.model))
    if event.incomplete:
        ledger.incomplete = True
    if event.is_counted:
        add_to(sums, tokens, event.cost_ticks, event.api_ms, event.is_more)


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
    if state.kind == "native":  # what another agent sends its model cannot be told from its files
        state.context.tokens += item_tokens(event)
    if event.diff is not None and event.path is not None:
        _count_edit(state, event.path, at)


@rule
def _subagent_edited(state: SessionRuntime, event: ev.SubagentEdited, at: int) -> None:
    _count_edit(state, event.path, at)


def drop_reply(state: SessionRuntime) -> None:
    state.live.reply, state.reply_after = None, state.seq
