"""What a repository's config may set before it is trusted. Whatever is not listed here waits."""

from collections.abc import Callable
from math import inf
from typing import Any

from zsx.core.values import strictest

Keys = tuple[str, ...]


def _any(value: Any, users: Any) -> bool:
    return True


def _off(value: Any, users: Any) -> bool:
    return value is False


def _lower(value: Any, users: Any) -> bool:
    return bool(value <= (inf if users is None else users))


def _stricter(value: Any, users: Any) -> bool:
    return bool(strictest(value, users) == value)


def _each(table: str, names: str, test: Callable[[Any, Any], bool]) -> dict[str, Callable[[Any, Any], bool]]:
    return {f"{table}.{name}": test for name in names.split()}


_HARMLESS = {
    "theme": _any,
    "mode": _stricter,
    "permissions.allow": lambda rules, _: not rules,
    "permissions.deny": _any,
    **_each("limits", "max_steps max_cost max_subagents retries empty_replies", _lower),
    **_each("limits", "max_depth repeat_warning repeat_limit", _lower),
    "limits.stall_timeout": lambda seconds, users: seconds >= users,  # a short one sends requests again
    "limits.auto_continue": _off,
    "review.enabled": _off,
    "review.max_steps": _lower,
    **_each("hive", "rounds max_steps", _lower),
    **_each("ui", "kitty_keyboard mouse", _any),
    **_each("notify", "bell title finished", _any),
    **_each("worktrees", "branch_prefix setup_timeout", _any),
    "watch.poll": _any,
    "lessons.from_corrections": _off,
}
_REASONS = {
    "agent": "decides which program gets your code",
    "agents": "runs a program",
    "mcp": "runs a program, or sends data to a server",
    "worktrees.setup": "runs a command",
    "worktrees.repositories": "runs a command",
    "notify.command": "runs a command",
    "worktrees.folder": "decides where files are written",
    "permissions": "lets the agent act without asking",
    "mode": "lets the agent act without asking",
    "model": "decides where your code is sent",
    "roles": "instructs subagents, and decides their tools and where your code is sent",
    "providers": "decides where your code and keys are sent",
    "models": "changes what is spent, or how it is counted",
    "effort": "can raise what is spent",
    "limits": "can raise what is spent",
    "context": "can raise what is spent",
    "review.model": "decides where your code is sent",
    "review": "can raise what is spent",
    "hive.models": "decides where your code is sent",
    "hive": "can raise what is spent",
    "lessons": "changes what the agent remembers",
    "panes": "decides where agents run, and under which limits",
    "sources": "changes which files zsx reads",
    "watch": "changes which files zsx reads",
    "hosts": "connects to another machine, and can run a command here",
    "web": "is read only from your own config.toml",
    "lark": "is read only from your own config.toml",
    "keys": "changes what your keys do",
}


def is_harmless(keys: Keys, value: Any, users: Any) -> bool:
    """`users` is what the user's own config comes to, or None."""
    if keys[0] == "mcp":  # a server is taken whole, so a part that is like the user's says nothing
        return keys[2:] == ("enabled",) and value is False and users is not None
    test = _HARMLESS.get(".".join(keys))
    return value == users or (test is not None and test(value, users))


def why_it_waits(keys: Keys) -> str:
    return _REASONS.get(".".join(keys[:2])) or _REASONS.get(keys[0], "changes how zsx works")
