"""One run of an agent's program, and the JSON-RPC connection to it."""

import asyncio
import importlib
import json
import logging
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from zsx.config.agents import AcpAgent
from zsx.config.mcp_servers import McpServer
from zsx.core.errors import UsageError, ZsxError, explained
from zsx.core.masking import Masker
from zsx.core.nesting import is_too_deep
from zsx.core.text import clipped, one_line, valid_data
from zsx.core.tools import ToolError
from zsx.tools.mcp.child import Child, running
from zsx.tools.mcp.launching import ServerLog, Surroundings, filled, masked
from zsx.tools.workspace import Workspace

T = TypeVar("T")
_LINES_OF_STDERR = 10
_NOT_LOGGED_IN = -32000


class AgentError(ZsxError):
    """The agent answered a request with an error. `said` is its own words."""

    def __init__(self, message: str, said: str, needs_login: bool) -> None:
        super().__init__(message)
        self.said, self.needs_login = said, needs_login


class _Place(Surroundings):
    """Unlike a server, an agent gets the whole environment: its login may be in it."""

    def __init__(self, session: Workspace, launch: McpServer) -> None:
        super().__init__(session, launch)
        self._environment = session.environment() | {name: filled(text) for name, text in launch.env.items()}


class Link:
    """`on_update` hears each update in order, `on_permission` answers, and `on_end` hears that it is over."""

    def __init__(
        self,
        agent: AcpAgent,
        log: Path,
        on_update: Callable[[Any], None],
        on_permission: Callable[[Any], Awaitable[Any]],
        on_end: Callable[[], None],
    ) -> None:
        self.agent = agent
        self._launch = McpServer(agent.command, agent.args, agent.implied_env | agent.env)
        self._log = ServerLog(log, self._launch)
        self._on_update, self._on_permission, self._on_end = on_update, on_permission, on_end
        self._stack = AsyncExitStack()
        self._ended = asyncio.Future[str]()

    @property
    def ending(self) -> str | None:
        """What became of it, in words, once it is of no more use."""
        return self._ended.result() if self._ended.done() else None

    async def open(self, workspace: Workspace) -> None:
        self.agent.require_program()
        self._stack.callback(self._log.close)
        try:
            process = running(_Place(workspace, self._launch), self._launch, self._log, self._end, "ACP")
            self._child: Child = await self._stack.enter_async_context(process)
        except (ToolError, OSError) as error:
            raise UsageError(f"{self.agent.label} {error}.") from error
        # It takes about as long to load as the agent takes to start.
        await asyncio.to_thread(importlib.import_module, "acp.connection")
        from acp.connection import Connection

        logging.getLogger("acp").handlers = [logging.NullHandler()]  # or it would print over the app
        self._connection = Connection(self._serve, self)
        self._stack.push_async_callback(self._connection.close)

    async def stop(self) -> None:
        self._on_end = lambda: None
        self._end("was ended")
        await self._stack.aclose()

    async def ask(self, method: str, params: dict[str, Any], answer: type[T], *, waits: bool = False) -> T:
        """With `waits`, for as long as it takes."""
        from acp import RequestError

        patience = None if waits else self.agent.start_timeout
        request = asyncio.ensure_future(self._connection.send_request(method, params))
        try:
            await asyncio.wait([request, self._ended], timeout=patience, return_when=asyncio.FIRST_COMPLETED)
            if request.done():
                return msgspec.convert(request.result() or {}, answer, strict=False)
            key = f"agents.{self.agent.name}.start_timeout"
            self._end(f"did not answer {method} within {patience or 0:g} s ({key})")
        except RequestError as error:
            raise self._refusal(error.code, str(error), error.data) from None
        except msgspec.ValidationError as error:
            self._end(f"gave an answer to {method} that is not ACP ({error})")
        except ConnectionError:
            self._end("closed the connection")
        finally:
            request.cancel()
        raise ZsxError(self.with_stderr(f"{self.agent.label} {self.ending}.", "Send a message to try again."))

    def tell(self, method: str, params: dict[str, Any]) -> None:
        self._child.send(json.dumps({"jsonrpc": "2.0", "method": method, "params": params}))

    def with_stderr(self, message: str, fix: str = "") -> str:
        lines = [line for line in Masker().text(self._log.recent).splitlines() if line.strip()]
        tail = [f"  {one_line(line, 240)}" for line in lines[-_LINES_OF_STDERR:]]
        said = [f"The end of its stderr ({self._log.path}):", *tail] if tail else []
        return "\n".join([f"{message} {fix}".strip(), *said])

    def pass_over(self, what: str) -> None:
        self._child.pass_over(what)

    # The next three make it the connection's transport.

    async def send(self, message: dict[str, Any]) -> None:
        self._child.send(json.dumps(message))

    async def receive(self) -> dict[str, Any] | None:
        while True:
            await asyncio.sleep(0)  # so that a flood does not hold up an interrupt
            if (message := self._decoded(await self._child.receive())) is None:
                continue
            if message.get("method") != "session/update":
                return message
            try:
                self._on_update(message.get("params"))
            except Exception as error:  # the connection would swallow it, and the turn go on unlogged
                self._end(f"was ended, as its reply could not be logged: {explained(error).rstrip('.')}")

    async def close(self) -> None:
        pass

    def _decoded(self, line: str) -> dict[str, Any] | None:
        with suppress(ValueError, RecursionError):
            message = json.loads(line)
            is_message = isinstance(message, dict) and "jsonrpc" in message
            if is_message and isinstance(message.get("error") or {}, dict) and not is_too_deep(message):
                self._child.understood()
                return valid_data(message) if "\\ud" in line or "\\uD" in line else message  # type: ignore[no-any-return]
        self.pass_over(line)
        return None

    async def _serve(self, method: str, params: Any, is_notification: bool) -> Any:
        from acp import RequestError

        if is_notification:
            return None
        if method != "session/request_permission":
            raise RequestError.method_not_found(method)
        return await self._on_permission(params)

    def _end(self, how: str) -> None:
        if not self._ended.done():
            self._ended.set_result(how)
            self._on_end()

    def _refusal(self, code: int, message: str, data: Any) -> AgentError:
        if isinstance(data, dict):
            data = data.get("details") or data.get("message") or data.get("error")
        said = f"{message}: {data}" if data and str(data) not in message else message
        said = one_line(clipped(Masker().text(masked(said, self._launch)), 900), 1000).rstrip(".")
        label, login = self.agent.label, self.agent.login
        if code != _NOT_LOGGED_IN:
            return AgentError(self.with_stderr(f"{label} failed: {said}."), said, False)
        fix = f"Log in with `{login}`" if login else "Log in with its own command"
        text = self.with_stderr(f"{label} is not logged in: {said}.", f"{fix}, then send a message to go on.")
        return AgentError(text, said, True)
