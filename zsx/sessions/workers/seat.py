"""The right to be a session's worker: its lock, and the socket that clients find it by.

Whoever starts a worker takes the seat first and hands it on. So no two start, and clients can
connect and send while the process is still loading.
"""

import socket
import sys
from contextlib import suppress
from typing import IO, NamedTuple

from zsx.config.folders import Folders
from zsx.core.errors import ZsxError
from zsx.sessions.children import own_environment
from zsx.sessions.workers.locks import SessionLock
from zsx.sessions.workers.sockets import listen, socket_file


class Seat(NamedTuple):
    folders: Folders
    session: str
    lock: SessionLock
    listener: socket.socket

    @classmethod
    def take(cls, folders: Folders, session: str, lock: SessionLock) -> "Seat":
        try:
            return cls(folders, session, lock, listen(folders, session))
        except ZsxError:
            lock.release()
            raise

    def leave(self) -> None:
        with suppress(OSError):
            socket_file(self.folders, self.session).unlink()
        self.listener.close()
        self.lock.release()

    def give_to_process(
        self, kind: str, *, takes_queue: bool = False, stderr: IO[bytes] | None = None
    ) -> None:
        """Start a detached worker in it, for a session of that kind."""
        import subprocess

        descriptors = self.lock.descriptor, self.listener.fileno()
        arguments = (self.session, kind, *descriptors, int(takes_queue), *self.folders)
        try:
            subprocess.run(
                [sys.executable, "-P", "-m", "zsx.sessions.workers.detached", *map(str, arguments)],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=stderr or subprocess.DEVNULL,
                env=own_environment(),
                pass_fds=descriptors,
                start_new_session=True,
            )
        except OSError as error:
            self.leave()
            raise ZsxError(
                f"Cannot start the session's worker: {error.strerror}. Close some programs, or start zsx again."
            ) from error
        self.listener.close()
        self.lock.leave_to_heir()
