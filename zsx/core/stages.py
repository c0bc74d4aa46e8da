"""What a session at work is doing just now, and how its turn has ended, in words."""

from typing import Literal

from zsx.core.runtime import SessionRuntime
from zsx.core.values import Outcome

Stage = Literal["waiting", "limited", "retrying", "compacting", "tools", "model", "subagents", "review"]
STAGE_WORDS: dict[Stage, str] = {
    "waiting": "waiting for you",
    "limited": "waiting out a limit",
    "retrying": "waiting to retry",
    "compacting": "compacting",
    "tools": "running tools",
    "model": "waiting for the model",
    "subagents": "waiting for subagents",
    "review": "reviewing",
}
OUTCOME_WORDS: dict[Outcome | None, str] = {
    None: "unfinished",
    "success": "done",
    "no_action": "no reply",
    "step_limit": "step limit",
    "budget_limit": "over budget",
    "loop_detected": "looped",
    "cancelled": "stopped",
    "interrupted": "interrupted",
    "failed": "failed",
}
BY_A_GUARD: tuple[Outcome, ...] = ("no_action", "step_limit", "budget_limit", "loop_detected")


def is_on_errand(state: SessionRuntime) -> bool:
    """Subagents work, and the main agent has taken no step in this turn."""
    return state.in_turn and not state.steps and bool(state.helpers)


def stage_of(state: SessionRuntime) -> Stage | None:
    """None when it is at rest."""
    if state.requests:
        return "waiting"
    if (limit := state.limit) and limit.continues:
        return "limited"
    if state.retry:
        return "retrying"
    if state.compacting:
        return "compacting"
    if state.in_turn and not is_on_errand(state):
        return "tools" if state.pending_tools else "model"
    if state.active_subagents:
        return "subagents" if state.helpers else "review"
    return None
