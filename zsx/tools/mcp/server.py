"""One configured server. Its tools outlast a run of it, so that a call can start it again."""

import asyncio
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from zsx.config.mcp_servers import McpServer
from zsx.core.tools import EFFECT_UNKNOWN, ToolError, ToolOutcome
from zsx.tools.mcp.listing import McpTool, listed
from zsx.tools.mcp.results import outcome_of
from zsx.tools.mcp.run import Listing, Run
from zsx.tools.output import LiveTail
from zsx.tools.tool import OnOutput
from zsx.tools.workspace import Workspace

_SIGN_OF_LIFE_S = 2
_STARTED_AGAIN = "[The server was started again for this call, and has lost whatever state it held.]"


class Server:
    def __init__(self, name: str, settings: McpServer, workspace: Workspace, logs: Path) -> None:
        self.name, self.settings = name, settings
        self.tools: list[McpTool] = []
        self._workspace, self._log_file = workspace, logs / f"mcp-{name}.log"
        self._is_in_doubt = False  # a call got no answer, so it may be stuck
        self._reviving = asyncio.Lock()
        self.run = self._new_run()

    @property
    def is_up(self) -> bool:
        return self.run.connection is not None

    def did(self, what: str) -> str:
        return f'The MCP server "{self.name}" {what}.'

    def failure(self, what: str) -> ToolError:
        return ToolError(f"{self.did(what)}\n{self.run.last_words}".rstrip())

    async def revive(self) -> None:
        """Start it again if it is down or stuck. This does not wait until it is up."""
        async with self._reviving:
            if self._is_in_doubt and (connection := self.run.connection):
                try:
                    await asyncio.wait_for(self.run.while_alive(connection.tools()), _SIGN_OF_LIFE_S)
                except Exception:
                    self.run.end("does not answer")
            self._is_in_doubt = False
            if self.run.is_over:
                await self.run.close()
                self.run = self._new_run()

    async def call(self, tool: str, arguments: dict[str, Any], on_output: OnOutput) -> ToolOutcome:
        from zsx.tools.mcp.client import SessionLostError

        earlier, tail = self.run, LiveTail(on_output)
        try:
            for _ in range(2):
                with suppress(SessionLostError):
                    outcome = outcome_of(tool, await self._call(tool, arguments, tail))
                    is_new = self.run is not earlier
                    return (
                        replace(outcome, output=f"{_STARTED_AGAIN}\n{outcome.output}") if is_new else outcome
                    )
                self.run.end("has forgotten the session")
            raise self.failure("keeps forgetting the session")
        finally:
            tail.close()

    async def _call(self, tool: str, arguments: dict[str, Any], tail: LiveTail) -> dict[str, Any]:
        from zsx.tools.mcp.client import SessionLostError

        await self.revive()
        run, seconds = self.run, self.settings.call_timeout
        await run.is_settled.wait()
        if run.connection is None:
            raise self.failure(run.problem)
        try:
            async with asyncio.timeout(seconds):
                return await run.while_alive(run.connection.call(tool, arguments, tail.add))
        except BaseException as error:
            self._is_in_doubt = True
            if isinstance(error, SessionLostError) or not isinstance(error, Exception):
                raise
            if isinstance(error, TimeoutError):
                what = f"did not answer within {seconds:g} s (its call_timeout). {EFFECT_UNKNOWN.rstrip('.')}"
            elif isinstance(error, ConnectionError):
                run.end("closed the connection")
                what = f"{run.problem}. {EFFECT_UNKNOWN} The next call starts it again"
            else:
                raise ToolError(self.did(run.in_words(error))) from error
            raise self.failure(what) from error

    def _new_run(self) -> Run:
        return Run(self.settings, self._workspace, self._log_file, self._take_tools)

    def _take_tools(self, listing: Listing) -> None:
        wanted = (each for each in listing if any(fnmatchcase(each[0], glob) for glob in self.settings.tools))
        by_name = {tool.spec.name: tool for tool in (listed(self.name, *each) for each in wanted)}
        self.tools = [by_name[name] for name in sorted(by_name)]
