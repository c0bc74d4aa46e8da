"""Where this process starts workers: on threads of its own, or detached."""

import os
from typing import IO, TYPE_CHECKING

from zsx.agent.options import WorkerOptions
from zsx.core.errors import ZsxError
from zsx.core.text import one_line
from zsx.sessions.workers.seat import Seat

if TYPE_CHECKING:
    from zsx.sessions.workers.worker import Worker

_SHUTDOWN_PATIENCE_S = 10
_STDERR_READ = 2000


class Starter:
    def __init__(self, options: WorkerOptions) -> None:
        self._options = options
        self._hosted: dict[str, Worker] = {}
        self._stderr: dict[str, IO[bytes]] = {}

    def start(self, seat: Seat) -> None:
        if self._options.is_detached:
            seat.give_to_process(stderr=self._new_stderr(seat.session))
        else:
            from zsx.sessions.workers.worker import Worker

            self._hosted[seat.session] = Worker(seat, self._options)

    def hosts(self, session: str) -> bool:
        worker = self._hosted.get(session)
        return worker is not None and worker.alive

    def failure(self, session: str) -> ZsxError:
        """For a worker that keeps dying before it has taken a command."""
        said = ""
        if stderr := self._stderr.get(session):
            stderr.seek(max(0, stderr.seek(0, os.SEEK_END) - _STDERR_READ))
            said = one_line(stderr.read().decode(errors="replace").strip().rpartition("\n")[2], 300)
        return ZsxError(
            f"The session's worker keeps dying{f' ({said})' if said else ''}."
            " Start zsx again, or try `zsx --no-detach`; `zsx doctor` may say more."
        )

    def stop_hosting(self) -> None:
        for worker in list(self._hosted.values()):
            worker.shut_down()

    def close(self) -> None:
        self.stop_hosting()
        for worker in list(self._hosted.values()):
            worker.join(_SHUTDOWN_PATIENCE_S)
        for stderr in list(self._stderr.values()):
            stderr.close()

    def _new_stderr(self, session: str) -> IO[bytes] | None:
        import tempfile

        if earlier := self._stderr.pop(session, None):
            earlier.close()
        try:
            self._stderr[session] = tempfile.TemporaryFile()  # noqa: SIM115
        except OSError:
            return None
        return self._stderr[session]
