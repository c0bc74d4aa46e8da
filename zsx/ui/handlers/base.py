"""What all handlers share: the app, and the reasons why an action cannot be done now."""

from typing import TYPE_CHECKING

from zsx.core.commands import Command
from zsx.sessions.overview import by_urgency
from zsx.ui.agents import has_dead_pane, why_not_with

if TYPE_CHECKING:
    from zsx.ui.app import ZsxApp

_NEED_A_SESSION = (
    *("review", "findings", "send_findings"),
    *("rename", "archive", "remove", "search", "expand", "copy", "copy_code", "stop", "changes"),
    *("travel", "fork", "branches", "compare", "context", "compact", "statistics", "export", "rewind"),
)
# Any other action is refused in the past, but for those that time travel handles itself.
_IN_THE_PAST = (
    *("next_session", "previous_session", "next_needing", "new", "worktree", "palette", "help", "theme"),
    *("search", "search_all", "charts", "branches", "compare", "page_up", "page_down", "toggle", "expand"),
    *("copy", "copy_code", "context", "statistics", "hive", "hosts", "quit"),
)
RETURN_TO_NOW = ("inbox", "all_jobs", "filter", "history")
_NEED_A_WORKER = ("stop", "mode", "model", "compact")


class HandlerBase:
    def __init__(self, app: "ZsxApp") -> None:
        self.app = app
        self.desk = app.desk

    def why_not(self, action: str) -> str | None:
        desk, state = self.desk, self.desk.session
        if action in _NEED_A_SESSION and desk.is_blank:
            return "no session is open"
        if desk.past and action not in (*_IN_THE_PAST, *RETURN_TO_NOW):
            is_own = hasattr(self.app.travel, f"do_{action}")
            return None if is_own else f"this is the past; {desk.keymap.label('back')} goes back to now"
        if action in _NEED_A_WORKER and state.is_watched:
            return (
                f"zsx only watches this {desk.agent_label(state.agent)} session; /fork goes on with it here"
            )
        if state.is_driven and (reason := why_not_with(state, action)):
            return f"{desk.agent_label(state.agent)} {reason}"
        if action == "stop" and not (state.in_turn or state.active_subagents):
            return "nothing is running"
        if action == "remove_worktree" and (desk.is_blank or not state.worktree):
            return "it has none"
        if action == "archive" and state.status == "ended":
            is_listed = has_dead_pane(state) and any(each is state for each in desk.roster.current)
            return None if is_listed else "it is archived already"
        if action == "next_needing" and not by_urgency(desk.reachable):
            return "none needs you"
        if action == "hosts" and not desk.roster.hosts:
            return "add [hosts.NAME] to config.toml"
        if action == "demo" and desk.launch.is_demo:
            return "this is the demo"
        if action == "demo" and desk.running_here():
            return "sessions are running; use `zsx demo` in another terminal"
        return None

    def tell_worker(self, command: Command) -> None:
        self.desk.sessions.send(self.desk.session.id, command)
