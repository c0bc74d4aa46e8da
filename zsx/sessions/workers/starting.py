"""Where this process starts workers: on threads of its own, or detached."""

from contextlib import suppress
from typing import IO, TYPE_CHECKING

from zsx.agent.options import WorkerOptions
from zsx.sessions.workers.seat import Seat

if TYPE_CHECKING:
    from zsx.sessions.workers.worker import Worker

_SHUTDOWN_PATIENCE_S = 10


class Starter:
    def __init__(self, options: WorkerOptions) -> None:
        self._options = options
        self._hosted: dict[str, Worker] = {}
        self.is_closed = False

    def start(self, seat: Seat, kind: str) -> IO[bytes] | None:
        """Gives a process's stderr, for the caller to close."""
        options = self._options
        if kind == "pane" and (options.is_detached or not options.outlast_turn):
            from zsx.sessions.workers.keeper import hand_over

            if hand_over(seat):
                return None
        elif not options.is_detached:
            from zsx.sessions.workers.worker import Worker

            self._hosted[seat.session] = Worker(seat, self._options)
            return None
        import tempfile

        stderr = None
        with suppress(OSError):
            stderr = tempfile.TemporaryFile()  # noqa: SIM115
        seat.give_to_process(kind, stderr=stderr)
        return stderr

    def hosts(self, session: str) -> bool:
        worker = self._hosted.get(session)
        return worker is not None and worker.alive

    def stop_hosting(self) -> None:
        for worker in list(self._hosted.values()):
            worker.shut_down()

    def close(self) -> None:
        self.is_closed = True
        self.stop_hosting()
        for worker in list(self._hosted.values()):
            worker.join(_SHUTDOWN_PATIENCE_S)
