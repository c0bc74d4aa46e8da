"""Removing the open session's worktree: what would be lost, and a yes or a no."""

from functools import partial
from typing import TYPE_CHECKING

from zsx.sessions.worktrees.removing import Plan, Removal, plan_removal, remove_worktree
from zsx.sessions.worktrees.wording import in_full
from zsx.ui import marks
from zsx.ui.dialogs.base import Scroll, ScrollingDialog
from zsx.ui.rows import BOLD, Row, paragraph, row, span

if TYPE_CHECKING:
    from zsx.ui.app import ZsxApp

_FILES_SHOWN = 200


class WorktreeRemoval(ScrollingDialog):
    """It is open while git looks, so that no key that was meant for something else is taken for a yes."""

    title = "Remove the worktree"
    context = "inbox"
    width = 72
    yields_to_typing = True

    def __init__(self, app: "ZsxApp") -> None:
        super().__init__(app)
        self.scroll = Scroll()
        self._session = self.desk.session.id
        self._plan: Plan | None = None

    def opened(self) -> None:
        def failed() -> None:
            if self.app.dialog is self:
                self.app.close_dialog()

        look = partial(plan_removal, self.desk.sessions, self._session)
        self.app.clerk.do(look, self._looked, "Looking at the worktree", if_failed=failed)

    def _looked(self, plan: Plan) -> None:
        if self.app.dialog is not self:
            return
        self._plan = plan
        if not plan.needs_yes:
            self.do_allow()

    def rows(self, width: int, height: int) -> tuple[list[Row], list[Row]]:
        palette, plan = self.desk.palette, self._plan
        if plan is None:
            return paragraph("Looking for work in it…", width, palette.muted), []
        rows = paragraph(marks.short_path(plan.made.worktree.path), width, palette.muted)
        if plan.is_at_work:
            words = "The session is at work, and is stopped first."
            rows += [Row(), *paragraph(words, width, palette.warning)]
        risks = plan.risks
        is_lossy = bool(risks.files or risks.submodules or risks.operation)
        for number, (heading, lines) in enumerate(in_full(risks, _FILES_SHOWN)):
            ink = palette.error if is_lossy and not number else palette.text
            rows += [Row(), row(width, [span(heading, ink + BOLD)])]
            rows += [each for line in lines for each in paragraph(f"  {line}", width, palette.text)]
        hints = self.hints(
            width, ("allow", "remove, and lose that" if is_lossy else "remove"), ("deny", "keep it")
        )
        return self.scroll.view(rows, width, max(2, height - len(hints) - 1), palette.muted), [Row(), *hints]

    def do_allow(self) -> None:
        self.app.close_dialog()
        if self._plan:
            work = partial(remove_worktree, self.desk.sessions, self._plan)
            self.app.clerk.do(work, self._removed, "Removing the worktree")

    def _removed(self, _: Removal) -> None:
        self.app.take_events()  # the transcript has the rest
        self.desk.say("Removed the worktree")

    def do_deny(self) -> None:
        self.app.close_dialog()
