"""A server's process, guarded like a command's, so that it ends with its worker however that ends."""

import asyncio
import os
import tempfile
from collections import deque
from collections.abc import AsyncIterator, Callable
from contextlib import ExitStack, asynccontextmanager, suppress
from pathlib import Path

from zsx.config.mcp_servers import McpServer
from zsx.tools.mcp.launching import ServerLog, Surroundings
from zsx.tools.processes import Process

_MOST_UNREAD = 32 << 20  # characters
_MOST_NOISE = 1 << 20  # between two messages
_READ_BYTES = 1 << 16
_TO_LEAVE_S = 0.3
# It waits for a line that comes once its guard stands. A Process has one pipe for output, so stderr gets another.
_GATE = 'read -r _ && exec 2>"$0" && command -p rm -r -- "${0%/*}" && exec "$@"'


class Child(Process):
    """`on_end` hears, in words, when it exits or proves to be no server."""

    def __init__(
        self,
        place: Surroundings,
        argv: list[str],
        log: ServerLog,
        on_end: Callable[[str], None],
        protocol: str,
    ) -> None:
        self._log, self._on_end, self._protocol = log, on_end, protocol
        self._pieces: list[str] = []
        self._lines: deque[str] = deque()
        self._has_lines = asyncio.Event()
        self._unread = self._noise = 0
        self._input: asyncio.WriteTransport | None = None
        super().__init__(place, argv, self._hear)
        self._life = asyncio.create_task(self._live())

    def let_run(self) -> None:
        """Its stdin stays open, for the messages."""
        with suppress(BrokenPipeError):
            os.write(self._gate.fileno(), b"\n")

    async def open_input(self) -> None:
        self._input, _ = await self._loop.connect_write_pipe(asyncio.Protocol, self._gate)

    def send(self, line: str) -> None:
        if self._input and not self._input.is_closing():
            self._input.write(f"{line}\n".encode())

    async def receive(self) -> str:
        while not self._lines:
            self._has_lines.clear()
            await self._has_lines.wait()
        self._unread -= len(self._lines[0])
        return self._lines.popleft()

    def pass_over(self, line: str) -> None:
        self._log.add(f"{line[:2000]}\n")
        self._noise += len(line) + 1
        if self._noise > _MOST_NOISE:
            self._give_up(f"keeps printing what is not {self._protocol}. Check its command")

    def understood(self) -> None:
        self._noise = 0

    async def end(self) -> None:
        """The end of its input asks it to leave; then come the signals."""
        try:
            self._close_input()
            await asyncio.wait([self._life], timeout=_TO_LEAVE_S)
            self.stop()
            await self._life
        finally:
            self.abandon()

    def abandon(self) -> None:
        self._close_input()
        super().abandon()

    def _close_input(self) -> None:
        if self._input and not self._input.is_closing():
            self._input.abort()

    async def _live(self) -> None:
        self._on_end(f"exited with status {await self.finish()}")

    def _give_up(self, reason: str) -> None:
        self._on_end(reason)
        self.stop()

    def _hear(self, text: str) -> None:
        if self.stopped:
            return
        self._unread += len(text)
        *whole, rest = text.split("\n")
        for piece in whole:
            line = "".join([*self._pieces, piece])
            self._pieces.clear()
            self._unread -= 1
            if "{" in line[:10]:
                self._lines.append(line)
                self._has_lines.set()
            else:
                self._unread -= len(line)
                self.pass_over(line)
        self._pieces.append(rest)
        if self._unread > _MOST_UNREAD:
            self._give_up(f"sent over {_MOST_UNREAD >> 20} MB at once")


@asynccontextmanager
async def running(
    place: Surroundings,
    server: McpServer,
    log: ServerLog,
    on_end: Callable[[str], None],
    protocol: str = "MCP",
) -> AsyncIterator[Child]:
    program, loop = place.program(server.command or ""), asyncio.get_running_loop()
    with ExitStack() as stack:
        pipe = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="zsx-mcp-")), "stderr")
        os.mkfifo(pipe, 0o600)
        stderr = os.open(pipe, os.O_RDWR | os.O_NONBLOCK)  # for writing too, so that it never reads as ended
        stack.callback(os.close, stderr)

        def read() -> None:
            with suppress(BlockingIOError):
                log.add(os.read(stderr, _READ_BYTES).decode(errors="replace"))

        loop.add_reader(stderr, read)
        stack.callback(loop.remove_reader, stderr)
        child = Child(
            place, ["/bin/sh", "-c", _GATE, str(pipe), program, *server.args], log, on_end, protocol
        )
        try:
            await child.open_input()
            yield child
        finally:
            await child.end()
