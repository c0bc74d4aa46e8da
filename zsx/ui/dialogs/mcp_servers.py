"""The MCP servers that apply to the open session, with their tools or with what is wrong."""

import asyncio
import os
import sys
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE
from typing import TYPE_CHECKING

import msgspec

from zsx.agent.configuration import layers_at
from zsx.core.text import one_line
from zsx.sessions.mcp_survey import ServerReport, configured
from zsx.ui.dialogs.base import Scroll, ScrollingDialog
from zsx.ui.layout.blocks import plain_lines
from zsx.ui.rows import BOLD, Row, cell, paragraph, row, span

if TYPE_CHECKING:
    from zsx.ui.app import ZsxApp

_NAME_COLUMN = 32
_EXAMPLE = '[mcp.docs]\ncommand = "npx"\nargs = ["-y", "some-mcp-server"]'


class McpServers(ScrollingDialog):
    title = "MCP servers"
    context = "panels"
    placement = "sheet"
    width = 100

    def __init__(self, app: "ZsxApp") -> None:
        super().__init__(app)
        self.scroll = Scroll()
        self._cwd = Path(self.desk.folder)
        self._reports = configured(layers_at(self.desk.sessions.folders, self._cwd))
        self._survey: asyncio.Task[None] | None = None

    def opened(self) -> None:
        if any(report.status == "untried" for report in self._reports):
            self._survey = asyncio.create_task(self._connect())

    def closed(self) -> None:
        if self._survey:
            self._survey.cancel()

    async def _connect(self) -> None:
        """In a process of its own, as the client is slow to load and would double the app's memory."""
        folders, said = self.desk.sessions.folders, b""
        home = {"ZSX_HOME": str(folders.data)} if folders.config == folders.data else {}
        try:
            process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", "-m", "zsx", "mcp", "--json"),
                cwd=self._cwd,
                env=os.environ | home,
                stdin=DEVNULL,
                stdout=PIPE,
                stderr=PIPE,
            )
            try:
                listed, said = await process.communicate()
            finally:
                with suppress(ProcessLookupError):
                    process.terminate()
                await process.wait()
            self._reports = msgspec.json.decode(listed, type=list[ServerReport])
        except (OSError, msgspec.DecodeError) as error:
            self.app.close_dialog()
            why = said.decode(errors="replace") or str(error)
            self.desk.say(f"The servers could not be tried: {one_line(why)}", is_error=True)
        self.app.redraw()

    def rows(self, width: int, height: int) -> tuple[list[Row], list[Row]]:
        palette = self.desk.palette
        rows = [each for report in self._reports for each in (Row(), *self._server(report, width))][1:]
        if not rows:
            rows = [
                *paragraph("No server is set up. Add one to config.toml:", width, palette.text),
                Row(),
                *paragraph(_EXAMPLE, width, palette.info),
            ]
        shown = self.scroll.view(rows, width, max(2, height - 2), palette.muted)
        more = [("page_down", "more")] * self.scroll.overflows
        return shown, [Row(), *self.hints(width, *more, ("back", "close"))]

    def _server(self, report: ServerReport, width: int) -> list[Row]:
        palette = self.desk.palette
        mark, ink = {
            "connected": ("✓", palette.success),
            "failed": ("✗", palette.error),
            "untrusted": ("!", palette.warning),
            "disabled": ("–", palette.muted),
            "untried": ("◌", palette.muted),
        }[report.status]
        name = [span(f"{mark} ", ink), span(report.name, palette.text + BOLD)]
        standing = span("connecting…" if report.status == "untried" else report.headline, ink)
        rows = [row(width, [*name, span(f"  {report.target}", palette.muted)], [standing])]
        indent = span("  ", palette.text)
        for text, style in ((report.problem, ink), (report.output, palette.muted)):
            lines = plain_lines(text, max(1, width - 4), style) if text else []
            rows += [row(width, [indent, *line.segments]) for line in lines]
        column = min(_NAME_COLUMN, max((len(tool.name) for tool in report.tools), default=0))
        for tool in report.tools:
            about = span(f"  {one_line(tool.description, width)}", palette.muted)
            rows.append(row(width, [indent, cell(span(tool.name, palette.text), column), about]))
        return rows
