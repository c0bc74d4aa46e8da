"""What config.toml says of MCP servers."""

from collections.abc import Iterator

from zsx.config.tables import Table
from zsx.config.toml_files import dotted


class McpServer(Table, frozen=True):
    command: str | None = None
    url: str | None = None


def server_problems(servers: dict[str, McpServer]) -> Iterator[str]:
    for name, server in servers.items():
        if (server.command is None) == (server.url is None):
            yield f"{dotted(['mcp', name])} needs either a command or a url."
