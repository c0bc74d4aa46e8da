"""One page's app: a process, and what passes between it and the page."""

import asyncio
import json
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated, Literal

import msgspec
from aiohttp import WSMsgType, web
from textual_serve.app_service import AppService
from textual_serve.download_manager import DownloadManager

from zsx.sessions.children import last_line, own_environment

ENDED = 4000  # the page does not reconnect after a close code from here on
_LEAVING_S = 8  # the app waits 5 for its last prompts to be taken
_MOST_CELLS = 1000
_OF_A_TERMINAL = ("TMUX", "TMUX_PANE", "TERM_PROGRAM", "NO_COLOR")


class Size(msgspec.Struct):
    width: Annotated[int, msgspec.Meta(ge=1)] = 80
    height: Annotated[int, msgspec.Meta(ge=1)] = 24

    @property
    def cells(self) -> tuple[int, int]:
        return min(self.width, _MOST_CELLS), min(self.height, _MOST_CELLS)


class _Said(msgspec.Struct, array_like=True):
    kind: Literal["stdin", "resize", "ping", "focus", "blur", "action"]
    data: str | Size = ""


class PageApp(AppService):
    def __init__(self, arguments: Sequence[str], socket: web.WebSocketResponse) -> None:
        super().__init__(
            "",
            write_bytes=self._tell,
            write_str=self._tell,
            close=self._tell,
            download_manager=DownloadManager(),
        )
        self._arguments, self._socket = arguments, socket
        self._stderr = tempfile.TemporaryFile()  # noqa: SIM115 - `run` closes it

    async def serve(self, size: Size) -> None:
        """Until the page or the app has gone."""
        try:
            await self.start(*size.cells)
            async for message in self._socket:
                if message.type == WSMsgType.TEXT:
                    with suppress(msgspec.DecodeError):
                        await self._hear(msgspec.json.decode(message.data, type=_Said))
        finally:
            await self.stop()

    async def run(self) -> None:
        await super().run()
        assert self._process is not None
        if await self._process.wait():
            await self._tell(json.dumps(["failure", last_line(self._stderr)]))
        self._stderr.close()
        await self._socket.close(code=ENDED)

    async def stop(self) -> None:
        if self._process and self._task:
            self.stdin.close()  # the app leaves then, as it does if the server is killed
            killing = asyncio.get_running_loop().call_later(_LEAVING_S, self._process.kill)
            self._task.add_done_callback(lambda _: killing.cancel())
            await asyncio.wait([self._task])

    async def on_meta(self, data: bytes) -> None:
        if (meta := json.loads(data))["type"] == "shown":
            await self._tell(json.dumps(["shown", meta]))

    async def _hear(self, said: _Said) -> None:
        match said.kind, said.data:
            case "stdin", str(text):
                await self.send_bytes(text.encode())
            case "resize", Size() as size:
                await self.set_terminal_size(*size.cells)
            case "ping", str(text):
                await self._tell(json.dumps(["pong", text]))
            case "focus" | "blur" | "action", str(name):
                await self.send_meta({"type": said.kind, "name": name})

    async def _tell(self, data: str | bytes = b"") -> None:
        """With the page gone, the app's output is still read, or it could not leave."""
        with suppress(ConnectionError):
            if isinstance(data, str):
                await self._socket.send_str(data)
            elif data:
                await self._socket.send_bytes(data)

    async def _open_app_process(self, width: int = 80, height: int = 24) -> asyncio.subprocess.Process:
        """With no shell, and none of Textual's variables, which the agents' commands would inherit."""
        self._process = process = await asyncio.create_subprocess_exec(
            *(*self._arguments, str(width), str(height)),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=self._stderr,
            env={name: value for name, value in own_environment().items() if name not in _OF_A_TERMINAL},
            start_new_session=True,  # nothing in it may ask or draw on the server's terminal
        )
        self._stdin = process.stdin
        process.stderr = asyncio.StreamReader()  # or AppService would copy it to the server's stdout
        process.stderr.feed_eof()
        return process
