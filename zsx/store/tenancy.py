"""Who has the log open. Each holds a shared lock on its folder, which takes no room and no right to write."""

import fcntl
import os
import weakref
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from zsx.store.database import StoreError, tries


class Tenancy:
    def __init__(self, database: Path) -> None:
        database.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        self._descriptor = os.open(database.parent, os.O_RDONLY)
        self.end = weakref.finalize(self, os.close, self._descriptor)
        self.end.atexit = False  # a connection that was left open closes later than that

    @classmethod
    def shared(cls, database: Path, if_first: Callable[[], None]) -> "Tenancy":
        """`if_first` runs when nobody else has it open, and nobody can open it meanwhile."""
        tenancy = cls(database)
        try:
            if tenancy.take(fcntl.LOCK_EX):
                if_first()
            if not any(tenancy.take(fcntl.LOCK_SH) for _ in tries()):
                raise StoreError(f"Another zsx is checking or recovering {database}. Wait, then try again.")
        except BaseException:
            tenancy.end()
            raise
        return tenancy

    def take(self, kind: int) -> bool:
        with suppress(OSError):  # some network disks have no such locks
            try:
                fcntl.flock(self._descriptor, kind | fcntl.LOCK_NB)
            except BlockingIOError:
                return False
            return True
        return kind == fcntl.LOCK_SH
