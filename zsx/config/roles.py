"""What config.toml says of the roles that subagents take."""

import re
from collections.abc import Iterator

from zsx.config.tables import Table
from zsx.config.toml_files import dotted, suggestion

READING_TOOLS = frozenset({"read", "grep", "glob"})
WORKING_TOOLS = READING_TOOLS | {"write", "edit", "bash", "job_output", "job_kill", "ask", "task", "mcp"}
BUILT_IN_ROLES = ("general", "explore", "review", "test-gen", "arch-review")
_NAME = re.compile(r"[a-z][a-z0-9_-]{0,31}")


class RoleSettings(Table, frozen=True):
    """For a built-in role, a key that is left out keeps its built-in value."""

    description: str | None = None
    prompt: str | None = None
    tools: tuple[str, ...] | None = None
    model: str | None = None


def role_problems(roles: dict[str, RoleSettings]) -> Iterator[str]:
    for name, role in roles.items():
        table = dotted(["roles", name])
        if not _NAME.fullmatch(name):
            yield f"{table}: a name has up to 32 small letters, digits, - and _, and starts with a letter."
        if name == "main":
            yield f"{table}: main is the session's own agent. Give the role another name."
        if role.prompt is None and name not in BUILT_IN_ROLES:
            yield (
                f"{table}.prompt is missing. Say what this subagent does, or adjust a built-in role: "
                f"{', '.join(BUILT_IN_ROLES)}."
            )
        if role.prompt is not None and not role.prompt.strip():
            yield f"{table}.prompt is blank. Say what this subagent does."
        for tool in (tool for tool in role.tools or () if tool not in WORKING_TOOLS):
            yield f'{table}.tools: "{tool}" is no tool of a subagent. {suggestion(tool, WORKING_TOOLS)}'
