"""Whoever runs a session holds its lock. It dies with the process, so a free lock means no worker."""

import fcntl
import os
from contextlib import suppress
from pathlib import Path

from zsx.config.folders import Folders
from zsx.core.errors import ZsxError, fix_for


class SessionLock:
    """A bare descriptor, as a detached worker inherits it from whoever starts it."""

    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor

    def sign(self) -> None:
        with suppress(OSError):
            os.pwrite(self.descriptor, b"%-10d" % os.getpid(), 0)

    def release(self) -> None:
        # Closing is not enough: a child between fork and exec holds a copy.
        fcntl.flock(self.descriptor, fcntl.LOCK_UN)
        self.leave_to_heir()

    def leave_to_heir(self) -> None:
        os.close(self.descriptor)


def lock_file(folders: Folders, session: str) -> Path:
    return folders.locks / f"{session}.lock"


def try_lock(folders: Folders, session: str) -> SessionLock | None:
    try:
        folders.locks.mkdir(parents=True, exist_ok=True, mode=0o700)
        lock = SessionLock(os.open(lock_file(folders, session), os.O_RDWR | os.O_CREAT, 0o600))
        try:
            fcntl.flock(lock.descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            os.close(lock.descriptor)
            raise
    except BlockingIOError:
        return None
    except OSError as error:
        raise ZsxError(
            f"Cannot lock the session in {folders.locks}: {error.strerror}. {fix_for(error)}"
        ) from error
    lock.sign()
    return lock


def is_held(path: Path) -> bool:
    """It asks for a shared lock, so that two who ask at once do not take each other for the holder."""
    try:
        with path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def is_locked(folders: Folders, session: str) -> bool:
    return is_held(lock_file(folders, session))


def holder(folders: Folders, session: str) -> int | None:
    """The process that holds the lock, if one does and has said so."""
    with suppress(OSError, ValueError):
        if is_locked(folders, session):
            return int(lock_file(folders, session).read_bytes())
    return None
