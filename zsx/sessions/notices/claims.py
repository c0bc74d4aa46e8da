"""The files by which processes agree on who gives a notice."""

import fcntl
import os
import re
import time
from contextlib import suppress
from pathlib import Path

from zsx.config.folders import Folders
from zsx.sessions.workers.locks import is_held

APP = "app"
_KEPT_S = 7 * 24 * 3600


class Claims:
    def __init__(self, folders: Folders) -> None:
        self._folder = folders.data / "notices"
        self._present = self._folder / "present"

    def take(self, key: str) -> bool:
        """True for one caller only. Where nothing can be written, a notice twice is better than none."""
        try:
            os.close(self._create(self._file(key)))
        except FileExistsError:
            return False
        except OSError:
            return True
        self._prune()
        return True

    def is_taken(self, key: str) -> bool:
        with suppress(OSError):
            return self._file(key).exists()
        return False

    def be_present(self, name: str) -> "Presence":
        """As APP, or as the attendant of the session of that id. It ends with the process at the latest."""
        path = self._present / f"{name}.{os.urandom(6).hex()}"
        try:
            descriptor = self._create(path)
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        except OSError:
            return Presence(path, None)
        return Presence(path, descriptor)

    def is_present(self, name: str) -> bool:
        return any(map(is_held, self._present.glob(f"{name}.*")))

    def leave_failure(self, problem: str) -> None:
        """For the next app to show."""
        with suppress(OSError):
            (self._folder / "failure").write_text(problem, "utf-8", "replace")

    def failure(self, *, forget: bool = False) -> str | None:
        with suppress(OSError):
            problem = (path := self._folder / "failure").read_text("utf-8", "replace")
            if forget:
                path.unlink()
            return problem
        return None

    def _file(self, key: str) -> Path:
        return self._folder / re.sub(r"[^\w-]", "_", key, flags=re.ASCII)

    def _create(self, path: Path) -> int:
        for folder in (self._folder, self._present):
            with suppress(FileExistsError):
                folder.mkdir(0o700)
        return os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)

    def _prune(self) -> None:
        """Once a day."""
        now = time.time()
        with suppress(OSError):
            os.close(self._create(self._folder / f"pruned-{int(now) // 86400}"))
            for path in (*self._folder.iterdir(), *self._present.iterdir()):
                if path.is_file() and now - path.stat().st_mtime > _KEPT_S and not is_held(path):
                    path.unlink()


class Presence:
    def __init__(self, path: Path, descriptor: int | None) -> None:
        self._path, self._descriptor = path, descriptor

    def close(self) -> None:
        descriptor, self._descriptor = self._descriptor, None
        if descriptor is not None:
            with suppress(OSError):
                self._path.unlink()
            os.close(descriptor)
