"""Which repository a folder belongs to."""

from pathlib import Path

from zsx.config.files import SETTINGS_MB, read_whole


def checkout_root(cwd: Path) -> Path:
    """The top of the git checkout that holds `cwd`, or `cwd` itself outside one."""
    return next(filter(is_checkout, (cwd, *cwd.parents)), cwd)


def is_checkout(folder: Path) -> bool:
    """A `.git` file leads to the repository. A `.git` folder with no HEAD is none, to git as well."""
    return (folder / ".git" / "HEAD").exists() or (folder / ".git").is_file()


def repository_id(cwd: Path) -> str:
    """The same for every worktree of one repository."""
    root = checkout_root(cwd)
    try:
        git_dir = root / read_whole(root / ".git", SETTINGS_MB).decode().removeprefix("gitdir:").strip()
        common = (git_dir / (git_dir / "commondir").read_text().strip()).resolve()
    except (OSError, ValueError):  # only a linked worktree has these two files
        return str(root)
    return str(common.parent if common.name == ".git" else common)
