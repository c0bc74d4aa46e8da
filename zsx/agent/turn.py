"""The turn loop: ask the model, run its calls, and repeat until it is done or a limit says stop."""

from collections.abc import Callable

from zsx.agent.agent import Agent
from zsx.agent.calls import run_calls
from zsx.agent.guards import Guards
from zsx.agent.step import Steps
from zsx.core import events as ev
from zsx.core.figures import plural
from zsx.core.keys import without_keys
from zsx.core.text import with_texts
from zsx.core.values import ToolCall


async def run_turn(agent: Agent, max_steps: int, before_step: Callable[[], None]) -> ev.TurnEnded:
    """`before_step` may add to the history: it is where steering messages come in."""
    state = agent.state
    steps = Steps(agent, before_step)
    agent.refresh_system_prompt()
    way_on = "" if agent.depth else " Send a message to go on."
    guards = Guards(agent, way_on)
    while True:
        before_step()
        agent.heed_corrections()
        if guards.prompt != state.prompts:
            guards = Guards(agent, way_on)
        if guards.ending:
            return guards.ending
        if state.steps >= max_steps:
            return ev.TurnEnded("step_limit", f"Stopped at the limit of {plural(max_steps, 'step')}.{way_on}")
        if not agent.scope.over_budget():
            await steps.make_room()  # a summary costs too
        if reason := agent.scope.over_budget():
            return ev.TurnEnded("budget_limit", reason + way_on)
        reply = await steps.take()
        if reply.stop_reason == "refusal":
            return ev.TurnEnded(
                "failed", "The model refused to go on. Reword the task, or pick another model."
            )
        # The calls run as they were logged, with their keys masked, since that is what the user is shown.
        asked = [part for part in reply.parts if isinstance(part, ToolCall)]
        ids = [call.id for call in asked]
        masked = {call.id for call in asked if with_texts(without_keys, call.arguments) != call.arguments}
        calls = [tool.call for tool in state.pending_tools[-len(ids) :] if tool.call.id in ids]
        is_sound = guards.judge(reply, calls, await run_calls(agent, calls, masked))
        more_to_hear = state.news or any(prompt.steering for prompt in state.queue)
        if is_sound and not calls and not more_to_hear:
            return ev.TurnEnded("success")
