"""The app for a viewer. What is not listed here is refused, so a new action or dialog is too."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from zsx.core.errors import Refusal
from zsx.sessions.board import Frame
from zsx.sessions.read_only import READ_ONLY
from zsx.ui.clerk import Clerk
from zsx.ui.desk import Desk
from zsx.ui.herald import Herald
from zsx.ui.served.app import PageHandlers, ServedApp

if TYPE_CHECKING:
    from zsx.ui.dialogs.base import Dialog

LOOKING = frozenset(
    (
        *("show", "open", "back", "next_zone", "next_session", "previous_session", "next_needing", "go_to"),
        *("page_up", "page_down", "top", "bottom", "up", "down", "entry_up", "entry_down", "toggle"),
        *("expand", "copy", "copy_code", "palette", "help", "filter", "history", "search", "search_all"),
        *("inbox", "visit", "next_tab", "previous_tab", "panels", "tools", "jobs", "subagents", "usage"),
        *("all_jobs", "findings", "lessons", "statistics", "context", "steps", "screen"),
        *("charts", "next_period", "previous_period", "measure", "earlier", "later"),
        *("changes", "next_file", "previous_file", "next_hunk", "previous_hunk", "scope", "refresh"),
        *("travel", "travel_to", "step_back", "step_forward", "previous_turn", "next_turn"),
        *("branches", "mark", "compare"),
    )
)
# The dialogs in which Enter only leads somewhere, and those in which it would change something.
_LEADING = (
    *("CommandPalette", "ListFilter", "TranscriptSearch", "SearchAll", "Charts", "StatisticsDialog"),
    *("Panels", "PastPanels", "AllJobs", "ContextView", "Steps", "Branches", "ComparisonDialog", "Help"),
)
_TO_READ = ("Inbox", "Findings", "Lessons", "Changes")
# A viewer has no draft, so the composer's arrows scroll.
_INSTEAD = {"recall_older": "page_up", "recall_newer": "page_down", "interrupt": "back"}


class _Handlers(PageHandlers):
    def why_not(self, action: str) -> str | None:
        return super().why_not(action) if action in LOOKING else "read-only"


class _IdleClerk(Clerk):
    def do(
        self, work: Callable[[], Any], then: Callable[[Any], object], doing: str = "", **_: object
    ) -> None:
        raise Refusal(READ_ONLY)

    def do_quietly(self, work: Callable[[], object]) -> None:
        pass


class _SilentHerald(Herald):
    """It claims no notice: the owner must get them, whoever is looking on."""

    def open(self) -> None:
        pass

    def take(self, frame: Frame) -> None:
        pass


class ReadOnlyApp(ServedApp, inherit_bindings=False):
    def __init__(self, desk: Desk) -> None:
        super().__init__(desk)
        self.handlers, self.clerk, self.herald = _Handlers(self), _IdleClerk(self), _SilentHerald(self)
        desk.offers = self._takes

    def _takes(self, action: str) -> bool:
        return action in LOOKING or (action == "accept" and type(self.dialog).__name__ in _LEADING)

    def on_ready(self) -> None:
        if self.desk.is_blank:
            self.attempt(self.handlers.do_next_session)

    def run_handler(self, action: str, argument: str = "") -> None:
        action = _INSTEAD.get(action, action)
        if not self._takes(action):
            raise Refusal(READ_ONLY)
        super().run_handler(action, argument)

    def open_dialog(self, dialog: "Dialog") -> None:
        if type(dialog).__name__ not in (*_LEADING, *_TO_READ):
            raise Refusal(READ_ONLY)
        super().open_dialog(dialog)
