"""The fold's rules for subagents. A review follows most turns, so only the latest stay in the runtime."""

from collections.abc import Iterable

from zsx.core import events as ev
from zsx.core.fold_steps import end_wait
from zsx.core.fold_table import RULES, rule
from zsx.core.runtime import SessionRuntime, Subagent

REVIEWS_KEPT = 20
OF_SUBAGENTS = (ev.SubagentUpdated, ev.UsageRecorded, ev.HistoryInherited)


@rule
def _subagent_updated(state: SessionRuntime, event: ev.SubagentUpdated, at: int) -> None:
    if (subagent := _update(state, event, at)).active:
        return
    end_wait(state, event.id)
    if subagent.is_auto_review and not state.is_watched:
        ended = [each for each in state.subagents.values() if each.is_auto_review and not each.active]
        for old in ended[:-REVIEWS_KEPT]:
            del state.subagents[old.id]
            state.dropped_reviews += 1
            state.dropped_review_calls += old.tool_calls


def _update(state: SessionRuntime, event: ev.SubagentUpdated, at: int) -> Subagent:
    if (subagent := state.subagents.get(event.id)) is None:
        subagent = state.subagents[event.id] = Subagent(event.id, event.name, event.role, event.status, at)
        subagent.parent, subagent.is_auto_review = event.parent, event.is_auto_review
    subagent.name, subagent.status = event.name or subagent.name, event.status
    subagent.tool_calls, subagent.model = event.tool_calls, event.model or subagent.model
    subagent.ended_at = None if subagent.active else at
    return subagent


def every_subagent(state: SessionRuntime, records: Iterable[ev.Record]) -> Iterable[Subagent]:
    """With the reviews that were dropped. Only for those are `records` read: the session's OF_SUBAGENTS."""
    if not state.dropped_reviews:
        return state.subagents.values()
    whole = SessionRuntime(state.id)
    for record in records:
        if isinstance(record.event, ev.SubagentUpdated):
            _update(whole, record.event, record.at)
        else:
            RULES[type(record.event)](whole, record.event, record.at)
    return whole.subagents.values()
