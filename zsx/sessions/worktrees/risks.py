"""What removing a worktree would take with it."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from zsx.core.errors import Refusal
from zsx.sessions.git import git, git_text
from zsx.sessions.worktrees.records import Made

_OPERATIONS = {
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "sequencer": "cherry-pick",
    "BISECT_LOG": "bisect",
}
_SUBMODULE = "160000"
_MOVE = re.compile(r"^checkout: moving from (\S+) to (\S+)$", re.MULTILINE)
_COMMIT = re.compile("[0-9a-f]{40,64}")


class File(NamedTuple):
    path: str
    state: str  # modified, staged, deleted, conflicted or untracked
    stamp: int  # changes when the file does


class Commits(NamedTuple):
    """Some that nothing else holds."""

    place: str  # a branch or a submodule; "" for a detached HEAD
    tip: str
    number: int


@dataclass
class Risks:
    exists: bool = True  # the folder
    is_known: bool = True  # git lists it
    files: list[File] = field(default_factory=list)
    commits: list[Commits] = field(default_factory=list)  # these get, or keep, a branch
    submodules: list[Commits] = field(default_factory=list)  # these are lost
    operation: str | None = None
    ignored: list[str] = field(default_factory=list)

    @property
    def work(self) -> set[object]:
        return {*self.files, *self.commits, *self.submodules, *filter(None, [self.operation])}


def find_risks(made: Made) -> Risks:
    """It refuses where it cannot tell, or where no yes would make removing right."""
    path, repository = Path(made.worktree.path), Path(made.worktree.repository)
    risks = Risks(exists=os.path.lexists(path))
    is_there = os.path.exists(repository / ".git")  # noqa: PTH110 - pathlib raises where it may not look
    listed = dict(_linked_worktrees(repository)) if is_there else {}
    own = listed.get(path)
    risks.is_known = own is not None
    if risks.exists and (own is None or _git_folder(path) != own):
        raise Refusal(
            f"{path} is no longer a worktree of {repository}, so zsx cannot tell what work is in it."
            " Look, delete it yourself, and try again."
        )
    for other in listed:
        if other != path and other.is_relative_to(path) and other.exists():
            raise Refusal(f"Another worktree is inside it, at {other}. Remove that with git first.")
    if own and (own / "locked").exists():
        raise Refusal(f"It is locked. To allow removing it, run `git worktree unlock` on {path}.")
    repositories = dict(_submodule_repositories(own / "modules")) if own else {}
    if risks.exists:
        _add_files(risks, path, "", repositories)
    if is_there:
        risks.commits = list(_unmerged(made, own))
    if own:
        risks.operation = next((name for mark, name in _OPERATIONS.items() if (own / mark).exists()), None)
    for folder, name in repositories.items():
        # Fetched tags are the remote's, though nothing says so.
        listing = ("rev-list", "--exclude=refs/tags/*", "--all", "--not", "--remotes")
        if unpushed := git_text(folder, "--git-dir=.", "--work-tree=.", *listing).split():
            risks.submodules.append(Commits(name, unpushed[0], len(unpushed)))
    return risks


def _linked_worktrees(repository: Path) -> Iterator[tuple[Path, Path]]:
    """Each one's folder, and where git keeps its HEAD and index."""
    common = repository / git_text(repository, "rev-parse", "--git-common-dir")
    for link in common.resolve().glob("worktrees/*/gitdir"):
        with suppress(OSError):
            target = link.parent / os.fsdecode(link.read_bytes()).removesuffix("\n")
            yield Path(os.path.normpath(target)).parent, link.parent


def _git_folder(checkout: Path) -> Path | None:
    if checkout.is_symlink() or not os.path.exists(checkout / ".git"):  # noqa: PTH110
        return None
    return Path(git_text(checkout, "rev-parse", "--absolute-git-dir")).resolve()


def _submodule_repositories(modules: Path) -> Iterator[tuple[Path, str]]:
    """They are the worktree's own, and may hold commits though they are no longer checked out."""
    for folder, inner, files in os.walk(modules):
        if "HEAD" in files and "objects" in inner:
            inner[:] = ["modules"] * ("modules" in inner)
            yield Path(folder), str(Path(folder).relative_to(modules))


