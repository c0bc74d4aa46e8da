"""zsx.db, the one file that cannot be made again: it is read where it cannot be written, and never written in doubt."""

import sqlite3
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from zsx.core.text import one_line
from zsx.store.database import DamagedError, Database, StoreError, connect_to_still, size_of, wal_file
from zsx.store.schema import MIGRATIONS, format_version, known_version, migrate
from zsx.store.tenancy import Tenancy


class LogDatabase(Database):
    what = "the session log"

    def __init__(self, path: Path) -> None:
        self.wait_out: Callable[[StoreError], bool] = lambda _: False  # whether a journal should try again
        self._why_read_only = ""
        self._obstacle: StoreError | None = None  # to opening it for writing
        self._still_at: tuple[int, int] | None = None
        self._needs_reopening = False
        self._openings = 0
        self.path = path
        with self._explained():
            self._tenancy = Tenancy.shared(path, self._check_leftovers)
        try:
            super().__init__(path)
        except BaseException:
            self._tenancy.end()
            raise

    def rows(self, query: str, parameters: Sequence[Any] = ()) -> list[Any]:
        if self._obstacle and self._stamp() != self._still_at:
            self._reopen()
        return super().rows(query, parameters)

    def refuse_writes(self, reason: str) -> None:
        self.rows("PRAGMA query_only = ON")
        self._why_read_only = reason

    @property
    def format_version(self) -> int:
        with self._mutex, self._explained():
            return format_version(self._connection)

    @property
    def change_count(self) -> int:
        """Differs from its last value when another connection has written since."""
        return int(self.rows("PRAGMA data_version")[0][0]) + (self._openings << 32)

    def damage(self) -> list[str]:
        from zsx.store.soundness import first_damage

        with self._mutex, self._explained():
            return list(filter(None, [first_damage(self._connection)]))

    def check_writable(self) -> None:
        with self.transaction() as sql:
            sql.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")

    def close(self) -> None:
        super().close()
        self._tenancy.end()

    def _check_leftovers(self) -> None:
        """SQLite would drop all that follows damage in a WAL, and then delete the file, without a word."""
        if size_of(wal := wal_file(self.path)):
            from zsx.store.pages import is_wal_damaged

            with suppress(FileNotFoundError):  # a program that takes no tenancy has just closed it
                if is_wal_damaged(wal):
                    raise self._damaged(f"part of {wal.name} cannot be read")
                if not size_of(self.path):
                    raise self._damaged(f"only {wal.name} is left")

    def _open(self) -> None:
        self._openings += 1
        try:
            super()._open()
            self._obstacle = None
        except DamagedError:
            raise
        except StoreError as obstacle:  # even a reader makes files beside it, which takes room and the right
            if not self._open_still():
                raise
            self._obstacle = obstacle
        if self._why_read_only:
            self._connection.execute("PRAGMA query_only = ON")

    def _open_still(self) -> bool:
        self._still_at = self._stamp()
        if not size_of(self.path) or size_of(wal_file(self.path)):
            return False
        with suppress(sqlite3.Error):
            self._connection = connect_to_still(self.path)
            if known_version(self._connection, self.path) == len(MIGRATIONS):
                return True
            self._connection.close()
        return False

    def _stamp(self) -> tuple[int, int] | None:
        with suppress(OSError):
            return self.path.stat().st_mtime_ns, size_of(wal_file(self.path))
        return None

    def _reopen(self) -> None:
        with self._mutex:
            old = self._connection
            try:
                self._open()
            except BaseException:
                self._connection = old
                raise
            old.close()

    def _prepare(self) -> None:
        # macOS's plain fsync stops at the drive's cache.
        self._connection.execute("PRAGMA fullfsync = ON")
        self._connection.execute("PRAGMA secure_delete = ON")  # or recovery would find deleted sessions
        migrate(self._connection, self.path)
        self._use_wal()  # last, as it writes to a file that `migrate` may refuse

    def _begin(self, durable: bool, must: bool) -> bool:
        if self._why_read_only:
            raise StoreError(self._why_read_only)
        if not self.is_current:  # what went into the old file would be lost with it
            raise self._unusable("it was moved or deleted while zsx ran. Put it back, or start zsx again.")
        if self._obstacle or self._needs_reopening:
            self._needs_reopening = False
            self._reopen()
        if self._obstacle:
            raise self._obstacle
        return super()._begin(durable, must)

    def _check_before_writing(self) -> None:
        known_version(self._connection, self.path)  # a newer zsx may have migrated it since

    def _cause_and_fix(self, code: int, error: sqlite3.Error) -> str:
        self._needs_reopening |= code == sqlite3.SQLITE_READONLY  # SQLite decides that once, as it opens
        return super()._cause_and_fix(code, error)

    def _damaged(self, sign: object) -> DamagedError:
        return DamagedError(
            f"The session log {self.path} is damaged ({one_line(str(sign), 100)})."
            " `zsx recover` keeps it aside, and saves all that can still be read.",
            self.path,
        )
