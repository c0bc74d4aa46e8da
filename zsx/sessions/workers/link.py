"""A client's end of one session's socket: a thread that finds or starts the worker, and hears it.

It ends once there is no worker and nothing to send, having closed what a dead worker left open.
"""

import os
import select
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from typing import IO, TYPE_CHECKING

import msgspec

from zsx import __version__
from zsx.config.folders import Folders
from zsx.core import commands as cmd
from zsx.core import events as ev
from zsx.core.errors import Refusal, UsageError, ZsxError, explained
from zsx.core.runtime import SessionRuntime
from zsx.sessions import json_lines
from zsx.sessions.children import last_words
from zsx.sessions.event_queue import Moved, QueueItem, Resting, Trouble, Undelivered
from zsx.sessions.senders import check_sender
from zsx.sessions.workers import wire
from zsx.sessions.workers.delivery import Delivery
from zsx.sessions.workers.locks import SessionLock, holder, lock_file, try_lock
from zsx.sessions.workers.recovery import handle_without_worker, recover
from zsx.sessions.workers.seat import Seat
from zsx.sessions.workers.sockets import connect, socket_file
from zsx.store.checkpoints import load_runtime
from zsx.store.journal import Journal
from zsx.store.log import Log

if TYPE_CHECKING:
    from zsx.sessions.workers.starting import Starter

_UNREACHABLE_S = 5
_MOST_TRIES = 3
_FOLLOW_AGAIN_S = 5
_READ_BYTES = 1 << 18


