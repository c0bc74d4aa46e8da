"""Starting a session in a worktree of its own."""

import os
import re
import shutil
import unicodedata
from collections.abc import Collection
from contextlib import ExitStack, suppress
from itertools import chain, count
from pathlib import Path

from zsx.config.folders import Folders
from zsx.config.settings import Worktrees
from zsx.core import events as ev
from zsx.core.driven import NATIVE, kind_for
from zsx.core.errors import UsageError
from zsx.core.figures import plural
from zsx.core.keys import without_keys
from zsx.core.text import one_line, valid_text
from zsx.core.values import Mode, Worktree
from zsx.sessions.git import GitError, NoRepositoryError, git, git_text
from zsx.sessions.host import Sessions
from zsx.sessions.inputs import project_folder
from zsx.sessions.worktrees.records import Made, all_made, alone, forget, keep
from zsx.store.journal import new_id
from zsx.store.log import now_ms

_CHECKOUT_S = 1800  # large files may have to be fetched
_NAME_LENGTH = 32
_LONGEST_WORD = 20  # a longer one is a hash or a key, which a pushed branch would publish
_FILLER = frozenset(("a", "an", "the", "please", "can", "could", "you", "to", "of", "in", "for", "and", "is"))


def create_in_worktree(
    sessions: Sessions, cwd: Path, model: str, mode: Mode, task: str, title: str = "", agent: str = NATIVE
) -> str:
    """Gives the session's id. The branch is named after `task`. A failure leaves nothing behind."""
    sessions.check_model(model, cwd := project_folder(cwd), agent)
    folders, settings = sessions.folders, sessions.settings(cwd).worktrees
    top, base = find_checkout(cwd)
    session, name = new_id(), short_name(task)
    _check_prefix(top, settings.branch_prefix, name)
    # That of another session may be removed before this one.
    sources = {made.worktree.path: made.worktree.repository for made in all_made(folders)}
    repository = Path(sources.get(str(top), top))
    # It is named as the repository is, which some builds count on.
    path = _home(folders, settings, repository) / f"{name}-{session[:6]}" / (repository.name or "root")
    left_behind = _left_behind(top)
    with alone(folders), ExitStack() as undo:
        older = git_text(top, "for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads").splitlines()
        remote = git_text(top, "for-each-ref", "--format=%(refname:lstrip=3)", "refs/remotes").splitlines()
        branch = free_branch(settings.branch_prefix + name, [*older, *remote])
        worktree = Worktree(str(path), branch, base, str(repository))
        made = Made(session, one_line(title or task, 60), worktree, now_ms(), tuple(map(valid_text, older)))
        _make_private_folder(path.parent)
        undo.callback(shutil.rmtree, path.parent, ignore_errors=True)
        keep(folders, made)  # first, so that even a kill leaves nothing that cannot be found
        undo.callback(forget, folders, made)
        _make_branch(top, branch, base)
        undo.callback(_try_git, top, "branch", "-D", branch)
        undo.callback(_try_git, top, "worktree", "remove", "--force", "--force", str(path))
        git(top, "worktree", "add", "--quiet", str(path), branch, seconds=_CHECKOUT_S, as_user=True)
        folder = path / cwd.relative_to(top)
        if folder.resolve() != folder:
            raise UsageError(f"{cwd} is a link in the last commit. Commit it, or start from {top}.")
        folder.mkdir(parents=True, exist_ok=True)  # it may hold nothing that is committed
        opening = ev.SessionStarted(
            str(folder), model, mode, title, kind_for(agent), agent, worktree=worktree
        )
        records = sessions.log.append(session, [opening, *left_behind], durable=True)
        undo.pop_all()
    for record in records:
        sessions.queue.put(record)
    return session


