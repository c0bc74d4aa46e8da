"""The turn of a hive."""

from zsx.agent.agent import Agent
from zsx.agent.subagents import Subagents
from zsx.core import events as ev
from zsx.core.errands import HiveErrand


async def run_hive(agent: Agent, subagents: Subagents, errand: HiveErrand) -> ev.TurnEnded:
    raise NotImplementedError
