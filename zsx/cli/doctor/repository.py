"""The lines about the repository's own config, and about MCP servers. No server is started."""

from collections.abc import Iterator
from pathlib import Path

from zsx.agent.configuration import layers_at
from zsx.cli.doctor.checks import Check
from zsx.config.folders import Folders
from zsx.config.mcp_servers import McpServer
from zsx.core.errors import ZsxError
from zsx.core.tools import ToolError
from zsx.sessions.inputs import working_folder
from zsx.sessions.mcp_survey import configured
from zsx.tools.mcp.launching import Surroundings, filled
from zsx.tools.workspace import Workspace


def repository_checks(folders: Folders) -> Iterator[Check]:
    try:
        layers = layers_at(folders, cwd := working_folder())
    except ZsxError as error:
        yield Check("trust", "error", str(error))
        return
    if layers.waiting:
        yield Check("trust", "warning", f"{layers.standing} `zsx trust` shows it.")
    elif layers.exists:
        yield Check("trust", "ok", layers.standing)
    names = []
    for report in configured(layers):
        if report.status == "untried" and (problem := _obstacle(layers.settings.mcp[report.name], cwd)):
            yield Check("mcp", "warning", f"{report.name} {problem}.")
        else:
            names.append(report.name + ("" if report.status == "untried" else f" ({report.status})"))
    if names:
        yield Check("mcp", "ok", f"{', '.join(names)}. `zsx mcp` connects, and lists the tools.")


def _obstacle(server: McpServer, cwd: Path) -> str | None:
    try:
        filled(" ".join([server.url or "", *server.headers.values()]))
        if server.command:
            Surroundings(Workspace(cwd, frozenset(), ""), server).program(server.command)
    except ToolError as error:
        return str(error)
    return None
