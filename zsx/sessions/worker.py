"""The thread that runs one session's turns. It leaves when it has nothing left to do."""

import asyncio
import threading
from collections import deque
from contextlib import closing
from typing import Any

from zsx.agent.options import WorkerOptions
from zsx.config.folders import Folders
from zsx.core import events as ev
from zsx.core.commands import Command
from zsx.core.errors import ZsxError
from zsx.sessions.locks import lock_session
from zsx.sessions.recovery import recover
from zsx.store.journal import Journal, Publish
from zsx.store.log import END, Log, now_ms


class Worker:
    def __init__(
        self, session: str, folders: Folders, options: WorkerOptions, publish: Publish, first: Command
    ) -> None:
        self._session = session
        self._folders = folders
        self._options = options
        self._publish = publish
        self._lock = lock_session(folders, session)
        self._commands = deque([first])
        self._mutex = threading.Lock()
        self._leaving = False
        self._failure: BaseException | None = None
        self._loop = asyncio.new_event_loop()
        self._loop.set_exception_handler(self._on_loop_error)
        self._woken = asyncio.Event()
        self._thread = threading.Thread(target=self._run, name=f"zsx-worker-{session}", daemon=True)
        self._thread.start()

    @property
    def alive(self) -> bool:
        return self._thread.is_alive()

    def offer(self, command: Command) -> bool:
        """False when the worker is on its way out, and another must take the command."""
        with self._mutex:
            if self._leaving:
                return False
            self._commands.append(command)
            self._loop.call_soon_threadsafe(self._woken.set)
            return True

    def join(self, timeout_s: float | None = None) -> None:
        self._thread.join(timeout_s)

    def _run(self) -> None:
        try:
            with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
                runner.run(self._serve_or_fail())
        finally:
            self._lock.release()
        if (error := self._failure) is not None:
            message = (
                str(error)
                if isinstance(error, ZsxError)
                else f"A fault in zsx stopped the session: {error!r}"
            )
            self._publish(ev.Record(self._session, END, now_ms(), ev.WorkerFailed(message)))

    async def _serve_or_fail(self) -> None:
        try:
            with closing(Log(self._folders.database)) as log:
                await self._serve(Journal(log, self._session, self._publish))
        except Exception as error:
            self._failure = self._failure or error
        finally:
            with self._mutex:
                self._leaving = True

    async def _serve(self, journal: Journal) -> None:
        # The tools and providers load here, off the caller's thread.
        from zsx.agent.session import NativeSession

        recover(journal)
        session = NativeSession(journal, self._folders, self._options, self._woken.set)
        try:
            while self._failure is None:
                self._woken.clear()
                while self._commands:
                    session.handle(self._commands.popleft())
                session.advance()
                if session.busy:
                    await self._woken.wait()
                    continue
                with self._mutex:
                    if not self._commands:
                        self._leaving = True
                        return
        finally:
            await session.close()

    def _on_loop_error(self, loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
        """A callback or a task could not log its event, so the log no longer says what is going on. Stop."""
        error = context.get("exception")
        if isinstance(error, ZsxError) or (error and "handle" in context):
            self._failure = self._failure or error
            self._woken.set()
