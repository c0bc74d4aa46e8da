"""bash, job_output and job_kill."""

from typing import Annotated

from msgspec import Meta

from zsx.core.tools import ToolOutcome
from zsx.tools.output import Capture, LiveTail
from zsx.tools.permissions.verdict import ALLOWED
from zsx.tools.processes import check_command, start_shell
from zsx.tools.tool import Arguments, Context, NonEmpty, OnOutput, Prepared, Tool
from zsx.tools.workspace import Workspace

DEFAULT_TIMEOUT = 120
MAX_TIMEOUT = 3600


class Bash(Arguments, frozen=True):
    command: NonEmpty
    timeout: Annotated[
        float, Meta(gt=0, le=MAX_TIMEOUT, description=f"Seconds; {DEFAULT_TIMEOUT} by default")
    ] = DEFAULT_TIMEOUT
    background: bool = False


class JobId(Arguments, frozen=True):
    id: NonEmpty


async def run_command(workspace: Workspace, command: str, timeout: float, on_output: OnOutput) -> ToolOutcome:
    capture, tail = Capture(), LiveTail(on_output)

    def hear(text: str) -> None:
        capture.add(text)
        tail.add(text)

    process = start_shell(workspace, command, hear)
    try:
        exit_code = await process.finish(timeout)
    finally:
        tail.close()
    lines = [capture.text() or "(no output)"]
    if process.stopped:
        lines.append(f"[Timed out after {timeout:g} s and was killed. Raise `timeout`, or set `background`.]")
        return ToolOutcome("\n".join(lines), is_error=True)
    if process.left_processes:
        lines.append("[The processes that it left running were ended. To keep one, set `background`.]")
    if exit_code:
        lines.append(f"[Exit code {exit_code}]")
    return ToolOutcome("\n".join(lines), is_error=exit_code != 0, exit_code=exit_code)


def _bash(bash: Bash, context: Context) -> Prepared:
    check_command(bash.command)

    async def run(on_output: OnOutput) -> ToolOutcome:
        if not bash.background:
            return await run_command(context.workspace, bash.command, bash.timeout, on_output)
        job = await context.jobs.start(bash.command, context.services)
        return ToolOutcome(f"Started job {job}. You will get a note when it ends.")

    return Prepared(context.policy.judge_command(bash.command), bash.command, run, side_effects=True)


def _job_output(job: JobId, context: Context) -> Prepared:
    async def run(_: OnOutput) -> ToolOutcome:
        output = context.jobs.new_output(job.id) or "(no new output)"
        return ToolOutcome(f"{context.jobs.status(job.id)}\n{output}")

    return Prepared(ALLOWED, job.id, run)


def _job_kill(job: JobId, context: Context) -> Prepared:
    async def run(_: OnOutput) -> ToolOutcome:
        await context.jobs.kill(job.id)
        return ToolOutcome(context.jobs.status(job.id))

    return Prepared(ALLOWED, job.id, run, side_effects=True)


TOOLS = (
    Tool(
        "bash",
        "Run a command in a fresh bash in the project folder, with no stdin or terminal. Long output is cut "
        "in the middle. What it starts ends with it: for servers and long work set `background` instead of "
        "using &, which gives a job id now and a note when it ends. For files prefer read, grep, glob and "
        "edit.",
        Bash,
        _bash,
    ),
    Tool(
        "job_output",
        "A background job's status and its output since you last asked. Do not poll: its end is announced.",
        JobId,
        _job_output,
        parallel=True,
    ),
    Tool("job_kill", "End a background job.", JobId, _job_kill),
)
