"""The ways to look at a session's changes."""

from zsx.core.errors import UsageError
from zsx.core.runtime import SessionRuntime
from zsx.sessions.changes.checkout import on_branch, uncommitted
from zsx.sessions.changes.edits import own_edits
from zsx.sessions.changes.values import ChangeSet, Scope
from zsx.sessions.host import Sessions


def scopes_of(state: SessionRuntime) -> tuple[Scope, ...]:
    """The first is the usual one: the widest that holds nobody else's work."""
    return ("branch", "edits", "uncommitted") if state.worktree else ("edits", "uncommitted")


def read_changes(sessions: Sessions, state: SessionRuntime, scope: Scope) -> ChangeSet:
    """It blocks, so call it off the UI's thread."""
    if scope == "edits":
        return own_edits(sessions, state)
    if not state.cwd:
        raise UsageError("The session does not say which folder it worked in. Look at its own edits.")
    if scope == "uncommitted":
        return uncommitted(state.cwd)
    if state.worktree is None:
        raise UsageError("The session has no worktree, so no branch of its own. Choose edits or uncommitted.")
    return on_branch(state.worktree)
