"""Asking for a review, and sending or dismissing what it found."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from zsx.core import commands as cmd
from zsx.core.errors import UsageError
from zsx.core.figures import plural
from zsx.core.reviews import Finding, FindingState, prompt_of
from zsx.ui.handlers.base import HandlerBase
from zsx.ui.views.findings import holder, is_reviewing

if TYPE_CHECKING:
    from concurrent.futures import Future


class ReviewHandlers(HandlerBase):
    def do_review(self, model: str = "") -> None:
        from zsx.sessions.reviewing import NO_CHANGES, order_of, start_review
        from zsx.ui.aside import read_aside

        app, desk, state = self.app, self.desk, self.desk.session
        if is_reviewing(holder(desk)):
            raise UsageError("A review is running already. Its findings will show above the composer.")

        def start(found: "Future[cmd.Review | None]") -> None:
            if (order := found.result()) is None:
                raise UsageError(NO_CHANGES)
            app.clerk.do(lambda: start_review(desk.sessions, state, order), lambda _: desk.say("Reviewing"))

        read_aside(app, lambda sessions: order_of(sessions, sessions.runtime(state.id), model), start)

    def do_findings(self) -> None:
        from zsx.ui.dialogs.findings import Findings

        self.app.open_dialog(Findings(self.app))

    def do_send_findings(self) -> None:
        self.send_findings(self._open_findings())
        self.app.show(self.desk.session.id)
        self.app.transcript.go_bottom()

    def do_dismiss_findings(self) -> None:
        editor = self.app.composer.editor
        if self.desk.zone == "composer" and editor.selected_text:  # the key cuts it, as in any editor
            editor.action_cut()
            return
        self.mark_findings(found := self._open_findings(), "dismissed")
        self.desk.say(f"Dismissed {plural(len(found), 'finding')}; /findings keeps them")

    def send_findings(self, findings: Sequence[Finding]) -> None:
        desk, state, count = self.desk, self.desk.session, plural(len(findings), "finding")
        if state.is_watched:
            self.app.handlers.copy(prompt_of(findings))
            self.mark_findings(findings, "sent")
            desk.say(f"Copied {count} for {desk.agent_label(state.agent)}; /findings can fork instead")
        else:
            desk.sessions.check_ready(state)
            self.tell_worker(cmd.SendFindings(tuple(each.id for each in findings)))
            desk.say(f"{'Queued' if state.in_turn else 'Sent'} {count}")

    def mark_findings(self, findings: Sequence[Finding], state: FindingState) -> None:
        self.desk.sessions.send(
            holder(self.desk).id, cmd.MarkFindings(tuple(each.id for each in findings), state)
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

    def _open_findings(self) -> list[Finding]:
        if not (found := holder(self.desk).reviews.open):
            raise UsageError("No finding is open. /review reviews the session's edits.")
        return found
