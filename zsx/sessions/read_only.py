"""The walls under a read-only front end, which hold whatever its screens let through."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from zsx.config.folders import Folders
from zsx.core.commands import Command
from zsx.core.errors import Refusal
from zsx.sessions.host import Sessions
from zsx.sessions.workers.delivery import Delivery
from zsx.sessions.workers.links import Links
from zsx.store.log import Log

READ_ONLY = "This view is read-only."
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
# How many of an audit event's first arguments are paths that it changes.
_CHANGES = {"os.rename": 2, "os.link": 2, "os.symlink": 2} | dict.fromkeys(
    ("os.remove", "os.rmdir", "os.mkdir", "os.chmod", "os.truncate", "shutil.rmtree"), 1
)
# What the app reads with: changes, panes' screens, and the indexer of other agents' files.
_READERS = ("git", "tmux", "zellij", "herdr", Path(sys.executable).name)


class _Listening(Links):
    def send(self, session: str, command: Command) -> Delivery:
        raise Refusal(READ_ONLY)


class ReadOnlySessions(Sessions):
    """This machine's sessions. It sends no command, and SQLite refuses its writes."""

    def __init__(self, folders: Folders) -> None:
        super().__init__(folders)
        self.log.database.refuse_writes(READ_ONLY)
        self._links_log = Log(folders.database)  # like any reader's, a link closes a dead worker's turn
        self._workers = _Listening(folders, self._links_log, self.queue.put, self._options)

    def _another(self) -> Sessions:
        return ReadOnlySessions(self.folders)

    def close(self) -> None:
        super().close()
        self._links_log.close()


class _Forbidden(Refusal, PermissionError):
    """Code that copes with a read-only disk copes with this."""


@contextmanager
def confined(folders: Folders) -> Iterator[None]:
    """Meanwhile this process writes no file but caches and locks, and starts only programs that it reads with."""
    with ExitStack() as stack:
        tempfile.tempdir = stack.enter_context(tempfile.TemporaryDirectory(prefix="zsx-"))
        free = [Path(it).resolve() for it in (folders.cache, folders.locks, tempfile.tempdir, os.devnull)]
        is_on = True

        def is_free(path: Any) -> bool:
            return isinstance(path, int) or any(map(Path(os.fsdecode(path)).resolve().is_relative_to, free))

        def check(event: str, arguments: tuple[Any, ...]) -> None:
            if event == "open":
                is_fine = not arguments[2] & _WRITING or is_free(arguments[0])
            elif event in ("os.remove", "os.rmdir") and arguments[1] != -1:
                is_fine = True  # a step of `rmtree`, whose folder has been checked
            elif event in _CHANGES:
                is_fine = all(map(is_free, arguments[: _CHANGES[event]]))
            elif event in ("subprocess.Popen", "os.posix_spawn"):
                is_fine = Path(os.fsdecode(arguments[0])).name in _READERS
            else:
                is_fine = event not in ("os.system", "os.exec")
            if is_on and not is_fine:
                raise _Forbidden(READ_ONLY)

        sys.addaudithook(check)
        try:
            yield
        finally:
            is_on = False  # a hook cannot be taken away