def short_name(task: str) -> str:
    """The first words that say something."""
    task = without_keys(task)
    plain = re.sub("['’\u0300-\u036f]", "", unicodedata.normalize("NFKD", task[:400].lower()))
    words = [word for word in re.findall("[a-z0-9]+", plain) if len(word) <= _LONGEST_WORD]
    name = "-".join([word for word in words if word not in _FILLER][:5]) or "session"
    return name if len(name) <= _NAME_LENGTH else name[: _NAME_LENGTH + 1].rpartition("-")[0]


def free_branch(wanted: str, branches: Collection[str]) -> str:
    """Case does not tell two apart on every file system, and `a` cannot stand beside `a/b`."""
    taken = [f"{branch.lower()}/" for branch in branches]
    names = chain([wanted], (f"{wanted}-{number}" for number in count(2)))
    return next(name for name in names if not any(each.startswith(f"{name.lower()}/") for each in taken))


def find_checkout(cwd: Path) -> tuple[Path, str]:
    """Its top folder and its commit."""
    try:
        top = Path(git_text(cwd, "rev-parse", "--show-toplevel")).resolve()
    except NoRepositoryError:
        raise UsageError(
            f"A worktree needs a git repository, and {cwd} is not in one."
            " Run `git init` and commit, or start the session without a worktree."
        ) from None
    if not cwd.is_relative_to(top):
        raise UsageError(f"git puts this repository's files in {top}. Start the session there.")
    if not (base := git_text(top, "rev-parse", "--verify", "--quiet", "HEAD^{commit}", ok=(0, 1))):
        raise UsageError(f"A worktree starts from a commit, and {top} has none yet. Make one first.")
    return top, base


def _check_prefix(top: Path, prefix: str, name: str) -> None:
    is_plain = prefix.isprintable() and len(prefix) <= 100 and not prefix.startswith("-")
    ref = f"refs/heads/{prefix}{name}"
    if not is_plain or git_text(top, "check-ref-format", "--normalize", ref, ok=(0, 1)) != ref:
        raise UsageError(
            f'worktrees.branch_prefix: no branch can start with "{one_line(prefix, 40)}". Write it like "zsx/".'
        )


def _home(folders: Folders, settings: Worktrees, repository: Path) -> Path:
    written = os.path.expanduser(settings.folder or folders.worktrees)  # noqa: PTH111 - pathlib raises for ~user
    if not (written.startswith("/") and written.isprintable()):
        raise UsageError(
            f'worktrees.folder: "{one_line(written, 80)}" must be a path that starts with / or ~.'
        )
    home = Path(os.path.realpath(written))
    if home.is_relative_to(repository):
        raise UsageError(
            f"Worktrees would go in {home}, inside the repository. Set worktrees.folder to another."
        )
    return home


def _make_private_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, mode=0o700)
    except OSError as error:
        raise UsageError(
            f"Cannot make a worktree in {folder.parent}: {error.strerror}. Set worktrees.folder to another."
        ) from error


def _make_branch(top: Path, branch: str, base: str) -> None:
    parts = branch.split("/")
    for above in ("/".join(parts[:end]) for end in range(1, len(parts))):
        if git_text(top, "rev-parse", "--verify", "--quiet", f"refs/heads/{above}", ok=(0, 1)):
            raise UsageError(
                f"git cannot have {branch} beside the branch {above}. Set worktrees.branch_prefix."
            )
    git(top, "branch", "--no-track", branch, base, as_user=True)


def _left_behind(top: Path) -> list[ev.SystemNote]:
    changes = git(top, "status", "--porcelain", "--untracked-files=normal", as_user=True).splitlines()
    message = f"{top} has {plural(len(changes), 'uncommitted change')}, which this worktree does not have."
    listed = b"\n".join(changes[:20]).decode(errors="replace")
    return [ev.SystemNote("warning", message, listed, for_model=True)] if changes else []


def _try_git(top: Path, *arguments: str) -> None:
    with suppress(GitError):  # the first failure is the one to report
        git(top, *arguments)
