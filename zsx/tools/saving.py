"""Replacing a file whole or not at all, one writer at a time."""

import asyncio
import fcntl
import os
import stat
import time
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from errno import EACCES
from hashlib import sha256
from pathlib import Path

from zsx.core.rewrites import FileChanged, Writer
from zsx.core.tools import ToolError

_LOCK_SECONDS = 10
_LOCK_POLL_SECONDS = 0.005
_DRAFTS = f".zsx-{'[0-9a-f]' * 12}.tmp"


@asynccontextmanager
async def locked(folder: Path) -> AsyncIterator[None]:
    """The folder is what is locked: a replaced file is a new inode, and a lock file would litter the project."""
    with _locking(folder) as waits:
        for seconds in waits:
            await asyncio.sleep(seconds)
        yield


@contextmanager
def locked_blocking(folder: Path) -> Iterator[None]:
    with _locking(folder) as waits:
        for seconds in waits:
            time.sleep(seconds)
        yield


@contextmanager
def _locking(folder: Path) -> Iterator[Iterator[float]]:
    """Gives the pauses to make between tries. After the last, the lock is held."""

    def waits() -> Iterator[float]:
        deadline = time.monotonic() + _LOCK_SECONDS
        while _held_elsewhere(descriptor, kind):
            if time.monotonic() > deadline:
                raise ToolError(f"Another program keeps {folder} locked. Try again when it is done.")
            yield _LOCK_POLL_SECONDS

    # Every zsx holds a shared lock on the log's folder, in which config.toml may be too.
    kind = fcntl.LOCK_SH if os.path.lexists(folder / "zsx.db") else fcntl.LOCK_EX
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        yield waits()
    finally:
        os.close(descriptor)


def _held_elsewhere(descriptor: int, kind: int) -> bool:
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except OSError as error:
        # Any other error is a file system without such locks, where editing should still work.
        return isinstance(error, BlockingIOError)
    return False


def digest_of(content: bytes | None) -> str | None:
    return None if content is None else sha256(content).hexdigest()


def missing_folders(path: Path) -> int:
    return next(count for count, folder in enumerate(path.parents) if os.path.lexists(folder))


def announcement(
    path: Path, before: bytes | None, after: bytes | None, folders: int, by: Writer = "tool"
) -> tuple[FileChanged, dict[str, bytes]]:
    """What to log before a file is written: the event, and the bytes that are about to be lost."""
    mode = None if before is None else stat.S_IMODE(path.stat().st_mode)
    change = FileChanged(str(path), digest_of(before), digest_of(after), mode, folders, by)
    return change, {change.before: before or b""} if change.before else {}


def remove_drafts(folders: Iterable[str]) -> None:
    """Those of a `save` that was killed. One that lives holds its folder's lock."""
    for folder in map(Path, folders):
        with suppress(OSError, ToolError):
            for draft in folder.glob(_DRAFTS):
                with locked_blocking(folder):
                    draft.unlink(missing_ok=True)


def save(path: Path, content: bytes, mode: int | None = None) -> None:
    """An existing file keeps its mode and, where that is permitted, its owner. `mode` is for a new one."""
    existing = path.stat() if path.exists() else None
    if existing and not os.access(path, os.W_OK):
        raise PermissionError(EACCES, "The file is read-only")
    draft = path.with_name(f".zsx-{os.urandom(6).hex()}.tmp")
    mode = stat.S_IMODE(existing.st_mode) if existing else mode
    descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666 if mode is None else 0o600)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            if existing:
                with suppress(OSError):
                    os.fchown(descriptor, existing.st_uid, existing.st_gid)
            if mode is not None:
                os.fchmod(descriptor, mode)
            os.fsync(descriptor)
        draft.replace(path)
    except BaseException:
        draft.unlink(missing_ok=True)
        raise
