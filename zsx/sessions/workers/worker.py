"""The thread that runs one session's turns. It leaves when it has nothing left to do."""

import asyncio
import threading
from collections.abc import Callable
from contextlib import closing, suppress
from typing import TYPE_CHECKING, Any

from zsx.agent.options import WorkerOptions
from zsx.core import commands as cmd
from zsx.core import events as ev
from zsx.core.errors import Refusal, UsageError, ZsxError, explained
from zsx.core.runtime import SessionRuntime
from zsx.sessions.senders import check_sender
from zsx.sessions.workers.hosting import hosted
from zsx.sessions.workers.patience import Patience
from zsx.sessions.workers.recovery import recover
from zsx.sessions.workers.seat import Seat
from zsx.sessions.workers.server import Server
from zsx.store.database import PassingError
from zsx.store.journal import Journal
from zsx.store.log import Log

if TYPE_CHECKING:
    from zsx.agent.hosted import HostedSession

_REST_OF_COMMAND_S = 10  # so long, an idle worker waits for a client that has sent half of one
_MAY_NEED_THE_USER = (ev.RequestOpened, ev.RequestClosed, ev.LimitReached, ev.AttentionRaised)


class Worker:
    def __init__(
        self,
        seat: Seat,
        options: WorkerOptions,
        *first: cmd.Command,
        observe: Callable[[SessionRuntime, bool], object] = lambda *_: None,
    ) -> None:
        """`observe` gets the session, and whether it rests, whenever it may need the user. It must not wait."""
        self._observe = observe
        self._seat = seat
        self._options = options
        self._own_commands = list(first)
        self._failure: BaseException | None = None
        self._hands_over = False
        self._kind = ""  # of the session
        self._loop = asyncio.new_event_loop()
        self._loop.set_exception_handler(self._on_loop_error)
        self._woken = asyncio.Event()
        self._thread = threading.Thread(target=self._run, name=f"zsx-worker-{seat.session}", daemon=True)
        self._thread.start()

    @property
    def alive(self) -> bool:
        return self._thread.is_alive()

    def shut_down(self) -> None:
        self._own_commands.append(cmd.Shutdown(is_asked_for=False))
        with suppress(RuntimeError):  # it has left already
            self._loop.call_soon_threadsafe(self._woken.set)

    def join(self, timeout_s: float | None = None) -> None:
        self._thread.join(timeout_s)

    def _run(self) -> None:
        try:
            with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
                runner.run(self._serve_or_fail())
        finally:
            if self._hands_over and self._failure is None:
                with suppress(ZsxError):  # the prompts then stay in the queue
                    self._seat.give_to_process(self._kind, takes_queue=True)
            else:
                self._seat.leave()

    async def _serve_or_fail(self) -> None:
        server = Server(self._seat.listener, self._woken.set)

        def publish(record: ev.Record) -> None:
            server.publish(record)
            if isinstance(record.event, _MAY_NEED_THE_USER):
                self._observe(journal.state, False)

        try:
            with closing(Log(self._seat.folders.database)) as log:
                journal = Journal(log, self._seat.session, publish)
                await self._serve(server, journal)
        except Exception as error:
            self._failure = self._failure or error
        server.close(None if self._failure is None else explained(self._failure))

    async def _serve(self, server: Server, journal: Journal) -> None:
        recover(journal)
        journal.is_on_screen = server.is_on_screen
        session = hosted(journal, self._seat.folders, self._options, self._woken.set)
        server.states = session.states
        self._patience = Patience(server, lambda: session.is_closing or bool(self._own_commands))
        idle_since = None
        try:
            await session.start()
            if self._options.outlast_turn:  # a script would rather hear of it
                journal.log.database.wait_out = self._patience.wait
            while self._failure is None:
                self._woken.clear()
                if not session.busy and not session.is_closing:
                    server.look()
                self._take_commands(server, session, journal)
                if session.busy:
                    idle_since = None
                    await self._woken.wait()
                    continue
                idle_since = idle_since or self._loop.time()
                if (left_s := idle_since + session.idle_timeout - self._loop.time()) > 0:
                    await self._woken_within(left_s)
                elif session.is_closing or not (
                    server.is_receiving and await self._woken_within(_REST_OF_COMMAND_S)
                ):
                    break
            self._hands_over, self._kind = session.leaves_queue, journal.state.kind
        finally:
            await session.close()

    def _take_commands(self, server: Server, session: "HostedSession", journal: Journal) -> None:
        while self._own_commands:
            session.handle(self._own_commands.pop(0))
        taken = []
        # A prompt that comes during a shutdown is left to the next worker.
        while server.orders and not session.is_closing:
            order = server.orders.popleft()
            try:
                check_sender(self._seat.folders, order.command, order.client.pid)
                with self._patience.set_aside():
                    session.handle(order.command)
                taken.append(order)
            except (Refusal, UsageError, PassingError) as error:
                server.refused(order, error)
        session.advance()
        server.rest(journal.state.seq if session.is_at_rest else None)
        self._observe(journal.state, session.is_at_rest)
        for order in taken:
            server.taken(order, journal.state.seq)

    async def _woken_within(self, seconds: float) -> bool:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._woken.wait(), seconds)
        return self._woken.is_set()

    def _on_loop_error(self, loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
        """A callback or a task could not log its event, so the log no longer says what is going on. Stop."""
        error = context.get("exception")
        if isinstance(error, ZsxError) or (error and "handle" in context):
            self._failure = self._failure or error
            self._woken.set()
