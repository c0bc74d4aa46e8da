"""`rename`, `archive` and `rm`."""

from zsx.cli.describing import report
from zsx.cli.opening import opened
from zsx.cli.output import confirm, note
from zsx.core.text import one_line
from zsx.sessions.branches.family import forks_sharing, what_forks_keep


def rename_session(prefix: str, title: str, as_json: bool) -> None:
    with opened() as sessions:
        session = sessions.find(prefix)
        sessions.rename(session, title)
        report("Renamed", sessions.runtime(session), as_json)


def archive_session(prefix: str, reason: str, as_json: bool) -> None:
    with opened() as sessions:
        session = sessions.find(prefix)
        sessions.archive(session, reason)
        report("Archived", state := sessions.runtime(session), as_json)
        if state.worktree:
            note(f"Its worktree stays, at {state.worktree.path}. `zsx worktree rm {session[:8]}` removes it.")


def remove_session(prefix: str, yes: bool, as_json: bool) -> None:
    with opened() as sessions:
        state = sessions.runtime(sessions.find(prefix))
        if state.is_watched:
            sessions.remove(state.id)
            report("Hid", state, as_json)
            note(
                f"Its files are {state.agent}'s, and stay. `zsx ls --all` lists it, and a new prompt shows it again."
            )
            return
        sharing = len(forks_sharing(sessions, state.id))
        if not yes:
            if sharing:
                note(what_forks_keep(sharing))
            if (pane := state.open_pane) and not pane.is_adopted:
                note("Its pane is closed too.")
            if state.worktree:
                note("Its worktree goes too, unless there is uncommitted or unmerged work in it.")
            confirm(
                f'Delete "{one_line(state.title)}" for good?',
                "Deleting cannot be undone, and there is no terminal to ask on. Add --yes.",
            )
        sessions.remove(state.id)
        report("Deleted", state, as_json)
        if state.twins:
            note(
                f"{state.agent}'s own transcript stays, hidden. `zsx ls --all` lists it, and its cost still counts."
            )
        if sharing and yes:
            note(what_forks_keep(sharing))
        if state.worktree:
            from zsx.sessions.worktrees.removing import remove_if_spare

            note(str(remove_if_spare(sessions, state.id, state.worktree)))
