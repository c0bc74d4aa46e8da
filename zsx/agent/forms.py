"""Subagents whose last reply must be a JSON object, such as reviewers and voters."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

import msgspec

from zsx.agent.agent import Agent
from zsx.agent.subagents import last_reply
from zsx.agent.turn import run_turn
from zsx.core import events as ev
from zsx.core.text import valid_data

_Form = TypeVar("_Form")
_OPENING = re.compile(r"""\{\s*["']""")
_MOST_OBJECTS = 200


async def fill_in(
    agent: Agent, form: type[_Form], shape: str, max_steps: int, before_step: Callable[[], None]
) -> tuple[_Form | None, ev.TurnEnded]:
    """One that answers in prose, in broken JSON or not at all is asked once more, and then has failed.

    Its last step is kept for the answer, or all that it has read would be paid for in vain.
    """

    async def ask(words: str, steps: int) -> ev.TurnEnded:
        agent.record(ev.SystemNote("warning", f"{words} Reply with only {shape}.", for_model=True))
        return await run_turn(agent, steps, before_step)

    def filled(ending: ev.TurnEnded) -> _Form | None:
        return parsed(last_reply(agent), form) if ending.outcome == "success" else None

    ending = await run_turn(agent, max(1, max_steps - 1), before_step)
    if ending.outcome in ("step_limit", "loop_detected"):
        ending = await ask("You have no steps left, so call no tool.", agent.state.steps + 1)
    has_steps = agent.state.steps < max(2, max_steps)
    if ending.outcome in ("success", "no_action", "step_limit") and filled(ending) is None and has_steps:
        ending = await ask("That was not the JSON object.", agent.state.steps + 1)
    if (answer := filled(ending)) is None and ending.outcome in ("success", "no_action", "step_limit"):
        return None, ev.TurnEnded("failed", "It did not answer in the form that was asked for.")
    return answer, ending


def parsed(reply: str, form: type[_Form]) -> _Form | None:
    """The last object that fits, as models like to put a fence or a sentence round it.

    A broken one after it voids it: it may have been only an example, or a draft.
    """
    answer, at, decoder = None, 0, json.JSONDecoder(strict=False)
    for _ in range(_MOST_OBJECTS):
        if not (opening := _OPENING.search(reply, at)):
            return answer
        try:
            data, at = decoder.raw_decode(reply, opening.start())
        except (ValueError, RecursionError):
            answer, at = None, opening.end()
            continue
        if answer is not None and data.keys() & getattr(form, "__struct_fields__", ()):
            answer = None
        if reply[: opening.start()].rpartition("\n")[2].strip(" \t`") not in ("", "json"):
            continue  # inside a sentence or a string, it is only quoted
        with suppress(msgspec.ValidationError, RecursionError):
            answer = msgspec.convert(valid_data(data), form, strict=False)
    return None
