"""What config.toml says of MCP servers."""

import re
from collections.abc import Iterator

from zsx.config.tables import VARIABLE_NAME, Positive, Seconds, Table, name_problems, nul_problems
from zsx.config.toml_files import dotted

VARIABLE = re.compile(rf"\$\{{({VARIABLE_NAME})\}}")
# With no doubled or trailing underscore, `mcp__NAME__TOOL` can belong to one server only.
_NAME = re.compile(r"[A-Za-z0-9]+([_-][A-Za-z0-9]+)*")
_LONGEST_NAME = 32


class McpServer(Table, frozen=True):
    """In `env`, `url` and `headers`, ${NAME} stands for that environment variable. Times are in seconds."""

    command: str | None = None
    args: tuple[str, ...] = ()
    env: dict[str, str] = {}
    cwd: str | None = None
    url: str | None = None
    headers: dict[str, str] = {}
    enabled: bool = True
    tools: tuple[str, ...] = ("*",)
    start_timeout: Positive = 30.0
    call_timeout: Positive = 120.0
    idle_timeout: Seconds = 600.0


def server_problems(servers: dict[str, McpServer]) -> Iterator[str]:
    for name, server in servers.items():
        table = dotted(["mcp", name])
        if len(name) > _LONGEST_NAME or not _NAME.fullmatch(name):
            yield f"{table}: a name has up to {_LONGEST_NAME} letters and digits, with a single - or _ between."
        if bool(server.command) == bool(server.url):
            yield f"{table} needs either a command or a url."
        foreign = ("args", "env", "cwd") if server.url else ("headers",)
        for key in (key for key in foreign if getattr(server, key)):
            yield f"{table}.{key} is for a server with a {'command' if server.url else 'url'}. Remove it."
        if server.url and not re.fullmatch(r"(https?://[^\s/]|\$\{)\S*", server.url):
            yield f"{table}.url must be a URL that starts with http:// or https://."
        yield from name_problems(["mcp", name, "env"], server.env)
        yield from name_problems(["mcp", name, "headers"], server.headers, r"[\w-]+")
        yield from nul_problems(table, server.command, server.cwd, *server.args, *server.env.values())
