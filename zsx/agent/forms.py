"""Subagents whose last reply must be a JSON object, such as reviewers and voters."""

from collections.abc import Callable
from typing import TypeVar

import msgspec

from zsx.agent.agent import Agent
from zsx.agent.subagents import last_reply
from zsx.agent.turn import run_turn
from zsx.core import events as ev

_Form = TypeVar("_Form")


async def fill_in(
    agent: Agent, form: type[_Form], shape: str, max_steps: int, before_step: Callable[[], None]
) -> tuple[_Form | None, ev.TurnEnded]:
    """One that answers in prose, in broken JSON or not at all is asked once more, and then has failed."""
    for is_last in (False, True):
        ending = await run_turn(agent, max_steps, before_step)
        if ending.outcome not in ("success", "no_action"):
            return None, ending
        if ending.outcome == "success" and (filled := parsed(last_reply(agent), form)) is not None:
            return filled, ending
        if not is_last:
            again = f"That was not the JSON object. Reply with only {shape}."
            agent.record(ev.SystemNote("warning", again, for_model=True))
    return None, ev.TurnEnded("failed", "It did not answer in the form that was asked for.")


def parsed(reply: str, form: type[_Form]) -> _Form | None:
    """Models like to wrap the object in a fence or a sentence."""
    try:
        return msgspec.json.decode(reply[reply.find("{") : reply.rfind("}") + 1], type=form, strict=False)
    except (msgspec.DecodeError, RecursionError):
        return None
