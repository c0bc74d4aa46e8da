"""What can be done with another machine's session. An action that is not listed might touch this one's files."""

from zsx.core.runtime import SessionRuntime

_WORKS = frozenset(
    {
        *("new", "worktree", "hosts", "inbox", "next_needing", "next_session", "previous_session", "palette"),
        *("interrupt", "back", "next_zone", "show", "open", "go_to", "filter", "history", "help", "quit"),
        *("theme", "demo", "search", "search_all", "charts", "all_jobs", "panels", "tools", "jobs"),
        *("subagents", "usage", "expand", "copy", "copy_code", "page_up", "page_down", "top", "bottom"),
        *("entry_down", "entry_up", "toggle", "send", "newline", "recall_older", "recall_newer", "editor"),
        *("edit_queued", "stop", "mode", "model", "effort", "agent", "compact", "hive", "rename", "archive"),
        *("remove", "continue", "fork", "changes", "send_findings", "dismiss_findings", "attach", "screen"),
        "revive",
    }
)
_COMMANDS = {
    "review": "review {}",
    "findings": "findings {}",
    "statistics": "stats {}",
    "context": "context {}",
    "travel": "log {}",
    "branches": "branches {}",
    "compare": "diff {} ID",
    "rewind": "rewind {}",
    "export": "export {}",
    "workflow": "workflow",
    "steps": "show {}",
    "remove_worktree": "worktree",
    "lessons": "lessons",
    "remember": "lessons",
    "mcp": "mcp",
    "trust": "trust",
    "pane": "pane",
    "adopt": "pane",
}


def why_not_there(state: SessionRuntime, action: str) -> str | None:
    if action in _WORKS:
        return None
    command = _COMMANDS.get(action, "").format(state.id[:8] or "ID")
    return f"it is on {state.host}; " + (
        f"run `zsx --host {state.host} {command}`" if command else "do it there"
    )
