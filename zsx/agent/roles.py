"""What each kind of agent is told, and which tools it has."""

from dataclasses import dataclass

from zsx.agent import system_prompt
from zsx.config.settings import Settings

_READING = frozenset({"read", "grep", "glob"})
_WORKING = _READING | {"write", "edit", "bash", "job_output", "job_kill", "ask", "task", "mcp"}


@dataclass(frozen=True)
class Role:
    name: str
    prompt: str
    tools: frozenset[str] | None = None  # None: all of them
    can_ask: bool = True
    model: str | None = None  # None: the session's


def task_roles(settings: Settings) -> dict[str, Role]:
    """Those that `task` and a workflow can name."""
    return TASK_ROLES


MAIN = Role("main", system_prompt.MAIN)
REVIEW = Role("review", system_prompt.REVIEW, _READING, can_ask=False)
TASK_ROLES = {
    "general": Role("general", system_prompt.GENERAL, _WORKING),
    "explore": Role("explore", system_prompt.EXPLORE, _READING),
}
