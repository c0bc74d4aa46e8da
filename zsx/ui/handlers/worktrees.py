"""Asking for a worktree, and removing one."""

from pathlib import Path

from zsx.core.errors import UsageError
from zsx.tools.repository import checkout_root, is_checkout
from zsx.ui.desk import WORKTREE_TO_BE
from zsx.ui.handlers.moving import MovingHandlers


class WorktreeHandlers(MovingHandlers):
    def do_worktree(self, folder: str = "") -> None:
        """A second press takes it back."""
        blank = self.desk.blank
        if folder or not self.desk.is_blank:
            self.do_new(folder)
        self.app.enter("composer")
        if blank.worktree and not folder:
            blank.worktree = None
        elif is_checkout(checkout_root(Path(blank.cwd))):
            blank.worktree = WORKTREE_TO_BE
        else:
            raise UsageError(
                f"A worktree needs a git repository, and {blank.cwd} is not in one. Name one with /worktree FOLDER."
            )

    def do_remove_worktree(self) -> None:
        from zsx.ui.dialogs.worktree_removal import WorktreeRemoval

        self.app.open_dialog(WorktreeRemoval(self.app))
