"""grep and glob. They run in a child process: a regex that backtracks holds the GIL and cannot be cancelled."""

import json
import sys
from pathlib import Path, PurePosixPath

import zsx
from zsx.core.text import one_line
from zsx.core.tools import ToolError, ToolOutcome
from zsx.tools.globs import has_wildcard
from zsx.tools.processes import Process
from zsx.tools.tool import Arguments, Context, NonEmpty, OnOutput, Prepared, Tool
from zsx.tools.workspace import Target

TIMEOUT_SECONDS = 30
MAX_PATTERN = 2000
# With -I, no module in the project can stand in for one that the search imports.
_PYTHON = (sys.executable, "-I", "-X", "utf8", "-W", "ignore", "-c")
_PROGRAM = "import sys; sys.path.append(sys.argv[1]); from zsx.tools.searching import main; main(sys.argv[2])"


class Search(Arguments, frozen=True):
    pattern: NonEmpty
    path: str = "."


def _grep(search: Search, context: Context) -> Prepared:
    return _prepare("grep", search.pattern, search.path, context)


def _glob(search: Search, context: Context) -> Prepared:
    """The folders that a pattern starts with are part of the path, so that the rules see where it leads."""
    if "/" not in search.pattern.rstrip("/"):
        return _prepare("glob", f"**/{search.pattern}", search.path, context)
    *folders, last = PurePosixPath(search.pattern).parts or ("*",)
    fixed = next((at for at, part in enumerate(folders) if has_wildcard(part) or "{" in part), len(folders))
    start = "" if search.pattern.startswith("~/") else search.path
    path = str(PurePosixPath(start, *folders[:fixed]))
    return _prepare("glob", "/".join([*folders[fixed:], last]), path, context)


def _prepare(tool: str, pattern: str, path: str, context: Context) -> Prepared:
    if len(pattern) > MAX_PATTERN:
        raise ToolError(f"The pattern is over {MAX_PATTERN:,} characters. Search for a part of it.")
    workspace = context.workspace
    target = Target(workspace, path)
    request = {
        "tool": tool,
        "pattern": pattern,
        "root": str(workspace.root),
        "written": str(target.written),
        "deny": list(context.policy.deny),
    }

    async def run(_: OnOutput) -> ToolOutcome:
        target.require_unmoved()
        chunks: list[str] = []
        argv = [*_PYTHON, _PROGRAM, str(Path(zsx.__file__).parents[1]), json.dumps(request)]
        process = Process(workspace, argv, chunks.append)
        status = await process.finish(TIMEOUT_SECONDS)
        output = "".join(chunks).rstrip("\n")
        if process.stopped:
            advice = f"[Stopped after {TIMEOUT_SECONDS} s. Simplify the pattern, or narrow `path`.]"
            return ToolOutcome(f"{output}\n{advice}".lstrip(), is_error=True)
        if status:
            raise ToolError(
                one_line(output.rpartition("\n")[2]) or f"The search failed with status {status}."
            )
        return ToolOutcome(output, path=target.name)

    subject = context.call.subject if target.subject == "." else f"{pattern} in {target.subject}"
    return Prepared(context.policy.judge_path(tool, target.written), subject, run)


TOOLS = (
    Tool(
        "grep",
        "Search file contents by line with a Python regex; start it with (?i) to ignore case. `path` is a "
        "file or folder (default: the project). Gives path:line:text. Skips binary and git-ignored files.",
        Search,
        _grep,
        parallel=True,
    ),
    Tool(
        "glob",
        "List files by name: `*.py` at any depth, `src/**/*.{ts,tsx}`, `./*` for one folder. `path` is the "
        "folder to start from (default: the project). Skips git-ignored files.",
        Search,
        _glob,
        parallel=True,
    ),
)
