"""How the app speaks of another agent that it drives, and what it cannot do with one."""

import re
import shutil
from collections.abc import Mapping, Sequence

from zsx.config.actions import COMMANDS
from zsx.config.agents import acp_agent
from zsx.config.settings import Settings
from zsx.core.driven import NATIVE, Offer
from zsx.core.runtime import SessionRuntime
from zsx.core.text import one_line
from zsx.core.values import MODES, Mode

_ASKS_NOTHING = re.compile(r"bypass|yolo|full.?access|danger|skip", re.IGNORECASE)
_OF_ZSX_ALONE = ("mode", "hive", "workflow", "steps")
_ITS_OWN = {
    "rewind": "keeps the conversation itself; /fork goes on from an earlier point",
    "compact": "manages its own context",
    "context": "manages its own context",
    "mcp": "has MCP servers of its own",
    "hive": "has subagents of its own; this is for zsx's agent",
    "workflow": "has subagents of its own; this is for zsx's agent",
    "steps": "has subagents of its own; this is for zsx's agent",
}


def why_not_with(state: SessionRuntime, action: str) -> str | None:
    """For a driven session. It follows the agent's name."""
    if action in ("mode", "model", "effort") and state.kind == "pane":
        return "sets that in its own interface; /attach goes there"
    if action == "model" and not state.driven.models:
        return "offers none" if state.native_id else "offers its own once it has started"
    return _ITS_OWN.get(action)


def is_zsx_command(state: SessionRuntime, name: str) -> bool:
    """zsx's wins a name that both have, unless it makes no sense for this session."""
    action = COMMANDS.get(name.lower())
    return action is not None and not (state.is_driven and why_not_with(state, action.name))


def takes_command(state: SessionRuntime, name: str) -> bool:
    """Whether /name is the agent's. Of a pane, and of one that has not started, zsx knows no list."""
    if not state.is_driven or is_zsx_command(state, name):
        return False
    if state.kind == "pane":
        return name.lower() not in _OF_ZSX_ALONE
    offered = state.driven.commands
    return any(each.id == name for each in offered) if offered else name.lower() not in COMMANDS


def require_agent(settings: Settings, name: str) -> None:
    if name != NATIVE:
        acp_agent(settings.agents, name).require_program()


def own_interfaces() -> list[str]:
    """The commands of the agents that are installed."""
    from zsx.drivers.panes.screens.rules import agents

    return [command for command in agents() if shutil.which(command)]


def name_of(offers: Sequence[Offer], id: str) -> str:
    return one_line(next((offer.name for offer in offers if offer.id == id and offer.name), id), 40)


def like_mode(own: str, modes: Mapping[Mode, str]) -> Mode:
    """The one of zsx's modes that is nearest to the agent's own."""
    unlisted: Mode = "auto" if _ASKS_NOTHING.search(own) else "ask"
    return next((mode for mode in MODES if modes.get(mode) == own), unlisted)


def has_dead_pane(state: SessionRuntime) -> bool:
    return state.driven.pane_closed_at is not None
