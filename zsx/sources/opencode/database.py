"""Reading another program's SQLite database without leaving a trace beside it.

A plain read-only connection creates -wal and -shm, and writes in the latter. What is safe depends on which
of them are there.
"""

import os
import sqlite3
import time
from collections.abc import Callable
from contextlib import closing
from functools import lru_cache
from typing import NamedTuple, TypeVar

from zsx.core.errors import ZsxError

_T = TypeVar("_T")
_BUSY_SECONDS = 0.05
_ATTEMPTS = 3
_PAUSE_SECONDS = 0.02
_WAL_HEADER = 32
_LARGEST_COPY = 512 << 20
_URI_ESCAPES = str.maketrans({"%": "%25", "?": "%3F", "#": "%23"})


class FileMark(NamedTuple):
    size: int = -1  # when there is no such file
    modified_ns: int = 0
    inode: int = 0


class Marks(NamedTuple):
    database: FileMark
    wal: FileMark


def marks_of(path: str) -> Marks:
    return Marks(_mark(path), _mark(os.path.realpath(path) + "-wal"))


def query(path: str, read: Callable[[sqlite3.Connection], _T]) -> _T:
    """`read` sees one state of the database, and may be called more than once."""
    path, complaint = os.path.realpath(path), "it keeps changing"
    for attempt in range(_ATTEMPTS):
        time.sleep(_PAUSE_SECONDS * attempt)
        marks = marks_of(path)
        os.stat(path)  # one that is gone is not a damaged one
        try:
            has_wal = marks.wal.size > _WAL_HEADER
            if os.path.exists(path + ("-shm" if has_wal else "-journal")):
                return _read(path, "mode=ro&readonly_shm=1", read)
            if not has_wal:
                found = _read(path, "immutable=1", read)
                if _mark(path) == marks.database:  # it took no lock, so a writer may have come
                    return found
            elif attempt or time.time_ns() - marks.wal.modified_ns > 10**9:  # else OpenCode may be closing it
                return read(_private_copy(path, marks))
        except sqlite3.Error as error:
            complaint = str(error)
    if "locked" in complaint:
        raise ZsxError("OpenCode's database is locked by another program. It is read again when it changes.")
    raise ZsxError(f"OpenCode's database cannot be read: {complaint}. See whether OpenCode can open it.")


def columns(connection: sqlite3.Connection, table: str) -> set[str]:
    """None where this version has no such table."""
    return {name for (name,) in connection.execute("SELECT name FROM pragma_table_info(?)", (table,))}


def _mark(path: str) -> FileMark:
    try:
        status = os.stat(path)
    except FileNotFoundError:
        return FileMark()
    return FileMark(status.st_size, status.st_mtime_ns, status.st_ino)


def _connect(path: str, options: str) -> sqlite3.Connection:
    uri = f"file:{path.translate(_URI_ESCAPES)}?{options}"
    connection = sqlite3.connect(
        uri, timeout=_BUSY_SECONDS, uri=True, isolation_level=None, check_same_thread=False
    )
    connection.text_factory = lambda text: text.decode(errors="replace")
    return connection


def _read(path: str, options: str, read: Callable[[sqlite3.Connection], _T]) -> _T:
    with closing(_connect(path, options)) as connection:
        connection.execute("BEGIN")
        return read(connection)


@lru_cache(maxsize=1)
def _private_copy(path: str, marks: Marks) -> sqlite3.Connection:
    """SQLite cannot read a -wal in place without making a -shm. The copy has no name once it is open."""
    import shutil
    import tempfile

    if marks.database.size + marks.wal.size > _LARGEST_COPY:
        raise ZsxError(
            f"OpenCode's database has lost its -shm file, and is over the {_LARGEST_COPY >> 20} MB that "
            "zsx can read without one. Start OpenCode once to restore it."
        )
    with tempfile.TemporaryDirectory(prefix="zsx-") as folder:
        for suffix in ("", "-wal"):
            shutil.copyfile(path + suffix, f"{folder}/copy{suffix}")
        connection = _connect(f"{folder}/copy", "mode=rw")
        connection.execute("PRAGMA locking_mode = EXCLUSIVE")  # it keeps its files open and needs no -shm
        connection.execute("SELECT count(*) FROM sqlite_master").fetchall()
        return connection
