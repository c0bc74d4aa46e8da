"""Replacing a damaged log. Its files are only read, and then moved into a folder of their own."""

import fcntl
import shutil
import sqlite3
import tempfile
import time
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from zsx.core import events as ev
from zsx.core.errors import Refusal
from zsx.store.database import connect_to_still, size_of, wal_file
from zsx.store.log_database import LogDatabase
from zsx.store.pages import Pages, apply_wal, is_wal_damaged
from zsx.store.salvage import Salvaged, salvage
from zsx.store.schema import known_version
from zsx.store.soundness import first_damage
from zsx.store.tenancy import Tenancy


class Recovered(NamedTuple):
    kept_in: Path
    salvaged: Salvaged


def recover(path: Path, stand_in: ev.SessionStarted) -> Recovered | None:
    """None when it is sound. `stand_in` begins a session of whose start nothing is left."""
    wal = wal_file(path)
    if not (size_of(path) or size_of(wal)):
        return None
    with ExitStack() as stack:
        stack.callback((tenancy := Tenancy(path)).end)
        if not tenancy.take(fcntl.LOCK_EX):
            users = " ".join(map(str, _users(path))) or "PID"
            raise Refusal(
                f"{path} is in use. Quit each zsx, or end them with `kill {users}`, then try again."
            )
        scratch = Path(
            stack.enter_context(tempfile.TemporaryDirectory(prefix="recovering-", dir=path.parent))
        )
        image = _with_wal(path, scratch) if size_of(wal) else path
        if _is_sound(image, path) and size_of(path) and not (size_of(wal) and is_wal_damaged(wal)):
            return None
        with (
            image.open("rb") as file,
            closing(LogDatabase(scratch / path.name)) as new,
            new.transaction(durable=True) as sql,
        ):
            salvaged = salvage(Pages(file), sql, stand_in)
        if size_of(wal_file(new.path)):  # closing it had no room for the checkpoint
            raise Refusal(f"There is no room for a new log in {path.parent}. Free some, then try again.")
        aside = Path(tempfile.mkdtemp(prefix=time.strftime("damaged-%Y-%m-%d-"), dir=path.parent))
        for old in (Path(f"{path}-shm"), wal, path):
            with suppress(FileNotFoundError):
                old.rename(aside / old.name)
        new.path.rename(path)
        return Recovered(aside, salvaged)


def _with_wal(path: Path, scratch: Path) -> Path:
    (image := scratch / "image").touch()
    if path.exists():
        shutil.copyfile(path, image)
    with image.open("r+b") as file:
        apply_wal(wal_file(path), file)
    return image


def _is_sound(image: Path, path: Path) -> bool:
    with suppress(sqlite3.Error, UnicodeDecodeError), closing(connect_to_still(image)) as sql:
        return known_version(sql, path) > 0 and first_damage(sql) is None
    return False


def _users(path: Path) -> list[int]:
    real = str(path.resolve())
    processes = psutil.process_iter(["open_files"])
    return [each.pid for each in processes if any(it.path == real for it in each.info["open_files"] or ())]
