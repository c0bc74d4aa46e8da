"""Speaking to one server through the `mcp` package. Import this on a thread: it takes seconds."""

import asyncio
import json
import logging
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from typing import Any, cast

import anyio
import httpx2
from mcp import Client, ConnectionClosedError, MCPError, SessionNotFoundError, types
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.message import SessionMessage
from pydantic import ValidationError

from zsx import __version__
from zsx.core.text import one_line, valid_data
from zsx.core.tools import ToolError
from zsx.core.urls import is_loopback
from zsx.tools.mcp.child import Child

_MOST_PAGES = 50
_MOST_EVENT_BYTES = 32 << 20

# With no handler, what they log would be printed over the app.
for _name in ("mcp", "client"):
    logging.getLogger(_name).addHandler(logging.NullHandler())
    logging.getLogger(_name).propagate = False


class SessionLostError(Exception):
    """The server has forgotten this client, and so has not carried out the call."""


class Connection:
    def __init__(self, client: Client) -> None:
        self._client = client

    async def tools(self) -> list[tuple[str, str, dict[str, Any]]]:
        """Each one's name, description and schema."""
        tools: list[types.Tool] = []
        cursor = None
        for _ in range(_MOST_PAGES if self._client.server_capabilities.tools is not None else 0):
            page = await self._client.list_tools(cursor=cursor)
            tools += page.tools
            if not (cursor := page.next_cursor):
                break
        return [(tool.name, tool.description or tool.title or "", tool.input_schema) for tool in tools]

    async def call(self, tool: str, arguments: dict[str, Any], show: Callable[[str], None]) -> dict[str, Any]:
        async def on_progress(progress: float, total: float | None, message: str | None) -> None:
            count = f"{progress:g} of {total:g}" if total else f"{progress:g}"
            show(one_line(f"{count} {message or ''}") + "\n")

        try:
            result = await self._client.call_tool(tool, arguments, progress_callback=on_progress)
        except SessionNotFoundError as error:
            raise SessionLostError from error
        except ConnectionClosedError as error:
            raise ConnectionError from error
        return result.model_dump(mode="json", by_alias=True, exclude_none=True)


@asynccontextmanager
async def connected(
    way: Child | tuple[str, dict[str, str]], on_new_tools: Callable[[], None]
) -> AsyncIterator[Connection]:
    """`way` is a process, or a URL and its headers."""

    async def on_message(message: object) -> None:
        if isinstance(message, types.ToolListChangedNotification):
            on_new_tools()

    def client(mode: str) -> Client:
        return Client(
            _over_pipes(way) if isinstance(way, Child) else _over_http(*way),
            mode=mode,
            client_info=types.Implementation(name="zsx", version=__version__),
            message_handler=on_message,
            validate_tool_results=False,  # the model can use a result that strays from its schema
            cache=None,
        )

    async with AsyncExitStack() as stack:
        # The handshake comes first, as older servers exit or fall silent at any other first message.
        try:
            entered = await stack.enter_async_context(client("legacy"))
        except Exception as error:
            if not isinstance(_first(error), MCPError):
                raise
            try:
                entered = await stack.enter_async_context(client("auto"))
            except Exception as refusal:
                setting = "command" if isinstance(way, Child) else "url"
                raise ToolError(f"{in_words(refusal)}. Check its {setting}") from refusal
        # Since the protocol of 2026, a server tells of new tools only to a client that has asked.
        listening = asyncio.create_task(_listen(entered, on_new_tools))
        stack.callback(listening.cancel)
        yield Connection(entered)


async def _listen(client: Client, on_new_tools: Callable[[], None]) -> None:
    if (tools := client.server_capabilities.tools) and tools.list_changed:
        with suppress(Exception):  # an older server tells unasked, and a call will find any other fault
            async with client.listen(tools_list_changed=True) as changes:
                async for _ in changes:
                    on_new_tools()


def in_words(error: BaseException) -> str:
    """What the server did, to follow its name."""
    match error := _first(error):
        case ToolError():
            return str(error)
        case ConnectionClosedError():
            return "closed the connection"
        case MCPError():
            return f"answered with an error: {one_line(error.message, 2000).rstrip('.')}"
        case ValidationError():
            return "sent an answer that is not valid MCP"
        case httpx2.HTTPError() | httpx2.InvalidURL():
            cause = one_line(str(error), 200).rstrip(".") or type(error).__name__
            return f"cannot be reached: {cause}. Check its url, and that it is running"
    return f"failed: {one_line(repr(error), 300)}"


def _first(error: BaseException) -> BaseException:
    return _first(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error


@asynccontextmanager
async def _over_pipes(child: Child) -> AsyncIterator[Any]:
    heard, incoming = anyio.create_memory_object_stream[SessionMessage | Exception](0)
    outgoing, to_send = anyio.create_memory_object_stream[SessionMessage](16)

    async def read() -> None:
        while True:
            line = await child.receive()
            try:
                data = valid_data(json.loads(line.removeprefix("\ufeff")))
                message = types.jsonrpc_message_adapter.validate_python(data, by_name=False)
            except (ValueError, RecursionError):
                child.pass_over(line)
                await asyncio.sleep(0)
                continue
            child.understood()
            with suppress(anyio.BrokenResourceError):
                await heard.send(SessionMessage(message))

    async def write() -> None:
        async for each in to_send:
            child.send(each.message.model_dump_json(by_alias=True, exclude_unset=True))

    async with heard, incoming, outgoing, to_send, anyio.create_task_group() as tasks:
        tasks.start_soon(read)
        tasks.start_soon(write)
        try:
            yield incoming, outgoing
        finally:
            tasks.cancel_scope.cancel()


class _Bounded(httpx2.AsyncByteStream):
    """The package bounds each event of a stream, but reads any other body whole."""

    def __init__(self, body: httpx2.AsyncByteStream) -> None:
        self._body = body

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._body:
            if (size := size + len(chunk)) > _MOST_EVENT_BYTES:
                raise ToolError(f"sent over {_MOST_EVENT_BYTES >> 20} MB at once. Check its url")
            yield chunk

    async def aclose(self) -> None:
        await self._body.aclose()


@asynccontextmanager
async def _over_http(url: str, headers: dict[str, str]) -> AsyncIterator[Any]:
    async def check(response: httpx2.Response) -> None:
        if not response.headers.get("content-type", "").lower().startswith("text/event-stream"):
            response.stream = _Bounded(cast(httpx2.AsyncByteStream, response.stream))
        if response.status_code in (401, 403) and response.request.method == "POST":
            raise ToolError(f"refused access (HTTP {response.status_code}). Check its headers")

    async with (
        httpx2.AsyncClient(
            headers={"user-agent": f"zsx/{__version__}"} | headers,
            timeout=None,
            trust_env=not is_loopback(url),
            event_hooks={"response": [check]},
        ) as http,
        streamable_http_client(url, http_client=http, max_sse_event_size=_MOST_EVENT_BYTES) as streams,
    ):
        yield streams
