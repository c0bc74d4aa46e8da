"""Asking for a review, and sending or dismissing what it found."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from zsx.core import commands as cmd
from zsx.core.errors import UsageError
from zsx.core.figures import plural
from zsx.core.reviews import Finding, FindingState, prompt_of
from zsx.ui.handlers.base import HandlerBase
from zsx.ui.views.findings import is_reviewing

if TYPE_CHECKING:
    from concurrent.futures import Future


class ReviewHandlers(HandlerBase):
    def why_not(self, action: str) -> str | None:
        if action == "dismiss_findings" and self._is_cutting:
            return None
        if reason := super().why_not(action):
            return reason
        if action in ("send_findings", "dismiss_findings") and not self.desk.reviewed.reviews.open:
            return "none is open"
        return "one is running" if action == "review" and is_reviewing(self.desk.reviewed) else None

    @property
    def _is_cutting(self) -> bool:
        """With text selected, the key that dismisses cuts it, as in any editor."""
        is_writing = self.desk.zone == "composer" and not self.desk.past
        return is_writing and bool(self.app.composer.editor.selected_text)

    def do_review(self, model: str = "") -> None:
        from zsx.sessions.reviewing import NO_CHANGES, order_of, start_review
        from zsx.ui.aside import read_aside

        app, desk, state = self.app, self.desk, self.desk.session

        def start(found: "Future[cmd.Review | None]") -> None:
            if (order := found.result()) is None:
                raise UsageError(NO_CHANGES)
            app.clerk.do(
                lambda: start_review(desk.sessions, state, order), lambda _: desk.say("Review started")
            )

        read_aside(app, lambda sessions: order_of(sessions, sessions.runtime(state.id), model), start)

    def do_findings(self) -> None:
        from zsx.ui.dialogs.findings import Findings

        self.app.open_dialog(Findings(self.app))

    def do_send_findings(self) -> None:
        self.send_findings(self.desk.reviewed.reviews.open)
        self.app.show(self.desk.session.id)
        self.app.transcript.go_bottom()

    def do_dismiss_findings(self) -> None:
        if self._is_cutting:
            self.app.composer.editor.action_cut()
            return
        self.mark_findings(found := self.desk.reviewed.reviews.open, "dismissed")
        self.desk.say(f"Dismissed {plural(len(found), 'finding')}; /findings keeps them")

    def send_findings(self, findings: Sequence[Finding]) -> None:
        from zsx.sessions.reviewing import handing_over

        desk, state, count = self.desk, self.desk.session, plural(len(findings), "finding")
        if state.is_watched:
            self.app.handlers.copy(prompt_of(findings))
            self.mark_findings(findings, "sent")
            desk.say(f"Copied {count} for {desk.agent_label(state.agent)}; /findings can fork instead")
        else:
            desk.sessions.check_ready(state)
            for session, command in handing_over(state, findings):
                desk.sessions.send(session, command)
            desk.say(f"{'Queued' if state.in_turn else 'Sent'} {count}")

    def mark_findings(self, findings: Sequence[Finding], state: FindingState) -> None:
        self.desk.sessions.send(
            self.desk.reviewed.id, cmd.MarkFindings(tuple(each.id for each in findings), state)
        )

    def fork_with_findings(self, findings: Sequence[Finding]) -> None:
        from zsx.sessions.branches.forking import fork

        app, desk, session = self.app, self.desk, self.desk.session.id

        def made(child: str) -> None:
            app.take_events()
            desk.roster.include(child)
            app.composer.take_back(child, prompt_of(findings))
            if desk.session.id == session and not app.dialog:
                app.show(child)
                app.enter("composer")
            desk.say("Forked, with the findings as its draft")

        app.clerk.do(lambda: fork(desk.sessions, session, None, here=Path(desk.launch.cwd)), made, "Forking")
