"""The turn of a workflow."""

from zsx.agent.agent import Agent
from zsx.agent.subagents import Subagents
from zsx.core import events as ev
from zsx.core.errands import WorkflowErrand


async def run_workflow(agent: Agent, subagents: Subagents, errand: WorkflowErrand) -> ev.TurnEnded:
    raise NotImplementedError
