"""Starting, adopting, showing and attaching to panes."""

import shlex
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from zsx.core.commands import FollowPane
from zsx.core.driven import Pane
from zsx.core.errors import UsageError
from zsx.ui.composer.composer import draft_key
from zsx.ui.desk import PaneView
from zsx.ui.handlers.base import HandlerBase

if TYPE_CHECKING:
    from zsx.drivers.panes.backends.backend import Attachment

_NEXT_VIEW: dict[PaneView, PaneView] = {"both": "screen", "screen": "transcript", "transcript": "both"}
_VIEW_WORDS = {"both": "Transcript and screen", "screen": "Screen alone", "transcript": "Transcript alone"}


class PaneHandlers(HandlerBase):
    _ways_told: frozenset[str] = frozenset()

    def why_not(self, action: str) -> str | None:
        state = self.desk.session
        if (reason := super().why_not(action)) or action not in ("attach", "screen", "revive"):
            return reason
        if not state.driven.pane:
            return "this session has no pane"
        if action == "screen" and not state.open_pane:
            return "its pane is closed"
        return "it is alive" if action == "revive" and state.open_pane else None

    def do_pane(self, line: str = "") -> None:
        if not line:
            from zsx.ui.dialogs.agents import PanePicker

            self.app.open_dialog(PanePicker(self.app))
            return
        try:
            command = shlex.split(line.removeprefix("-- "))
        except ValueError as error:
            raise UsageError(f"Cannot read that command: {error}. Quote it as in a shell.") from None
        desk = self.desk
        if desk.is_blank and desk.blank.worktree:
            key = desk.keymap.label("worktree")
            raise UsageError(f"A pane starts in the folder itself. Press {key} to do without the worktree.")
        cwd = Path(desk.folder if Path(desk.folder).is_dir() else desk.blank.cwd)

        def start() -> str:
            from zsx.sessions.panes import start_pane

            return start_pane(desk.sessions, command, cwd)

        self.app.clerk.do(start, partial(self._show_pane, desk.session.id), "Starting the pane")

    def do_adopt(self) -> None:
        from zsx.ui.dialogs.agents import AdoptPicker

        self.app.open_dialog(AdoptPicker(self.app))

    def adopt(self, pane: Pane) -> None:
        from zsx.sessions.panes import adopt

        then = partial(self._show_pane, self.desk.session.id)
        self.app.clerk.do(partial(adopt, self.desk.sessions, pane), then, "Adopting the pane")

    def _show_pane(self, asked_from: str, session: str) -> None:
        app, desk = self.app, self.desk
        if desk.session.id == asked_from:
            if desk.is_blank:
                app.composer.move_draft(draft_key(desk.blank), session)
            app.show(session)
            app.enter("composer")
        app.take_events()
        desk.roster.include(session)

    def do_screen(self) -> None:
        desk = self.desk
        if desk.shown.owner:
            self.app.show(desk.session.id)
        desk.pane_views[desk.session.id] = view = _NEXT_VIEW[desk.pane_view]
        if view == "screen" and desk.zone == "transcript":
            self.app.enter("composer")
        desk.say(_VIEW_WORDS[view])

    def do_revive(self) -> None:
        self.tell_worker(FollowPane(revives=True))
        self.desk.say("Starting it again")

    def do_attach(self) -> None:
        desk, state = self.desk, self.desk.session

        def prepare() -> "Attachment":
            from zsx.sessions.panes import attachment

            return attachment(desk.sessions, state)

        def attach(way: "Attachment") -> None:
            if desk.session.id == state.id:
                self._attach(way)

        self.app.clerk.do(prepare, attach, "Attaching" if state.open_pane else "Starting it again")

    def _attach(self, way: "Attachment") -> None:
        from zsx.ui.panes.attaching import WayBack, hand_over

        if way.way_back in self._ways_told:
            hand_over(self.app, way)
        else:
            self._ways_told |= {way.way_back}
            self.app.open_dialog(WayBack(self.app, way))
