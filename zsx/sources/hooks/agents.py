"""Where each agent keeps its hooks, and which of them zsx needs."""

import os
from pathlib import Path
from typing import NamedTuple

from zsx.sources.hooks.hook_files import HookTable, PluginFile


class Agent(NamedTuple):
    name: str
    label: str
    folder: Path
    file: Path
    kind: HookTable | PluginFile
    next_step: str  # what the user has to do before new hooks run

    @property
    def needs_hooks(self) -> bool:
        """Claude Code says itself that it waits, in the versions that keep a list of running sessions."""
        return not (self.name == "claude" and (self.folder / "sessions").is_dir())


def agents() -> dict[str, Agent]:
    home = Path.home()
    claude = _folder("CLAUDE_CONFIG_DIR", home / ".claude")
    codex = _folder("CODEX_HOME", home / ".codex")
    gemini = _folder("GEMINI_CLI_HOME", home) / ".gemini"
    opencode = _folder("OPENCODE_CONFIG_DIR", _folder("XDG_CONFIG_HOME", home / ".config") / "opencode")
    seconds, milliseconds = {"timeout": 10}, {"name": "zsx", "timeout": 10_000}
    known = [
        Agent(
            "claude",
            "Claude Code",
            claude,
            claude / "settings.json",
            # Not PermissionRequest: a version that does not know an event ignores the whole file.
            HookTable(dict.fromkeys(["Notification", "PostToolUse", "Stop"], seconds)),
            "Restart Claude Code.",
        ),
        Agent(
            "codex",
            "Codex",
            codex,
            codex / "hooks.json",
            HookTable(
                dict.fromkeys(["PermissionRequest", "PostToolUse", "Stop"], seconds) | {"Interrupt": {}}
            ),
            "Restart Codex, and trust the hooks when it asks you to review them, or later in /hooks.",
        ),
        Agent(
            "gemini",
            "Gemini CLI",
            gemini,
            gemini / "settings.json",
            HookTable(
                dict.fromkeys(["Notification", "AfterTool", "AfterAgent"], milliseconds), allows_comments=True
            ),
            "Restart Gemini CLI. It runs hooks only in folders that you trust.",
        ),
        Agent(
            "opencode",
            "OpenCode",
            opencode,
            opencode / "plugins" / "zsx.js",
            PluginFile(),
            "Restart OpenCode.",
        ),
    ]
    return {agent.name: agent for agent in known}


def _folder(variable: str, default: Path) -> Path:
    return Path(os.path.expanduser(os.environ.get(variable) or default)).absolute()
