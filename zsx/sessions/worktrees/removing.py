"""Removing a worktree, and no more with it than the user has seen."""

import os
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

from zsx.core import events as ev
from zsx.core.errors import Refusal, UsageError, ZsxError
from zsx.core.projects import in_repository
from zsx.core.text import one_line
from zsx.core.values import Worktree
from zsx.sessions.git import GitError, git, git_text
from zsx.sessions.host import Sessions
from zsx.sessions.workers.recovery import recover
from zsx.sessions.worktrees.making import free_branch
from zsx.sessions.worktrees.records import Made, alone, forget, made_for
from zsx.sessions.worktrees.risks import Risks, count_unheld, find_risks
from zsx.sessions.worktrees.wording import in_brief, some_of
from zsx.store.journal import Journal

_DELETING_S = 1800


class Plan(NamedTuple):
    """What the user is shown, and all that their yes covers."""

    made: Made
    risks: Risks
    is_at_work: bool  # its session

    @property
    def needs_yes(self) -> bool:
        return bool(self.risks.work) or self.is_at_work


class Removal(NamedTuple):
    made: Made
    risks: Risks
    kept_branches: list[str]

    def __str__(self) -> str:
        branch = self.made.worktree.branch
        words = f"Removed the worktree {'of' if branch in self.kept_branches else 'and the branch'} {branch}."
        if self.kept_branches:
            words += f" Commits stay on {some_of(self.kept_branches)}."
        if not self.risks.exists:
            words += " Its folder was gone already."
        return words + (f" Ignored files went too: {some_of(self.risks.ignored)}" * bool(self.risks.ignored))


def plan_removal(sessions: Sessions, session: str) -> Plan:
    if (made := made_for(sessions.folders, session)) is None:
        raise UsageError("That session has no worktree that zsx made. `zsx worktree ls` lists them.")
    if os.environ.get("ZSX_SESSION") == session:
        raise UsageError("A session cannot remove its own worktree. Ask the user to.")
    _refuse_if_shared(sessions, made)
    state = sessions.runtime(session) if sessions.is_own(session) else None
    return Plan(
        made, find_risks(made), bool(state and (state.needs_worker or state.orphans or state.open_pane))
    )


def remove_worktree(sessions: Sessions, plan: Plan) -> Removal:
    """It stops the session's work, and refuses if there is more to lose by then than `plan` says."""
    made, journal = plan.made, None
    with ExitStack() as held:
        if sessions.is_own(made.session):
            held.enter_context(sessions.workers.stopped(made.session))
            recover(journal := Journal(sessions.log, made.session, sessions.queue.put))
        held.enter_context(alone(sessions.folders))
        if made_for(sessions.folders, made.session) is None:
            raise Refusal("The worktree has been removed meanwhile.")
        _refuse_if_shared(sessions, made)
        risks = find_risks(made)
        if not risks.work <= plan.risks.work:
            raise Refusal(
                f"The worktree changed after it was checked, so it stays. It now has {in_brief(risks)}."
                " Remove it again to see them."
            )
        removal = Removal(made, risks, _delete(made, risks))
        if journal:
            journal.record(*_moving_out(journal, removal), durable=True)
        for state in sessions.own_runtimes():  # an archived fork, say, which a prompt takes up again
            if in_repository(state.cwd, made.worktree) != state.cwd:
                journal = Journal(sessions.log, state.id, sessions.queue.put)
                journal.record(*_moving_out(journal, removal), durable=True)
        forget(sessions.folders, made)
    return removal


def remove_if_spare(sessions: Sessions, session: str, worktree: Worktree) -> Removal | str:
    """For a session that was deleted. Text says why its worktree stays, and where."""
    try:
        plan = plan_removal(sessions, session)
        if not plan.needs_yes:
            return remove_worktree(sessions, plan)
        why = f"It has {in_brief(plan.risks)}."
    except ZsxError as error:
        why = str(error)
    return f"Its worktree stays, at {worktree.path}. {why} `zsx worktree rm {session[:8]}` removes it."


def remove_session(sessions: Sessions, session: str, worktree: Worktree | None) -> str | None:
    """With its worktree, or else it gives why that stays."""
    sessions.remove(session)
    outcome = worktree and remove_if_spare(sessions, session, worktree)
    return outcome if isinstance(outcome, str) else None


def _refuse_if_shared(sessions: Sessions, made: Made) -> None:
    for state in sessions.runtimes(hidden_too=True):
        is_live = (state.agent_open or state.in_turn) if state.is_watched else state.status != "ended"
        is_other = state.id != made.session and state.cwd.startswith("/")
        if is_live and is_other and Path(os.path.realpath(state.cwd)).is_relative_to(made.worktree.path):
            fix = f"Close {state.agent} there" if state.is_watched else "Archive it"
            raise Refusal(
                f'Session {state.id[:8]} ("{one_line(state.title, 40)}") works in it too. {fix} first.'
            )


def _delete(made: Made, risks: Risks) -> list[str]:
    """Gives the branches that stay."""
    repository, branch = made.worktree.repository, made.worktree.branch
    kept = [each.place for each in risks.commits if each.place]
    for each in risks.commits:
        if not each.place:
            taken = git_text(repository, "for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads")
            kept.append(free_branch(f"{branch}-detached", taken.splitlines()))
            git(repository, "branch", "--no-track", kept[-1], each.tip)
    if risks.is_known:
        git(repository, "worktree", "remove", "--force", made.worktree.path, seconds=_DELETING_S)
    with suppress(OSError):  # only if nothing else was put there
        Path(made.worktree.path).parent.rmdir()
    if branch not in kept and not _drop_branch(repository, branch):
        kept.insert(0, branch)
    return kept


def _drop_branch(repository: str, branch: str) -> bool:
    """Whether it is gone. git refuses one that is checked out elsewhere."""
    ref = f"refs/heads/{branch}"
    with suppress(GitError):
        if git_text(repository, "rev-parse", "--verify", "--quiet", ref, ok=(0, 1)):
            if count_unheld(repository, ref, [branch]):
                return False
            git(repository, "branch", "-D", branch)
        return True
    return False


def _moving_out(journal: Journal, removal: Removal) -> list[ev.StoredEvent]:
    """What was let run freely in a worktree was not meant for the user's own checkout."""
    state, worktree = journal.state, removal.made.worktree
    cwd = in_repository(state.cwd, worktree)
    cwd = cwd if os.path.isdir(cwd) else worktree.repository  # noqa: PTH112 - pathlib raises where it may not look
    narrowing = [ev.ModeChanged("ask")] if state.mode in ("edit", "auto") else []
    message = (
        f"From here on this session works in the main checkout, {cwd}{', in ask mode' * bool(narrowing)}."
    )
    note = ev.SystemNote("worktree_removed", f"{removal}\n{message}", for_model=True)
    return [ev.WorktreeRemoved(cwd), *narrowing, note]
