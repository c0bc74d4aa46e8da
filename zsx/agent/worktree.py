"""What a worker does about its session's worktree before a turn: above all, the set-up command."""

import asyncio
import os
from contextlib import suppress
from itertools import takewhile
from pathlib import Path

from zsx.agent.scope import Scope
from zsx.config.settings import Worktrees
from zsx.core import events as ev
from zsx.core.errors import UsageError, ZsxError
from zsx.core.projects import SET_UP_MARK, set_up_job
from zsx.core.text import one_line
from zsx.core.tools import ToolError
from zsx.core.values import Worktree
from zsx.tools.job_log import newest_output

_LINES_OF_FAILURE = 10
_WAY_ON = (
    "Your prompt is kept. Send a message to go on without the set-up; the agent is told why it failed."
    " To run it again, change it under [worktrees] in config.toml first."
)


class SetUp:
    """One run of the command. As a job it has live output, can be stopped, and is found after a crash."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._end: ev.JobEnded | None = None
        self._is_over = asyncio.Event()

    def ended(self, end: ev.JobEnded) -> None:
        self._end = end
        note = ev.SystemNote("worktree", "The worktree is set up.", end.tail)
        self._scope.root.record(end, *((ev.WorktreeSetUp(), note) if _has_succeeded(end) else ()))
        self._is_over.set()

    async def run(self, line: str, timeout: float) -> None:
        jobs = self._scope.jobs
        try:
            job = await jobs.start(line, self)
        except ToolError as error:
            raise UsageError(f"The set-up command cannot start. {error}") from error
        try:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._is_over.wait(), timeout)
            is_late = self._end is None
        finally:
            await jobs.kill(job)
        assert self._end
        if not _has_succeeded(self._end):
            how = "was stopped" if self._end.killed else f"failed with status {self._end.exit_code}"
            how = f"took over {timeout:g} s (worktrees.setup_timeout)" if is_late else how
            tail = [f"  {line[-200:]}" for line in self._end.tail.splitlines()[-_LINES_OF_FAILURE:]]
            raise ZsxError("\n".join([f"The set-up command {how}.", *tail, _WAY_ON]))


async def prepare_worktree(scope: Scope) -> None:
    state = scope.root.state
    if state.worktree is None:
        _warn_if_just_removed(scope)
    elif not Path(state.worktree.path).is_dir():
        raise UsageError(
            f"This session's worktree, {state.worktree.path}, is gone. Put it back with `git worktree add -f` and"
            f" the branch {state.worktree.branch}, or run `zsx worktree rm {state.id[:8]}`"
            " to go on in the main checkout."
        )
    elif not state.worktree_is_set_up:
        await _set_up(scope, state.worktree)


async def _set_up(scope: Scope, worktree: Worktree) -> None:
    """One that was cut short starts again. One that failed would fail again, so the agent gets to mend it."""
    journal, settings = scope.root, scope.settings.worktrees
    command, earlier = _command(settings, worktree.repository), set_up_job(journal.state)
    to_top = "" if str(scope.cwd) == worktree.path else 'cd "$ZSX_WORKTREE" || exit; '
    line = f"{to_top}{command}{SET_UP_MARK}"
    if earlier:
        await scope.jobs.kill(earlier.id)  # if it outlived its worker, nobody can learn how it ends
    endings = [record.event for record in journal.log.read(journal.state.id, only=[ev.TurnEnded])]
    has_failed = any(isinstance(last, ev.TurnEnded) and last.outcome == "failed" for last in endings[-1:])
    if not command:
        # One that waits for trust still runs, before the first turn after it is given.
        if not any(
            each.key.startswith("worktrees.") and each.key.endswith(".setup") for each in scope.layers.waiting
        ):
            journal.record(ev.WorktreeSetUp())
    elif has_failed and earlier and earlier.command == line:
        message = f"Going on without the worktree's set-up, which failed: {command}"
        output = newest_output(Path(earlier.output_path))
        journal.record(ev.WorktreeSetUp(), ev.SystemNote("warning", message, output, for_model=True))
    else:
        journal.record(ev.SystemNote("worktree", f"Setting up the worktree: {one_line(command, 200)}"))
        await SetUp(scope).run(line, settings.setup_timeout)


def _command(settings: Worktrees, repository: str) -> str:
    for folder, own in settings.repositories.items():
        if own.setup is not None and os.path.realpath(os.path.expanduser(folder)) == repository:  # noqa: PTH111
            return own.setup.strip()
    return settings.setup.strip()


def _has_succeeded(end: ev.JobEnded) -> bool:
    return end.exit_code == 0 and not end.killed


def _warn_if_just_removed(scope: Scope) -> None:
    """Whoever sends this prompt may not be the one who removed it."""
    latest = (record.event for record in reversed(scope.root.state.messages))
    unanswered = takewhile(lambda event: not isinstance(event, ev.AssistantMessage), latest)
    if any(isinstance(event, ev.SystemNote) and event.kind == "worktree_removed" for event in unanswered):
        message = f"The worktree was removed, so this turn works in the main checkout, {scope.cwd}."
        scope.root.record(ev.SystemNote("warning", message))
