"""Long indexing, in a process of its own: it must neither hold the app's keys up nor leave it fatter."""

import fcntl
import os
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from subprocess import DEVNULL

from zsx.config.folders import Folders
from zsx.core.errors import ZsxError
from zsx.sessions.watching.indexing import OnProgress
from zsx.store.disposable import Mending


class Bulk:
    """Runs the module's `__main__`, which hands its work to `serve`. `on_news` is called from a thread."""

    def __init__(self, module: str, folders: Folders, on_news: Callable[[], object]) -> None:
        self.progress = (0, 0)
        self.failure: str | None = None
        self.is_done = False
        self._on_news = on_news
        try:
            self._process = subprocess.Popen(
                _command(module, folders), stdin=DEVNULL, stdout=subprocess.PIPE, stderr=DEVNULL
            )
        except OSError as error:
            raise ZsxError(f"Cannot start the indexer: {error.strerror}. Close some programs.") from error
        self._listener = threading.Thread(target=self._listen, name="zsx-bulk", daemon=True)
        self._listener.start()

    def stop(self) -> None:
        """What it has done so far is kept."""
        self._process.kill()
        self._listener.join()

    def _listen(self) -> None:
        assert self._process.stdout is not None
        with self._process as process:
            for line in self._process.stdout:
                word, _, rest = line.decode(errors="replace").strip().partition(" ")
                if word == "progress":
                    done, total = map(int, rest.split())
                    self.progress = done, total
                    self._on_news()
                elif word == "failure":
                    self.failure = rest
        if process.returncode and self.failure is None:
            self.failure = f"The indexer ended with status {process.returncode}. `zsx doctor` may say why."
        self.is_done = True
        self._on_news()


def index_detached(folders: Folders, lock_file: Path) -> None:
    """Unless one is at it already. The process inherits the lock, and so holds it for as long as it lives."""
    with suppress(OSError), open(lock_file, "wb") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        command = _command(__name__, folders)
        subprocess.Popen(command, stdin=lock, stdout=DEVNULL, stderr=DEVNULL, start_new_session=True)


def _command(module: str, folders: Folders) -> list[str]:
    return [sys.executable, "-P", "-m", module, *map(str, folders)]


def serve(work: Callable[[Folders, OnProgress], object]) -> None:
    Mending.may_stand_in = False
    with suppress(OSError):
        os.nice(10)
    try:
        work(
            Folders(*map(Path, sys.argv[1:])), lambda done, total: print("progress", done, total, flush=True)
        )
    except ZsxError as error:
        print("failure", " ".join(str(error).split()), flush=True)


def _index_sessions(folders: Folders, on_progress: OnProgress) -> None:
    from zsx.agent.configuration import settings_near
    from zsx.sessions.watching.watched import Watched

    with closing(Watched(folders, settings_near(folders))) as watched:
        watched.refresh(on_progress=on_progress)


if __name__ == "__main__":
    serve(_index_sessions)
