"""Whoever runs a session holds its lock. It dies with the process, so a free lock means no worker."""

import fcntl
from pathlib import Path
from typing import TYPE_CHECKING

from zsx.config.folders import Folders
from zsx.core.errors import ZsxError

if TYPE_CHECKING:
    from filelock import BaseFileLock

# Long enough to outlast another process that only looks whether the lock is free.
_PATIENCE_S = 0.3


class SessionBusyError(ZsxError):
    def __init__(self, session: str) -> None:
        super().__init__(
            f"Session {session[:8]} is running in another zsx. Use it there, or wait until it is idle."
        )


def is_locked(folders: Folders, session: str) -> bool:
    """Asks without filelock, which takes as long to import as `zsx status` has for all its work."""
    try:
        with _lock_file(folders, session).open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def _lock_file(folders: Folders, session: str) -> Path:
    return folders.locks / f"{session}.lock"


def lock_session(folders: Folders, session: str, wait_s: float = _PATIENCE_S) -> "BaseFileLock":
    from filelock import FileLock, Timeout

    try:
        folders.locks.mkdir(parents=True, exist_ok=True, mode=0o700)
        lock = FileLock(_lock_file(folders, session), thread_local=False)
        lock.acquire(timeout=wait_s, poll_interval=0.01)
    except Timeout:
        raise SessionBusyError(session) from None
    except OSError as error:
        raise ZsxError(
            f"Cannot lock the session in {folders.locks}: {error.strerror}. Check that folder."
        ) from error
    return lock
