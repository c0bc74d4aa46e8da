"""The agents that zsx can drive over the Agent Client Protocol: four built in, and those of config.toml."""

import os
import re
from collections.abc import Iterator, Mapping

from msgspec import Struct
from msgspec.structs import asdict, replace

from zsx.config.tables import Positive, Seconds, Table, name_problems, nul_problems
from zsx.config.toml_files import dotted, suggestion
from zsx.core.driven import NATIVE
from zsx.core.errors import UsageError
from zsx.core.text import one_line
from zsx.core.values import MODES, Mode

_NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,31}")


class AgentSettings(Table, frozen=True):
    """In `env`, ${NAME} stands for that environment variable. Times are in seconds."""

    command: str | None = None  # a built-in agent with a command of the user's loses its built-in args
    args: tuple[str, ...] | None = None
    env: dict[str, str] = {}
    label: str | None = None
    modes: dict[Mode, str] = {}  # the agent's own mode for each of zsx's
    start_timeout: Positive = 90.0
    idle_timeout: Seconds = 600.0


class AcpAgent(Struct, frozen=True):
    name: str
    label: str
    command: str
    args: tuple[str, ...] = ()
    how_to_get: str = ""
    login: str = ""  # the command that logs in
    modes: dict[Mode, str] = {}
    env: dict[str, str] = {}
    start_timeout: float = 90.0
    idle_timeout: float = 600.0
    mode_env: dict[Mode, dict[str, str]] = {}  # variables that hold unless the user sets them
    implied_env: dict[str, str] = {}  # those of the mode that it is started in

    def in_mode(self, mode: Mode) -> "AcpAgent":
        implied = {name: text for name, text in self.mode_env.get(mode, {}).items() if name not in os.environ}
        return replace(self, implied_env=implied)

    @property
    def program(self) -> str | None:
        command = os.path.expanduser(self.command)  # noqa: PTH111 - pathlib raises for an unknown ~user
        import shutil  # it brings three compressors, and every command loads the settings

        return shutil.which(command, path=os.path.expandvars(self.env.get("PATH", "$PATH")))

    def require_program(self) -> str:
        if program := self.program:
            return program
        fix = f"Install it with `{self.how_to_get}`" if self.how_to_get else "Install it"
        key = dotted(["agents", self.name, "command"])
        fix = "Put its arguments in args" if " " in self.command else f"{fix}, or set {key}"
        raise UsageError(f'{self.label} cannot start, as there is no program "{self.command}". {fix}.')


_NPM = "npm install -g "
BUILT_IN = {
    agent.name: agent
    for agent in (
        AcpAgent(
            "claude",
            "Claude Code",
            "claude-agent-acp",
            (),
            f"{_NPM}@agentclientprotocol/claude-agent-acp",
            "claude auth login",
            {"ask": "default", "edit": "acceptEdits", "plan": "plan", "auto": "bypassPermissions"},
            # It would pay for a suggestion after each turn, which nobody sees.
            mode_env={mode: {"CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION": "false"} for mode in MODES},
        ),
        AcpAgent(
            "codex",
            "Codex",
            "codex-acp",
            (),
            f"{_NPM}@agentclientprotocol/codex-acp",
            "codex login",
            {"ask": "read-only", "edit": "workspace-write", "plan": "read-only", "auto": "agent-full-access"},
        ),
        AcpAgent(
            "gemini",
            "Gemini CLI",
            "gemini",
            ("--acp",),
            f"{_NPM}@google/gemini-cli",
            "gemini",
            {"ask": "default", "edit": "autoEdit", "plan": "plan", "auto": "yolo"},
        ),
        AcpAgent(
            "opencode",
            "OpenCode",
            "opencode",
            ("acp",),
            f"{_NPM}opencode-ai",
            "opencode auth login",
            {"ask": "build", "edit": "build", "plan": "plan", "auto": "build"},
            mode_env={  # none of its modes asks
                "ask": {"OPENCODE_PERMISSION": '{"edit":"ask","bash":"ask"}'},
                "edit": {"OPENCODE_PERMISSION": '{"bash":"ask"}'},
                "plan": {"OPENCODE_PERMISSION": '{"bash":"ask"}'},
            },
        ),
    )
}


def acp_agents(tables: Mapping[str, AgentSettings]) -> dict[str, AcpAgent]:
    agents = dict(BUILT_IN)
    for name, table in tables.items():
        base = agents.get(name) or AcpAgent(name, name, "", modes={"plan": "plan"})
        given = {key: value for key, value in asdict(table).items() if value is not None}
        fresh = {"args": ()} if table.command and table.command != base.command else {}
        agents[name] = replace(base, **fresh | given | {"modes": base.modes | table.modes})
    return agents


def acp_agent(tables: Mapping[str, AgentSettings], name: str) -> AcpAgent:
    agents = acp_agents(tables)
    if name not in agents:
        raise UsageError(
            f'There is no agent called "{one_line(name, 40)}". {suggestion(name, [NATIVE, *agents])}'
            " `zsx agents` lists them, and says how to add one."
        )
    return agents[name]


def agent_problems(default: str, tables: Mapping[str, AgentSettings]) -> Iterator[str]:
    for name, agent in tables.items():
        table = dotted(["agents", name])
        if name == NATIVE or not _NAME.fullmatch(name):
            yield f'{table}: a name has up to 32 small letters, digits, - and _, and is not "{NATIVE}".'
        if not agent.command and (name not in BUILT_IN or agent.command is not None):
            yield f"{table} needs a command."
        elif agent.command and "/" in agent.command and not agent.command.startswith(("/", "~")):
            yield f"{table}.command must be a program's name, or a path that starts with / or ~."
        yield from name_problems(["agents", name, "env"], agent.env)
        yield from nul_problems(table, agent.command, *(agent.args or ()), *agent.env.values())
    if default not in (names := [NATIVE, *BUILT_IN, *tables]):
        yield f'agent: there is none called "{one_line(default, 40)}". {suggestion(default, names)}'
