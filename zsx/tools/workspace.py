"""Where a session's tools work, and the environment that they get."""

import os
from pathlib import Path

from zsx.core.text import valid_text
from zsx.core.tools import ToolError
from zsx.core.values import Worktree

MAX_PATH = 4096
_OF_A_WORKTREE = ("ZSX_WORKTREE", "ZSX_BRANCH", "ZSX_REPOSITORY")

# Nobody is there to answer a pager, an editor or a password prompt.
_UNATTENDED = {
    "PAGER": "cat",
    "GIT_PAGER": "cat",
    "MANPAGER": "cat",
    "EDITOR": "false",
    "VISUAL": "false",
    "GIT_EDITOR": "false",
    "GIT_SEQUENCE_EDITOR": "false",
    "GIT_MERGE_AUTOEDIT": "no",
    "GIT_TERMINAL_PROMPT": "0",
    "GCM_INTERACTIVE": "never",
    "SSH_ASKPASS_REQUIRE": "never",
    "DEBIAN_FRONTEND": "noninteractive",
    "PIP_NO_INPUT": "1",
    "PYTHONUNBUFFERED": "1",
    "TERM": "dumb",
    "NO_COLOR": "1",
}


def resolved(path: Path) -> Path:
    """Unlike `Path.resolve`, this leaves a symlink loop for whoever opens the path to report."""
    return Path(os.path.realpath(path))


def located(folder: Path, written: str) -> Path:
    """The absolute form of a path as someone wrote it. Symlinks and `..` are still in it."""
    return folder / os.path.expanduser(written)  # noqa: PTH111 - pathlib raises for an unknown ~user


def shown(root: Path, path: Path) -> str:
    return valid_text(str(path.relative_to(root) if path.is_relative_to(root) else path))


class Workspace:
    def __init__(
        self, cwd: Path, hidden_variables: frozenset[str], session: str, worktree: Worktree | None = None
    ) -> None:
        self.root = resolved(cwd)
        self.hidden_variables = hidden_variables
        self.session = session
        facts = (worktree.path, worktree.branch, worktree.repository) if worktree else ()
        self._of_worktree = dict(zip(_OF_A_WORKTREE, facts, strict=False))

    def environment(self) -> dict[str, str]:
        # CDPATH would send `cd` somewhere other than where the permission rules looked.
        dropped = self.hidden_variables | {"CDPATH", *_OF_A_WORKTREE}
        inherited = {name: value for name, value in os.environ.items() if name not in dropped}
        return (
            inherited | _UNATTENDED | self._of_worktree | {"PWD": str(self.root), "ZSX_SESSION": self.session}
        )

    def require_root(self) -> None:
        if not self.root.is_dir():
            raise ToolError(
                f"The project folder {self.root} no longer exists. Restore it, or start a session elsewhere."
            )


class Target:
    """A path argument, pinned to where it led when the call was judged."""

    def __init__(self, workspace: Workspace, written: str) -> None:
        if "\0" in written or len(written) > MAX_PATH:
            raise ToolError(f"A path has at most {MAX_PATH:,} characters, and no NUL. Check `path`.")
        self.written = located(workspace.root, written)
        self.path = resolved(self.written)
        self.name = shown(workspace.root, self.path)
        direct = self.path == Path(os.path.normpath(self.written))
        self.subject = self.name if direct else f"{written} -> {self.name}"

    def require_unmoved(self) -> None:
        if resolved(self.written) != self.path:
            raise ToolError(f"The path no longer leads to {self.name}, so nothing was done. Try again.")
