"""Which repository a folder belongs to."""

from pathlib import Path


def checkout_root(cwd: Path) -> Path:
    """The top of the git checkout that holds `cwd`, or `cwd` itself outside one."""
    return next((folder for folder in (cwd, *cwd.parents) if (folder / ".git").exists()), cwd)


def repository_id(cwd: Path) -> str:
    """The same for every worktree of one repository."""
    root = checkout_root(cwd)
    try:
        git_dir = root / (root / ".git").read_text().removeprefix("gitdir:").strip()
        common = (git_dir / (git_dir / "commondir").read_text().strip()).resolve()
    except (OSError, ValueError):  # only a linked worktree has these two files
        return str(root)
    return str(common.parent if common.name == ".git" else common)
