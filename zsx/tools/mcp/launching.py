"""What one start of a server is made of: its secrets, its surroundings, and the log of what it says."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from zsx.config.mcp_servers import VARIABLE, McpServer
from zsx.core.keys import KeyFilter
from zsx.core.tools import ToolError
from zsx.tools.job_log import JobLog
from zsx.tools.output import LiveTail
from zsx.tools.workspace import Workspace, located

# A server is somebody else's program, so it inherits only what programs need to run and reach the network.
_INHERITED = frozenset(
    {"HOME", "LOGNAME", "USER", "PATH", "SHELL", "TERM", "LANG", "TZ", "TMPDIR", "DISPLAY", "WAYLAND_DISPLAY"}
    | {"HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS"}
)
_INHERITED_FAMILIES = ("LC_", "XDG_", "ZSX_")
_SHORTEST_SECRET = 6


def filled(text: str) -> str:
    """With the value of each ${NAME}."""
    if missing := [name for name in VARIABLE.findall(text) if name not in os.environ]:
        raise ToolError(f"needs {missing[0]}, which was not set where zsx started. Export it")
    return VARIABLE.sub(lambda match: os.environ[match[1]].strip(), text)


def masked(text: str, server: McpServer) -> str:
    """For what zsx stores of a server's complaints, which may repeat what it was given."""
    for name in VARIABLE.findall(
        " ".join([server.url or "", *server.env.values(), *server.headers.values()])
    ):
        if len(value := os.environ.get(name, "").strip()) >= _SHORTEST_SECRET:
            text = text.replace(value, f"${{{name}}}")
    return text


class Surroundings(Workspace):
    """Where a server's command runs."""

    def __init__(self, session: Workspace, server: McpServer) -> None:
        super().__init__(located(session.root, server.cwd or "."), session.hidden_variables, session.session)
        self._environment = {
            name: value
            for name, value in session.environment().items()
            if name.upper() in _INHERITED or name.startswith(_INHERITED_FAMILIES)
        } | {name: filled(value) for name, value in server.env.items()}
        if not self.root.is_dir():
            raise ToolError(f"cannot start, as {self.root} is not a folder. Check its cwd")

    def environment(self) -> dict[str, str]:
        return self._environment

    def program(self, command: str) -> str:
        written = str(located(self.root, command)) if "/" in command else command
        if found := shutil.which(written, path=self._environment.get("PATH")):
            return found
        fix = "Put its arguments in args" if " " in command else "Install it, or check its command"
        raise ToolError(f'cannot start, as there is no program "{command}". {fix}')


class ServerLog:
    """A server's stderr, and whatever on its stdout was no message. It is made once there is something to hold."""

    def __init__(self, path: Path, server: McpServer) -> None:
        self.path = path
        self._server = server
        self._file: JobLog | None = None
        self._filter = KeyFilter()
        self._tail = LiveTail(self._write)

    @property
    def recent(self) -> str:
        return self._tail.recent()

    def add(self, text: str, *, is_last: bool = False) -> None:
        text = self._filter.passed(masked(text, self._server), is_last=is_last)
        if not text:
            return
        with suppress(OSError):
            if self._file is None:
                self.path.unlink(missing_ok=True)
                self._file = JobLog(self.path)
            self._file.add(text)
        self._tail.add(text)

    def close(self) -> None:
        self.add("", is_last=True)
        self._tail.flush()
        self._tail.close()

    def _write(self, _: str) -> None:
        if self._file:
            self._file.flush()
