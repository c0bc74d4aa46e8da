"""One run of a server, from its start to its end, in a task of its own so that no turn's cancel can break it."""

import asyncio
import importlib
from collections.abc import Callable, Coroutine
from contextlib import AsyncExitStack, closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from zsx.config.mcp_servers import McpServer
from zsx.core.text import one_line
from zsx.core.tools import ToolError
from zsx.tools.mcp.child import Child, running
from zsx.tools.mcp.launching import ServerLog, Surroundings, filled, masked
from zsx.tools.workspace import Workspace

if TYPE_CHECKING:
    from zsx.tools.mcp.client import Connection

Listing = list[tuple[str, str, dict[str, Any]]]
_T = TypeVar("_T")
_CLIENT = "zsx.tools.mcp.client"
_TO_CLOSE_S = 2
_QUOTED_LINES = 10


class Run:
    """`is_settled` is set once it takes calls, or has failed to start."""

    def __init__(
        self, settings: McpServer, workspace: Workspace, log_file: Path, on_tools: Callable[[Listing], None]
    ) -> None:
        self.connection: Connection | None = None
        self.is_loaded, self.is_settled = asyncio.Event(), asyncio.Event()
        self.problem = ""  # why it ended, in words that follow its name
        self.log = ServerLog(log_file, settings)
        self._settings, self._workspace, self._on_tools = settings, workspace, on_tools
        self._has_new_tools = asyncio.Event()
        self._is_ending = False
        self._task = asyncio.create_task(self._run())
        self._task.add_done_callback(self._ended)

    @property
    def is_over(self) -> bool:
        return self._is_ending or self._task.done()

    @property
    def lateness(self) -> str:
        seconds = self._settings.start_timeout
        return f"did not answer within {seconds:g} s of its start. Check it, or raise its start_timeout"

    @property
    def last_words(self) -> str:
        lines = [one_line(line, 300) for line in self.log.recent.split("\n") if line.strip()]
        return "\n".join([f"From {self.log.path}:", *lines[-_QUOTED_LINES:]]) if lines else ""

    def end(self, problem: str) -> None:
        if not self.is_over:
            self._is_ending, self.problem, self.connection = True, problem, None
            self._task.cancel()

    async def close(self) -> None:
        self.end("was stopped")
        while not self._task.done():
            await asyncio.wait([self._task], timeout=_TO_CLOSE_S)
            self._task.cancel()  # it waits for a server that does not answer its goodbye

    async def while_alive(self, work: Coroutine[Any, Any, _T]) -> _T:
        """Raises ConnectionError if the server goes first."""
        task = asyncio.create_task(work)
        task.add_done_callback(lambda done: done.cancelled() or done.exception())
        try:
            await asyncio.wait([task, self._task], return_when=asyncio.FIRST_COMPLETED)
        finally:
            task.cancel()
        if self.is_over and not (task.done() and not task.cancelled() and task.exception() is None):
            await self.close()
            raise ConnectionError
        return task.result()

    def in_words(self, error: Exception) -> str:
        if self.is_loaded.is_set():
            return masked(importlib.import_module(_CLIENT).in_words(error), self._settings)
        return str(error) if isinstance(error, ToolError) else f"cannot start: {error}"

    def _ended(self, _: object) -> None:
        self.connection = None
        self.is_loaded.set()
        self.is_settled.set()

    async def _run(self) -> None:
        async with AsyncExitStack() as stack:
            stack.enter_context(closing(self.log))
            try:
                way = await self._reach(stack)
                await asyncio.to_thread(importlib.import_module, _CLIENT)
                self.is_loaded.set()
                await self._serve(way)
            except Exception as error:
                self.problem = self.problem or self.in_words(error)
            finally:
                self._is_ending, self.connection = True, None

    async def _reach(self, stack: AsyncExitStack) -> Child | tuple[str, dict[str, str]]:
        """A process starts before the client is loaded, so that the two go side by side."""
        settings = self._settings
        if settings.url:
            return filled(settings.url), {name: filled(value) for name, value in settings.headers.items()}
        place = Surroundings(self._workspace, settings)
        return await stack.enter_async_context(running(place, settings, self.log, self.end))

    async def _serve(self, way: Child | tuple[str, dict[str, str]]) -> None:
        from zsx.tools.mcp.client import connected

        seconds = self._settings.start_timeout
        timer = asyncio.get_running_loop().call_later(seconds, self.end, self.lateness)
        try:
            async with connected(way, self._has_new_tools.set) as connection:
                self._on_tools(await connection.tools())
                timer.cancel()
                self.connection = connection
                self.is_settled.set()
                while await self._has_new_tools.wait():
                    self._has_new_tools.clear()
                    with suppress(Exception):  # the old list stays, and a call will find what is wrong
                        self._on_tools(await asyncio.wait_for(connection.tools(), seconds))
        finally:
            timer.cancel()
