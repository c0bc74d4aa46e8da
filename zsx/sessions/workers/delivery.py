"""A command on its way to a worker."""

import threading
from contextlib import suppress

from zsx.config.folders import Folders
from zsx.core.commands import Command
from zsx.core.errors import ZsxError
from zsx.sessions.workers.locks import holder

_PATIENCE_S = 30  # longer than a worker waits for the database


class Delivery:
    def __init__(self, folders: Folders, session: str, command: Command) -> None:
        self._folders = folders
        self.session = session
        self.command = command
        self.seq = 0  # where the log stood once it was taken
        self.error: ZsxError | None = None
        self.tries = 0
        self.is_over = threading.Event()

    def wait(self) -> int:
        """Until it is taken. Gives `seq`, or raises why it was not."""
        for waited in range(1, _PATIENCE_S + 1):
            if self.is_over.wait(1):
                break
            if (pid := holder(self._folders, self.session)) and _is_suspended(pid):
                raise self._unanswered(f"is suspended. Resume it with `fg` or `kill -CONT {pid}`")
            if waited == _PATIENCE_S:
                raise self._unanswered(f"has not answered in {waited} s. `kill {pid or 'PID'}` ends it")
        if self.error:
            raise self.error
        return self.seq

    def _unanswered(self, how: str) -> ZsxError:
        return ZsxError(f"The worker of session {self.session[:8]} {how}. It may yet take the command.")


def _is_suspended(pid: int) -> bool:
    import psutil

    with suppress(psutil.Error):
        return psutil.Process(pid).status() == psutil.STATUS_STOPPED
    return False
