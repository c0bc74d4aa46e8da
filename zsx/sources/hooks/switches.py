"""The agents' own settings that keep installed hooks from running. zsx reads them, and leaves them to the user."""

import os
import re
from typing import Any

from zsx.config.toml_files import parse, read_text
from zsx.sources.hooks.agents import Agent
from zsx.sources.hooks.hook_files import HookTable


def why_inactive(agent: Agent, text: str) -> str | None:
    """`text` is that of the agent's file, with the hooks in it."""
    if not isinstance(agent.kind, HookTable):
        return None
    if agent.name == "codex":
        return _codex(agent, agent.kind, text)
    settings = agent.kind.at(text, [])
    disabled = _setting(settings, "hooksConfig", "disabled")
    for name, is_off in (
        ("disableAllHooks", settings.get("disableAllHooks") is True),
        ("hooksConfig.enabled", _setting(settings, "hooksConfig", "enabled") is False),
        ("hooksConfig.disabled", isinstance(disabled, list) and "zsx" in disabled),
    ):
        if is_off:
            return f"{name} in {agent.file} turns them off. Change that setting."
    return None


def _codex(agent: Agent, table: HookTable, text: str) -> str | None:
    """Whether what was once trusted has changed since, only Codex can tell."""
    path = agent.folder / "config.toml"
    config = parse(read_text(path), path)
    if _setting(config, "features", "hooks") is False:
        return f"features.hooks in {path} turns them off. Change that setting."
    files = {str(agent.file), os.path.join(os.path.realpath(agent.folder), agent.file.name)}
    for _, event, group, _, place in table.ours(text):
        name = re.sub(r"\B(?=[A-Z])", "_", str(event)).lower()
        states = [_setting(config, "hooks", "state", f"{file}:{name}:{group}:{place}") for file in files]
        if not any(
            _setting(each, "trusted_hash") and _setting(each, "enabled") is not False for each in states
        ):
            return "Codex runs only the hooks that you trust. Review them in its /hooks."
    return None


def _setting(table: Any, *keys: str) -> Any:
    for key in keys:
        table = table.get(key) if isinstance(table, dict) else None
    return table
