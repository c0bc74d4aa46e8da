"""The MCP servers that apply in a folder, and how each of them fares."""

import shlex
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from zsx.config.endpoints import key_variables
from zsx.config.folders import Folders
from zsx.config.layers import Layers
from zsx.core.figures import plural
from zsx.core.keys import without_keys
from zsx.core.text import one_line

Standing = Literal["connected", "failed", "disabled", "untrusted", "untried"]


class ToolReport(Struct, frozen=True):
    name: str
    model_name: str
    description: str


class ServerReport(Struct, frozen=True):
    name: str
    status: Standing
    command: str | None = None  # these two as written, with no variable filled in
    url: str | None = None
    problem: str | None = None
    output: str = ""  # the end of its log
    tools: tuple[ToolReport, ...] = ()

    @property
    def headline(self) -> str:
        return plural(len(self.tools), "tool") if self.status == "connected" else self.status

    @property
    def target(self) -> str:
        return one_line(self.command or self.url or "")


def configured(layers: Layers) -> list[ServerReport]:
    """This starts nothing."""
    reports = [
        ServerReport(
            name,
            "untried" if each.enabled else "disabled",
            without_keys(shlex.join([each.command, *each.args])) if each.command else None,
            each.url and without_keys(each.url),
        )
        for name, each in layers.settings.mcp.items()
    ]
    waiting = {each.key.split(".")[1] for each in layers.waiting if each.key.startswith("mcp.")}
    problem = "The repository's settings for it wait until you trust them: `zsx trust`, or /trust in the app."
    reports += [ServerReport(one_line(name, 40), "untrusted", problem=problem) for name in waiting]
    return sorted(reports, key=lambda report: report.name)


async def survey(folders: Folders, cwd: Path, layers: Layers) -> list[ServerReport]:
    """Each server is started as a session would start it, and ended again."""
    from zsx.tools.mcp.servers import Servers
    from zsx.tools.workspace import Workspace

    hidden = key_variables(layers.settings) | key_variables(layers.users)
    servers = Servers(Workspace(cwd, hidden, ""), folders.cache / "mcp")

    def tried(report: ServerReport) -> ServerReport:
        server = servers.by_name[report.name]
        if not server.is_up:
            return replace(
                report, status="failed", problem=f"It {server.run.problem}.", output=server.run.last_words
            )
        tools = (ToolReport(tool.name, tool.spec.name, tool.spec.description) for tool in server.tools)
        return replace(report, status="connected", tools=tuple(tools))

    try:
        await servers.update(layers.settings.mcp)
        return [tried(each) if each.status == "untried" else each for each in configured(layers)]
    finally:
        await servers.close()
