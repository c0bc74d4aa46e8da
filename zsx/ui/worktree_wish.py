"""That the next new session is to get a worktree."""

from zsx.core.values import Worktree
from zsx.ui.desk import Launch

# The blank session's worktree. The real one is named after the first prompt.
TO_BE_MADE = Worktree("", "", "", "")


class LaunchWithWorktree(Launch):
    """`zsx --worktree`."""
