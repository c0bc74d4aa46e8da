"""Actions of time travel, forks and their comparison."""

from pathlib import Path

from zsx.core.errors import UsageError
from zsx.core.runtime import SessionRuntime
from zsx.ui import marks
from zsx.ui.handlers.base import HandlerBase


class TravelHandlers(HandlerBase):
    def do_travel(self) -> None:
        from zsx.ui.travel import Travel

        Travel(self.app).start(self.app.transcript.cursor_seq)

    def do_fork(self) -> None:
        self.fork_at(self.app.transcript.cursor_seq)

    def fork_at(self, message: int | None) -> None:
        """None is the session's end."""
        from zsx.sessions.branches.forking import fork
        from zsx.sessions.branches.timeline import fork_point

        app, desk = self.app, self.desk
        state, here = desk.session if message is None else desk.shown, Path(desk.launch.cwd)

        def make() -> tuple[str, str]:
            at, prompt = fork_point(desk.sessions, state.id, message) if message else (None, "")
            return fork(desk.sessions, state.id, at, here=here), prompt

        app.clerk.do(make, lambda made: self.forked(state, *made), "Forking")

    def forked(self, state: SessionRuntime, session: str, prompt: str) -> None:
        app, desk = self.app, self.desk
        app.take_events()
        desk.roster.include(session)
        app.composer.take_back(session, prompt)
        if state.id in (desk.shown.id, desk.session.id) and not app.dialog:
            app.show(session)
            app.enter("composer")
            desk.say("Forked before that prompt: ask it anew" if prompt else "Forked: write to go on")
        else:
            desk.say(f"Forked “{marks.title_of(state)}”")

    def do_branches(self) -> None:
        from zsx.ui.dialogs.branches import Branches

        self.app.open_dialog(Branches(self.app))

    def do_compare(self, other: str = "") -> None:
        from zsx.ui.dialogs.comparison import ComparisonDialog

        state = self.desk.session
        if not other and state.parent not in self.desk.board.sessions:
            raise UsageError("This session has no parent here. Give an id, or choose two under /branches.")
        self.app.open_dialog(ComparisonDialog(self.app, other or state.parent or "", state.id))
