"""The project's files, for searching, `@` completion and prompts."""

import os
import subprocess
from collections import deque
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from zsx.core.text import valid_text
from zsx.core.tools import ToolError
from zsx.tools.text_files import open_text, readable, with_lf

_GIT_SECONDS = 10
# A repository's own config could name a program as its file-system monitor.
_GIT_LIST = ("git", "-c", "core.fsmonitor=false", "ls-files", "-z", "-co", "--exclude-standard")
_SKIPPED = frozenset(
    {".git", ".hg", ".svn", "node_modules", ".venv", "__pycache__", ".tox", ".nox"}
    | {".mypy_cache", ".pytest_cache", ".ruff_cache", ".hypothesis"}
)


def list_files(root: Path, limit: int) -> list[str]:
    """Sorted paths relative to `root`. It blocks, so call it off the UI's thread."""
    return sorted(valid_text(name) for name in islice(file_names(root), limit))


def file_names(folder: Path) -> Iterator[str]:
    """Relative names as the system has them. Links to folders are not followed."""
    listed = _listed_by_git(folder)
    if not listed:  # no repository, or a folder that it ignores
        yield from _walked(folder)
    for name in listed:
        path = folder / name
        if os.path.isfile(path):  # noqa: PTH113 - pathlib raises where it may not look
            yield name
        elif os.path.lexists(path / ".git") and not path.is_symlink() and path != folder:
            yield from (f"{name.rstrip('/')}/{inner}" for inner in file_names(path))


def _listed_by_git(folder: Path) -> list[str]:
    try:
        listing = subprocess.run(
            _GIT_LIST, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, timeout=_GIT_SECONDS
        ).stdout
    except (OSError, subprocess.TimeoutExpired):
        return []
    return sorted(set(os.fsdecode(listing).split("\0")) - {"", "./"})


def _walked(root: Path) -> Iterator[str]:
    """Breadth first, so that a limit cuts the deepest files."""
    prefixes = deque([""])
    while prefixes:
        prefix = prefixes.popleft()
        try:
            entries = sorted(os.scandir(root / prefix), key=lambda entry: entry.name)
        except OSError:
            continue
        if prefix and any(entry.name == "pyvenv.cfg" for entry in entries):
            continue
        for entry in entries:
            if entry.name in _SKIPPED:
                continue
            if entry.is_dir(follow_symlinks=False):
                prefixes.append(f"{prefix}{entry.name}/")
            elif os.path.isfile(entry):  # noqa: PTH113
                yield prefix + entry.name


def read_for_prompt(path: Path, limit: int) -> str:
    """The first `limit` characters of a text file, with LF endings and a mark if there is more."""
    name = valid_text(str(path))
    try:
        with open_text(path, name) as file:
            text = with_lf(file.read(2 * limit + 2))
    except OSError as error:
        raise ToolError(f"{name} cannot be read: {error.strerror}.") from error
    cut = f"\n[… cut after {limit:,} characters …]" if len(text) > limit else ""
    return readable(text[:limit]) + cut
