"""Which worktrees zsx has made. A record outlives its session, and nothing without one is ever removed."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from zsx.config.folders import Folders
from zsx.core.errors import ZsxError, fix_for
from zsx.core.values import Worktree


class Made(msgspec.Struct, frozen=True):
    session: str
    title: str
    worktree: Worktree
    at: int
    older_branches: tuple[str, ...] = ()  # any other that is checked out there was made there


def all_made(folders: Folders) -> list[Made]:
    """Newest first."""
    found = filter(None, map(_read, folders.worktrees.glob("*.json")))
    return sorted(found, key=lambda made: made.at, reverse=True)


def unreadable(folders: Folders) -> list[Path]:
    return [path for path in folders.worktrees.glob("*.json") if not _read(path) and path.exists()]


def _read(path: Path) -> Made | None:
    with suppress(OSError, msgspec.MsgspecError, UnicodeDecodeError):
        return msgspec.json.decode(path.read_bytes(), type=Made)
    return None


def made_for(folders: Folders, session: str) -> Made | None:
    return next((made for made in all_made(folders) if made.session == session), None)


def keep(folders: Folders, made: Made) -> None:
    from zsx.config.replacing import replace_file

    replace_file(_file(folders, made), msgspec.json.encode(made))


def forget(folders: Folders, made: Made) -> None:
    _file(folders, made).unlink(missing_ok=True)


@contextmanager
def alone(folders: Folders) -> Iterator[None]:
    """One making or removal at a time: git's own list of worktrees has no lock."""
    try:
        folders.worktrees.mkdir(parents=True, exist_ok=True, mode=0o700)
        with os.fdopen(os.open(folders.worktrees / "lock", os.O_RDWR | os.O_CREAT, 0o600)) as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield
    except OSError as error:
        place = error.filename or folders.worktrees
        raise ZsxError(f"Cannot write to {place}: {error.strerror}. {fix_for(error)}") from error


def _file(folders: Folders, made: Made) -> Path:
    return folders.worktrees / f"{made.session}.json"
