"""`mcp`."""

import asyncio
import shutil
import sys

import msgspec

from zsx.agent.configuration import layers_at
from zsx.cli.output import note, say, say_json
from zsx.config.folders import Folders
from zsx.core.text import one_line
from zsx.sessions.inputs import working_folder
from zsx.sessions.mcp_survey import ServerReport, survey

_MARKS = {"connected": "✓", "failed": "✗", "disabled": "–", "untrusted": "!"}
_NAME_COLUMN = 32


def list_servers(as_json: bool) -> int:
    folders, cwd = Folders.from_environment(), working_folder()
    reports = asyncio.run(survey(folders, cwd, layers_at(folders, cwd)))
    if as_json:
        say_json(msgspec.to_builtins(reports))
    elif reports:
        say("\n\n".join(map(_described, reports)))
    else:
        note(f"No MCP server is set up. Add an [mcp.NAME] with a command or a url to {folders.config_file}.")
    return int(any(report.status == "failed" for report in reports))


def _described(report: ServerReport) -> str:
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else 160
    column = min(_NAME_COLUMN, max((len(tool.name) for tool in report.tools), default=0))
    lines = [
        " · ".join(filter(None, [f"{_MARKS[report.status]} {report.name}", report.headline, report.target]))
    ]
    lines += filter(None, [report.problem, *report.output.split("\n")])
    for tool in report.tools:
        name = f"{one_line(tool.name, 128):<{column}}  "
        lines.append(name + one_line(tool.description, max(20, width - len(name) - 3)))
    return "\n  ".join(lines)
