"""Changes as git sees them. Only its plumbing is used: `git diff` writes the index and obeys the user's taste."""

import os
from pathlib import Path

from msgspec.structs import replace

from zsx.core.values import Worktree
from zsx.sessions.changes import patches
from zsx.sessions.changes.values import LARGEST_FILE, MOST_FILES, MOST_TEXT, ChangeSet, FileChange, spelt
from zsx.sessions.git import git, git_text

_DIFF = (
    *("diff-index", "--patch", "--unified=3", "--find-renames", "-l1000", "--indent-heuristic"),
    *("--no-ext-diff", "--no-textconv", "--no-color", "--ignore-submodules=dirty"),
)
_CONFIG = {
    "core.quotePath": "true",
    "core.bigFileThreshold": str(LARGEST_FILE),
    "core.safecrlf": "false",
    "diff.suppressBlankEmpty": "false",
}
_NO_SUCH_THING = (0, 1)


def uncommitted(cwd: str) -> ChangeSet:
    root = git_text(cwd, "rev-parse", "--show-toplevel")
    head = _commit(root, "HEAD")
    files, is_cut = _since(root, head or git_text(root, "hash-object", "-t", "tree", "--stdin"))
    about = f"All that is uncommitted in {spelt(Path(root).name)}, whoever changed it."
    return ChangeSet("uncommitted", root, about, files, head, is_cut)


def on_branch(worktree: Worktree) -> ChangeSet:
    base = _last_shared(worktree)
    files, is_cut = _since(worktree.path, base)
    where = "where it began" if base.startswith(worktree.base) else "where it last met the main checkout"
    about = f"All on {worktree.branch}, committed or not, since {base[:7]}, {where}."
    return ChangeSet("branch", worktree.path, about, files, base, is_cut)


def _last_shared(worktree: Worktree) -> str:
    """The base, moved past what has been merged or rebased in from the main checkout's branch."""
    here, main = worktree.path, worktree.repository
    base = git_text(here, "rev-parse", "--verify", "--end-of-options", f"{worktree.base}^{{commit}}")
    ours = [commit for name in ("HEAD", "MERGE_HEAD") if (commit := _commit(here, name))]
    for tip in filter(None, (_commit(main, "HEAD"), _commit(main, "@{upstream}")) if ours else ()):
        shared = git_text(here, "merge-base", tip, *ours, ok=_NO_SUCH_THING)
        if shared and git_text(here, "merge-base", base, shared, ok=_NO_SUCH_THING) == base:
            base = shared
    return base


def _commit(folder: str, name: str) -> str | None:
    return git_text(folder, "rev-parse", "--quiet", "--verify", name, ok=(0, 1, 128)) or None


def _since(root: str, base: str) -> tuple[list[FileChange], bool]:
    """The files that differ from `base`, and whether some are left out."""
    patch = git(root, *_DIFF, base, "--", config=_CONFIG | _without_filters(root), limit=MOST_TEXT)
    others = git(root, "ls-files", "-z", "--others", "--exclude-standard", limit=MOST_TEXT)
    files: dict[str, FileChange] = {}

    def add(file: FileChange) -> None:
        files[file.path] = patches.joined(files[file.path], file) if file.path in files else file

    for file in patches.files_of(patch):
        add(file)
    if len(patch) == MOST_TEXT:
        last = files.popitem()[1]
        add(replace(last, cut=True, note="Its diff is cut short by the limit on all files."))
    deleted = {
        _content(file): file.path for file in files.values() if file.status == "deleted" and file.hunks
    }
    room = MOST_TEXT - len(patch)
    for name in os.fsdecode(others).split("\0")[:-1]:
        if room <= 0 or len(files) > MOST_FILES:
            break
        file = patches.untracked(Path(root), name)
        room -= len(file.diff)
        # git sees no rename in a plain `mv`.
        if file.hunks and (old := deleted.pop(_content(file), None)) and files[old].status == "deleted":
            del files[old]
            if old != name:
                add(patches.renamed(old, name))
        else:
            add(file)
    kept = sorted(list(files.values())[:MOST_FILES], key=lambda file: file.path)
    return kept, room <= 0 or len(files) > MOST_FILES


def _content(file: FileChange) -> tuple[str, ...]:
    """Of a file that was added or deleted whole."""
    return tuple(line[1:] for line in file.hunks.split("\n")[1:])


def _without_filters(root: str) -> dict[str, str]:
    """git would pass each changed file through the program that the repository names for it."""
    keys = git_text(root, "config", "-z", "--name-only", "--get-regexp", r"^filter\.", ok=_NO_SUCH_THING)
    return {
        f"{key.rpartition('.')[0]}.{setting}": value
        for key in filter(None, keys.split("\0"))
        for setting, value in (("clean", ""), ("process", ""), ("required", "false"))
    }