class Link:
    def __init__(
        self, session: str, folders: Folders, log: Log, put: Callable[[QueueItem], None], starter: "Starter"
    ) -> None:
        self._session, self._folders, self._log = session, folders, log
        self._put, self._starter = put, starter
        self._waiting: dict[int, Delivery] = {}  # by the id that it is sent with
        self._ids = count(1)
        self._mutex = threading.Lock()
        self._is_over = self._is_closing = False
        self._bell, self._bell_pull = socket.socketpair()
        self._bell_pull.setblocking(False)
        self._unsent = bytearray()
        self._written = 0  # the last id that this connection was given
        self._greeting: wire.Hello | None = None
        self._has_left = False
        self._may_follow_at = 0.0
        self._stderr: IO[bytes] | None = None  # of the process that it last started
        self._is_on_screen = self._said_on_screen = False
        self._is_replying = False  # tokens have come since the last head
        self._thread = threading.Thread(target=self._run, name=f"zsx-link-{session}", daemon=True)

    def start(self) -> None:
        self._thread.start()

    @property
    def is_over(self) -> bool:
        return self._is_over

    @property
    def is_alive(self) -> bool:
        return self._thread.is_alive()

    @property
    def waiting(self) -> list[Delivery]:
        with self._mutex:
            return list(self._waiting.values())

    def offer(self, delivery: Delivery) -> bool:
        """False when the link has ended, and another must take it."""
        with self._mutex:
            if not self._is_over:
                self._waiting[next(self._ids)] = delivery
                self._ring()
            return not self._is_over

    def set_on_screen(self, is_on_screen: bool) -> None:
        with self._mutex:
            self._is_on_screen = is_on_screen
            self._ring()

    def close(self) -> None:
        with self._mutex:
            self._is_closing = True
            self._ring()
        self._thread.join()

    def _ring(self) -> None:
        with suppress(OSError):
            self._bell_pull.send(b".")

    def _run(self) -> None:
        try:
            while connection := self._reach():
                with connection:
                    self._converse(connection)
                self._after_hangup()
        except Exception as error:
            with self._mutex:
                self._is_over = True
            self._refuse_all(ZsxError(explained(error)))
            self._put(Resting(self._session, 0, True, explained(error)))
        finally:
            self._keep_stderr(None)
            with self._mutex:
                self._is_over = True
                self._bell.close()
                self._bell_pull.close()

    def _reach(self) -> socket.socket | None:
        since, poll = time.monotonic(), select.poll()  # `select` takes no descriptor above 1,023
        poll.register(self._bell, select.POLLIN)
        while not self._is_closing:
            self._unsent = bytearray(json_lines.line(wire.Hello(wire.PROTOCOL, __version__, os.getpid())))
            self._written, self._greeting = 0, None
            self._has_left = self._said_on_screen = False
            if connection := connect(self._folders, self._session):
                return connection
            if lock := try_lock(self._folders, self._session):
                return self._start_worker(lock) if self._is_worker_wanted(lock) else None
            waited = time.monotonic() - since
            if waited > _UNREACHABLE_S:
                self._refuse_all(unreachable(self._folders, self._session))
            if poll.poll(1000 * min(1, 0.005 + waited / 4)):
                self._bell.recv(_READ_BYTES)
        return None

    def _is_worker_wanted(self, lock: SessionLock) -> bool:
        """If not, all else has been done, the link is over and the lock is free again."""
        is_wanted, journal = False, None
        try:
            while not (is_wanted := any(cmd.starts_work(each.command) for each in self.waiting)):
                if journal is None:
                    recover(journal := Journal(self._log, self._session, self._put))
                if is_wanted := self._is_pane_unfollowed(journal.state):
                    break
                with self._mutex:
                    self._is_over = not self._waiting
                    id, delivery = next(iter(self._waiting.items()), (0, None))
                if delivery is None:
                    self._report_no_worker(journal.state.seq)
                    break
                if not cmd.starts_work(delivery.command):
                    try:
                        check_sender(self._folders, delivery.command, os.getpid())
                        handle_without_worker(journal, delivery.command)
                        self._settle(id, journal.state.seq)
                    except (Refusal, UsageError) as refusal:
                        self._settle(id, refusal)
        finally:
            if not is_wanted:
                lock.release()
        return is_wanted

    def _is_pane_unfollowed(self, state: SessionRuntime) -> bool:
        """A pane outlives its worker, and gets another, unless the last has only just died."""
        may_follow = time.monotonic() >= self._may_follow_at and not self._starter.is_closed
        if state.open_pane and not self.waiting and may_follow:
            self._may_follow_at = time.monotonic() + _FOLLOW_AGAIN_S
            self.offer(Delivery(self._folders, self._session, cmd.FollowPane()))
        return bool(state.open_pane and self.waiting)

    def _report_no_worker(self, head: int) -> None:
        self._put(Moved(self._session, head or None))
        self._put(Resting(self._session, head, is_gone=True))
        socket_file(self._folders, self._session).unlink(missing_ok=True)
        if not head:  # the session has been removed
            lock_file(self._folders, self._session).unlink(missing_ok=True)

    def _start_worker(self, lock: SessionLock) -> socket.socket:
        """The commands are in the socket before the worker first looks, or it would leave at once."""
        seat = Seat.take(self._folders, self._session, lock)
        if (connection := connect(self._folders, self._session)) is None:
            seat.leave()
            raise ZsxError(f"Cannot reach a socket in {self._folders.locks}. Set ZSX_HOME to a local folder.")
        try:
            self._write(connection)
            self._keep_stderr(self._starter.start(seat, load_runtime(self._log, self._session, 1).kind))
        except BaseException:
            connection.close()
            raise
        return connection

    def _keep_stderr(self, stderr: IO[bytes] | None) -> None:
        if self._stderr:
            self._stderr.close()
        self._stderr = stderr

    def _converse(self, connection: socket.socket) -> None:
        lines, poll = json_lines.Lines(), select.poll()
        poll.register(self._bell, select.POLLIN)
        while not self._is_closing:
            self._write(connection)
            poll.register(connection, select.POLLIN | (select.POLLOUT if self._unsent else 0))
            if self._bell.fileno() in dict(poll.poll()):
                self._bell.recv(_READ_BYTES)
            try:
                data = connection.recv(_READ_BYTES)
            except BlockingIOError:
                continue
            except OSError:
                return
            if not data:
                return
            for line in lines.feed(data):
                self._hear(wire.from_worker(line))

    def _write(self, connection: socket.socket) -> None:
        if self._greeting and self._greeting.protocol != wire.PROTOCOL:
            self._refuse_all(_other_version(self._session, self._greeting))
        if self._said_on_screen != (is_on_screen := self._is_on_screen):
            self._said_on_screen = is_on_screen
            self._unsent += json_lines.line(wire.OnScreen(is_on_screen))
        with self._mutex:
            new = [(id, delivery) for id, delivery in self._waiting.items() if id > self._written]
        for self._written, delivery in new:
            self._unsent += json_lines.line(
                wire.Send(self._written, msgspec.Raw(json_lines.encode(delivery.command)))
            )
        try:
            del self._unsent[: connection.send(self._unsent) if self._unsent else 0]
        except BlockingIOError:
            pass
        except OSError:  # reading will find its last words, and then the end
            self._unsent.clear()

    def _hear(self, message: wire.FromWorker | None) -> None:
        if self._greeting and self._greeting.protocol != wire.PROTOCOL:
            return
        match message:
            case wire.Shown(stream, seq, at, event):
                self._is_replying |= stream == self._session and isinstance(event, ev.StreamToken)
                self._put(ev.Record(stream, seq, at, event))
            case wire.Head(stream, seq) if stream == self._session:
                self._put(Moved(stream, seq, ends_reply=self._is_replying and self._is_on_screen))
                self._is_replying = False
            case wire.Head(stream, seq):
                self._put(Moved(stream, seq, "subagent"))
            case wire.Taken(id, seq):
                self._settle(id, seq)
            case wire.Refused(id, problem, is_wrong_call):
                self._settle(id, (UsageError if is_wrong_call else Refusal)(problem))
            case wire.AtRest(seq):
                self._put(Resting(self._session, seq))
            case wire.HeldUp(problem):
                self._put(Trouble(problem))
            case wire.Hello():
                self._greeting = message
            case wire.Goodbye(failure):
                self._has_left = True
                if failure and not self._refuse_all(ZsxError(failure)):
                    self._put(Trouble(failure))

    def _after_hangup(self) -> None:
        """Decide what may be sent again. A prompt always may: its id keeps it from being taken twice."""
        if self._has_left or self._is_closing:
            return
        with self._mutex:
            sent = [(id, delivery) for id, delivery in self._waiting.items() if id <= self._written]
        for id, delivery in sent:
            delivery.tries += 1
            if self._greeting and isinstance(delivery.command, cmd.RunShell):
                self._settle(
                    id, ZsxError("The worker died, and may have started the command. See `zsx jobs`.")
                )
            elif delivery.tries == _MOST_TRIES:
                self._settle(id, _keeps_dying(self._stderr))

    def _refuse_all(self, error: ZsxError) -> bool:
        with self._mutex:
            ids = list(self._waiting)
        for id in ids:
            self._settle(id, error)
        return bool(ids)

    def _settle(self, id: int, result: int | ZsxError) -> None:
        with self._mutex:
            delivery = self._waiting.pop(id, None)
        if delivery is None:
            return
        if isinstance(result, ZsxError):
            delivery.error = result
            self._put(Undelivered(self._session, delivery.command, str(result)))
        else:
            delivery.seq = result
        delivery.is_over.set()


def unreachable(folders: Folders, session: str) -> ZsxError:
    pid = holder(folders, session)
    who, fix = (f"Process {pid}", f"end it with `kill {pid}`") if pid else ("Another process", "end it")
    return ZsxError(f"{who} holds session {session[:8]} and does not answer. Try again, or {fix}.")


def _keeps_dying(stderr: IO[bytes] | None) -> ZsxError:
    return ZsxError(
        f"The session's worker keeps dying{last_words(stderr) if stderr else ''}."
        " Start zsx again, or try `zsx --no-detach`; `zsx doctor` may say more."
    )


def _other_version(session: str, worker: wire.Hello) -> ZsxError:
    return ZsxError(
        f"The worker of session {session[:8]} runs zsx {worker.version}, which zsx {__version__} cannot talk to."
        f" Wait until the session is idle, or stop it with `kill {worker.pid}`; the conversation is kept."
    )
