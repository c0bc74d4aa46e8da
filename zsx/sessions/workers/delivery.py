"""A command on its way to a worker."""

import threading

from zsx.core.commands import Command
from zsx.core.errors import ZsxError

_PATIENCE_S = 30  # longer than a worker waits for the database


class Delivery:
    def __init__(self, session: str, command: Command) -> None:
        self.session = session
        self.command = command
        self.seq = 0  # where the log stood once it was taken
        self.error: ZsxError | None = None
        self.tries = 0
        self.is_over = threading.Event()

    def wait(self) -> int:
        """Until it is taken. Gives `seq`, or raises why it was not."""
        if not self.is_over.wait(_PATIENCE_S):
            raise ZsxError(
                f"The worker of session {self.session[:8]} has not answered in {_PATIENCE_S} s, and may take"
                " the command later. If its zsx was suspended, resume it; `zsx show --json` has its `worker_pid`."
            )
        if self.error:
            raise self.error
        return self.seq
