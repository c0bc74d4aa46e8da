"""Before quitting: what goes on running, and the offer to stop it."""

from zsx.core.figures import plural
from zsx.core.runtime import SessionRuntime
from zsx.ui import marks
from zsx.ui.dialogs.base import Dialog
from zsx.ui.rows import BOLD, Row, cell, paragraph, row, span

_LISTED = 8


class Quitting(Dialog):
    title = "Quit"
    context = "quitting"
    width = 76
    yields_to_typing = True

    def rows(self, width: int, height: int) -> tuple[list[Row], list[Row]]:
        desk, palette = self.desk, self.desk.palette
        here = desk.running_here()
        others = [state for state in desk.running() if state not in here]
        hints = [("leave_running", "stop and quit" if here and not others else "quit")]
        hints += [("stop_all", "stop them all and quit")] if others else []
        foot = [Row(), *self.hints(width, *hints, ("back", "stay"))]
        most = max(1, min(_LISTED, (height - len(foot)) // (2 if here and others else 1) - 5))
        rows: list[Row] = []
        for states, words in (
            (here, "Quitting stops the turns and jobs of {}. The conversations are kept."),
            (others, "{} will go on running. Open zsx again to come back."),
        ):
            if states:
                rows += [Row()] if rows else []
                rows += [
                    *paragraph(words.format(plural(len(states), "session")), width, palette.text),
                    Row(),
                ]
                rows += [self._line(state, width) for state in states[:most]]
                if len(states) > most:
                    rows.append(row(width, [span(f"  and {len(states) - most} more", palette.muted)]))
        if any(state.open_pane and not state.open_pane.is_adopted for state in others):
            rows += [Row(), *paragraph("Stopping closes their panes too.", width, palette.muted)]
        if rows and desk.roster.hosts:
            rows += [
                Row(),
                *paragraph("Sessions on other machines go on either way.", width, palette.muted),
            ]
        return rows or paragraph("Nothing is running any more.", width, palette.muted), foot

    def _line(self, state: SessionRuntime, width: int) -> Row:
        palette = self.desk.palette
        title = cell(span(f" {marks.title_of(state)}", palette.text + BOLD), width * 2 // 5)
        doing = span(
            f"  {marks.activity(state, self.desk.now)}", palette.warning if state.attention else palette.muted
        )
        jobs = (
            [span(f" {plural(len(state.running_jobs), 'job')}", palette.muted)] if state.running_jobs else []
        )
        return row(width, [marks.session_mark(state, palette), title, doing], jobs)

    def do_leave_running(self) -> None:
        self.app.exit()

    def do_stop_all(self) -> None:
        self.desk.stopped_on_exit = [state.id for state in self.desk.running()]
        self.app.exit()

    def do_quit(self) -> None:
        """Asking twice is a yes, where nothing is lost by it."""
        if not self.desk.running_here():
            self.app.exit()

    do_interrupt = do_quit
