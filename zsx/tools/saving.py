"""Replacing a file whole or not at all, one writer at a time."""

import asyncio
import fcntl
import os
import stat
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from errno import EACCES
from pathlib import Path

from zsx.core.tools import ToolError

_LOCK_SECONDS = 10
_LOCK_POLL_SECONDS = 0.005


@asynccontextmanager
async def locked(folder: Path) -> AsyncIterator[None]:
    """The folder is what is locked: a replaced file is a new inode, and a lock file would litter the project."""
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        loop = asyncio.get_running_loop()
        deadline = loop.time() + _LOCK_SECONDS
        while _held_elsewhere(descriptor):
            if loop.time() > deadline:
                raise ToolError(f"Another program keeps {folder} locked. Try again when it is done.")
            await asyncio.sleep(_LOCK_POLL_SECONDS)
        yield
    finally:
        os.close(descriptor)


def _held_elsewhere(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        # Any other error is a file system without such locks, where editing should still work.
        return isinstance(error, BlockingIOError)
    return False


def save(path: Path, content: bytes) -> None:
    """An existing file keeps its mode and, where that is permitted, its owner."""
    existing = path.stat() if path.exists() else None
    if existing and not os.access(path, os.W_OK):
        raise PermissionError(EACCES, "The file is read-only")
    draft = path.with_name(f".zsx-{os.urandom(6).hex()}.tmp")
    descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600 if existing else 0o666)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            if existing:
                with suppress(OSError):
                    os.fchown(descriptor, existing.st_uid, existing.st_gid)
                os.fchmod(descriptor, stat.S_IMODE(existing.st_mode))
            os.fsync(descriptor)
        draft.replace(path)
    except BaseException:
        draft.unlink(missing_ok=True)
        raise
