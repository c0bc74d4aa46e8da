"""The MCP servers of one session, which its agents share."""

import asyncio
import json
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from zsx.config.mcp_servers import McpServer
from zsx.core.events import SystemNote
from zsx.core.text import valid_data
from zsx.core.tools import ToolError, ToolOutcome
from zsx.core.values import ToolCall
from zsx.tools.mcp.listing import McpTool, name_prefix
from zsx.tools.permissions.policy import Policy
from zsx.tools.tool import OnOutput, Prepared
from zsx.tools.workspace import Workspace

if TYPE_CHECKING:
    from zsx.tools.mcp.server import Server

MOST_TOOLS = 110  # OpenAI takes 128, zsx's own included
_SECOND_CHANCE_S = 3


class Servers:
    def __init__(self, workspace: Workspace, logs: Path) -> None:
        self._workspace, self._logs = workspace, logs
        self.by_name: dict[str, Server] = {}

    @property
    def tools(self) -> list[McpTool]:
        return self._all_tools[:MOST_TOOLS]

    @property
    def idle_timeout(self) -> float:
        """How long a worker with nothing to do stays, so that its servers keep their state."""
        return max((each.settings.idle_timeout for each in self.by_name.values() if each.is_up), default=0)

    @property
    def _all_tools(self) -> list[McpTool]:
        return [tool for name in sorted(self.by_name) for tool in self.by_name[name].tools]

    async def update(self, settings: Mapping[str, McpServer], said: Collection[str] = ()) -> list[SystemNote]:
        """Bring them in line with the config, side by side. Gives the warnings that have not been `said` yet."""
        wanted = {name: each for name, each in settings.items() if each.enabled}
        await self._close([name for name, each in self.by_name.items() if each.settings != wanted.get(name)])
        for name in wanted.keys() - self.by_name.keys():
            from zsx.tools.mcp.server import Server

            self.by_name[name] = Server(name, wanted[name], self._workspace, self._logs)
        servers = [self.by_name[name] for name in sorted(wanted)]
        await asyncio.gather(*(_wait_for(server, said) for server in servers))
        notes = [
            _warning(server) for server in servers if server.run.is_settled.is_set() and not server.is_up
        ]
        if (count := len(self._all_tools)) > MOST_TOOLS:
            message = f"The MCP servers have {count} tools, and the model gets the first {MOST_TOOLS}."
            notes.append(SystemNote("warning", f"{message} Choose with `tools` under [mcp.NAME]."))
        return [note for note in notes if note.message not in said]

    def prepare(self, call: ToolCall, policy: Policy) -> Prepared | None:
        """None for a call that is meant for no server."""
        tool = next((tool for tool in self.tools if tool.spec.name == call.name), None)
        if tool is None:
            for name, server in self.by_name.items():
                if call.name.startswith(name_prefix(name)) and not server.is_up:
                    raise server.failure(server.run.problem or "is still starting")
            return None
        if call.malformed is not None:
            raise ToolError(f"Bad arguments for {call.name}: they are not a JSON object. Call it again.")
        arguments = valid_data(call.arguments)

        async def run(on_output: OnOutput) -> ToolOutcome:
            if (server := self.by_name.get(tool.server)) is None:
                raise ToolError(f'The MCP server "{tool.server}" is no longer in the config.')
            return await server.call(tool.name, arguments, on_output)

        subject = json.dumps(arguments, ensure_ascii=False)
        return Prepared(policy.judge_mcp(tool.server, tool.name), subject, run, side_effects=True)

    async def close(self) -> None:
        await self._close(list(self.by_name))

    async def _close(self, names: list[str]) -> None:
        await asyncio.gather(*(self.by_name[name].run.close() for name in names))
        for name in names:
            del self.by_name[name]


async def _wait_for(server: "Server", said: Collection[str]) -> None:
    """One that is known to hang does not hold up every turn. Its tools come when it does."""
    await server.revive()
    await server.run.is_loaded.wait()
    is_known_to_hang = any(each.startswith(server.did(server.run.lateness)[:-1]) for each in said)
    with suppress(TimeoutError):
        await asyncio.wait_for(server.run.is_settled.wait(), _SECOND_CHANCE_S if is_known_to_hang else None)


def _warning(server: "Server") -> SystemNote:
    words = server.run.last_words
    return SystemNote(
        "warning", server.did(server.run.problem) + " `zsx mcp` shows more." * bool(words), words
    )