def _add_files(risks: Risks, checkout: Path, prefix: str, repositories: dict[Path, str]) -> None:
    def add(name: str, state: str) -> None:
        risks.files.append(File(prefix + name, state, _stamp(checkout / name)))

    # Every option is spelt out, as a config can hide any of these.
    options = ("--untracked-files=all", "--ignored=matching", "--ignore-submodules=dirty", "--no-renames")
    for entry in _entries(checkout, "status", "--porcelain", *options):
        code, name = entry[:2], entry[3:]
        if code != "!!":
            add(name, _state(code))
            continue
        nested = [f"{folder.relative_to(checkout)}/" for folder in _checkouts_in(checkout / name)]
        risks.ignored += [] if name in nested else [prefix + name]
        for each in nested:
            add(each, _state(code))
    for entry in _entries(checkout, "ls-files", "-v", "--stage"):
        facts, _, name = entry.partition("\t")
        tag, mode, blob, _ = facts.split()
        if mode == _SUBMODULE:
            if folder := _git_folder(checkout / name):
                repositories[folder] = prefix + name
                _add_files(risks, checkout / name, f"{prefix}{name}/", repositories)
            elif any((checkout / name).glob("*")):  # git does not look in one that is not checked out
                add(f"{name}/", "untracked")
        elif (tag.islower() or tag == "S") and _differs(checkout, name, blob):  # git was told not to look
            add(name, "modified")


def _checkouts_in(ignored: Path) -> Iterator[Path]:
    """git does not look into an ignored folder, but a repository in one may hold work."""
    for folder, inner, files in () if ignored.is_symlink() else os.walk(ignored):
        if ".git" in inner or ".git" in files:
            inner.clear()
            yield Path(folder)


def _differs(checkout: Path, name: str, blob: str) -> bool:
    return (checkout / name).is_file() and git_text(checkout, "hash-object", "--", name) != blob


def _entries(checkout: Path, *arguments: str) -> list[str]:
    return os.fsdecode(git(checkout, *arguments, "-z", seconds=300)).split("\0")[:-1]


def _state(code: str) -> str:
    if code in ("??", "!!"):
        return "untracked"
    if "U" in code or code in ("AA", "DD"):
        return "conflicted"
    return "staged" if code[1] == " " else "deleted" if code[1] == "D" else "modified"


def _stamp(path: Path) -> int:
    stamps = []
    inside = () if path.is_symlink() else os.walk(path)
    for each in (path, *(Path(folder, name) for folder, _, names in inside for name in names)):
        with suppress(OSError):
            facts = each.lstat()
            stamps.append((facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns))
    return hash(tuple(stamps))


def _unmerged(made: Made, own: Path | None) -> Iterator[Commits]:
    """On its branch, on those that were made there, and on each HEAD that was detached there."""
    repository, visited = made.worktree.repository, set()
    if own:
        head = f"worktrees/{own.name}/HEAD"
        if tip := git_text(repository, "rev-parse", "--verify", "--quiet", head, ok=(0, 1)):
            visited.add(git_text(repository, "symbolic-ref", "--quiet", head, ok=(0, 1)) or tip)
            moves = git_text(repository, "log", "--walk-reflogs", "--format=%gs", head, "--")
            visited.update(name for move in _MOVE.findall(moves) for name in move)
    listing = git_text(repository, "for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads")
    tips = dict(line.rsplit(" ", 1) for line in listing.split("\n") if line)
    names = {name.removeprefix("refs/heads/") for name in visited}.difference(made.older_branches)
    branches = sorted((names | {made.worktree.branch}) & tips.keys())
    for branch in branches:
        if number := count_unheld(repository, tips[branch], branches):
            yield Commits(branch, tips[branch], number)
    for tip in sorted(filter(_COMMIT.fullmatch, visited)):
        if number := count_unheld(repository, tip, []):
            yield Commits("", tip, number)


def count_unheld(repository: str, tip: str, but_for: list[str]) -> int:
    """How many of the commits up to `tip` are in no tag, remote or branch, these branches aside."""
    holders = (*(f"--exclude={branch}" for branch in but_for), "--branches", "--tags", "--remotes")
    return int(git_text(repository, "rev-list", "--count", "--ignore-missing", tip, "--not", *holders, "--"))
