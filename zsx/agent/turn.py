"""The turn loop: ask the model, run its calls, and repeat until it is done or a limit says stop."""

import asyncio
from collections.abc import Callable
from typing import Any
from weakref import WeakSet

from zsx.agent.agent import Agent
from zsx.agent.calls import run_calls
from zsx.agent.step import Steps
from zsx.core import events as ev
from zsx.core.errors import explained
from zsx.core.figures import plural
from zsx.core.model import Reply
from zsx.core.values import Text, ToolCall

_TRIES = 3
# `Task.cancelling` cannot tell: it also counts a timeout inside the task that has just fired.
_cancelled: "WeakSet[asyncio.Task[Any]]" = WeakSet()


async def run_turn(agent: Agent, max_steps: int, before_step: Callable[[], None]) -> ev.TurnEnded:
    """`before_step` may add to the history: it is where steering messages come in."""
    state = agent.state
    steps = Steps(agent, before_step)
    agent.refresh_system_prompt()
    way_on = "" if agent.depth else " Send a message to go on."
    wasted = 0
    while True:
        before_step()
        if state.steps >= max_steps:
            return ev.TurnEnded("step_limit", f"Stopped at the limit of {plural(max_steps, 'step')}.{way_on}")
        if reason := agent.scope.over_budget():
            return ev.TurnEnded("budget_limit", reason + way_on)
        reply = await steps.take()
        if reply.stop_reason == "refusal":
            return ev.TurnEnded(
                "failed", "The model refused to go on. Reword the task, or pick another model."
            )
        calls = [part for part in reply.parts if isinstance(part, ToolCall)]
        await run_calls(agent, calls)
        if fault := _fault(reply, calls):
            advice, ending = fault
            wasted += 1
            if wasted == _TRIES:
                return ending
            if advice:
                agent.record(ev.SystemNote("warning", advice, for_model=True))
            continue
        wasted = 0
        more_to_hear = state.news or any(prompt.steering for prompt in state.queue)
        if not calls and not more_to_hear:
            return ev.TurnEnded("success")


def _fault(reply: Reply, calls: list[ToolCall]) -> tuple[str, ev.TurnEnded] | None:
    """For a reply that got nowhere: what to tell the model, and how to end if it keeps happening."""
    too_long = f"{_TRIES} replies in a row were cut off. Ask for less at once, or raise max_output_tokens."
    if reply.cut_off:
        names = ", ".join(call.name for call in reply.cut_off)
        advice = f"The reply was cut off inside a call to {names}, which was not run. Do the work in smaller calls."
        return advice, ev.TurnEnded("failed", too_long)
    if calls:
        if any(call.malformed is None for call in calls):
            return None
        return "", ev.TurnEnded(
            "failed", f"The model sent broken arguments {_TRIES} times in a row. Try another model."
        )
    if reply.stop_reason in ("length", "pause"):
        return "The reply was cut off. Go on from where it stopped.", ev.TurnEnded("failed", too_long)
    if not any(isinstance(part, Text) and part.text.strip() for part in reply.parts):
        ending = ev.TurnEnded(
            "no_action", f"The model sent {_TRIES} empty replies. Try again, or pick another model."
        )
        return "The reply was empty. Go on with the task, or say that it is done.", ending
    return None


def ending_of(turn: "asyncio.Task[ev.TurnEnded]", cancelled: str) -> ev.TurnEnded:
    if turn.cancelled():
        return ev.TurnEnded("cancelled", cancelled)
    error = turn.exception()
    if error is None:
        return turn.result()
    return ev.TurnEnded("failed", explained(error))


def cancel_once(task: "asyncio.Task[Any]") -> None:
    """A second cancel would break off the clean-up that the first one began."""
    if not is_stopping(task):
        _cancelled.add(task)
        task.cancel()


def is_stopping(task: "asyncio.Task[Any]") -> bool:
    return task in _cancelled
