"""All that a client has to do with workers, wherever they run."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from zsx.agent.options import WorkerOptions
from zsx.config.folders import Folders
from zsx.core.commands import Command, Shutdown
from zsx.core.errors import ZsxError
from zsx.sessions.event_queue import QueueItem
from zsx.sessions.workers.delivery import Delivery
from zsx.sessions.workers.link import Link, unreachable
from zsx.sessions.workers.locks import try_lock
from zsx.sessions.workers.starting import Starter
from zsx.store.log import Log

_SENDING_PATIENCE_S = 5
STOPPING_PATIENCE_S = 15
_TRIES_FOR_LOCK = 25


class Links:
    def __init__(
        self, folders: Folders, log: Log, put: Callable[[QueueItem], None], options: WorkerOptions
    ) -> None:
        self._folders, self._log, self._put = folders, log, put
        self._starter = Starter(options)
        self._links: dict[str, Link] = {}
        self._on_screen = ""
        self._leave_by = 0.0
        self._mutex = threading.Lock()

    def send(self, session: str, command: Command) -> Delivery:
        delivery = Delivery(self._folders, session, command)
        with self._mutex:
            if not ((link := self._links.get(session)) and link.offer(delivery)):
                link = self._new_link(session)
                link.offer(delivery)
                link.start()
        return delivery

    def follow(self, session: str) -> None:
        with self._mutex:
            if (link := self._links.get(session)) is None or link.is_over:
                self._new_link(session).start()

    def put_on_screen(self, session: str) -> None:
        """Its tokens come as they are written, and those of the others a few times a second."""
        with self._mutex:
            earlier, self._on_screen = self._on_screen, session
            for id in {earlier, session} & self._links.keys():
                self._links[id].set_on_screen(id == session)

    def hosts(self, session: str) -> bool:
        return self._starter.hosts(session)

    def stop_hosting(self) -> None:
        self._starter.stop_hosting()

    def is_linked(self, session: str) -> bool:
        return (link := self._links.get(session)) is not None and link.is_alive

    def on_their_way(self, session: str) -> list[Command]:
        return [each.command for each in link.waiting] if (link := self._links.get(session)) else []

    def finish_sending(self) -> list[Delivery]:
        """Before leaving. Gives those that no worker has taken in time."""
        deadline = self._leave_by = self._leave_by or time.monotonic() + _SENDING_PATIENCE_S
        waiting = [delivery for link in list(self._links.values()) for delivery in link.waiting]
        return [each for each in waiting if not each.is_over.wait(deadline - time.monotonic())]

    @contextmanager
    def stopped(self, session: str) -> Iterator[None]:
        """Stop the session's worker and jobs, and hold its lock so that no other starts."""
        deadline, lock = time.monotonic() + STOPPING_PATIENCE_S, None
        while lock is None:
            if time.monotonic() > deadline:
                raise unreachable(self._folders, session)
            self.send(session, Shutdown()).wait()  # again if another client's prompt has started the next
            for _ in range(_TRIES_FOR_LOCK):
                if lock := try_lock(self._folders, session):
                    break
                time.sleep(0.01)
        try:
            yield
        finally:
            lock.release()

    def close(self) -> None:
        """Workers in this process stop, and leave their sessions ready to go on. The others go on."""
        self.finish_sending()
        self._starter.close()
        for link in list(self._links.values()):
            link.close()

    def _new_link(self, session: str) -> Link:
        try:
            link = self._links[session] = Link(session, self._folders, self._log, self._put, self._starter)
        except OSError as error:
            raise ZsxError(
                f"Cannot reach the session's worker: {error.strerror}. Raise `ulimit -n`."
            ) from error
        link.set_on_screen(session == self._on_screen)
        return link
