"""The shell commands that a session has left running in the background."""

import asyncio
import os
from collections.abc import Callable, Mapping
from pathlib import Path

from zsx.core.endings import orphan_ending
from zsx.core.events import JobEnded, JobOutput, JobStarted, StoredEvent, TransientEvent
from zsx.core.runtime import Job
from zsx.core.text import one_line, valid_text
from zsx.core.tools import ToolError
from zsx.tools.job_log import JobLog, newest_output
from zsx.tools.output import Capture, LiveTail
from zsx.tools.processes import start_shell
from zsx.tools.workspace import Workspace

MAX_RUNNING = 32
_FINISHED_KEPT = 32  # with their unread output; an older one's is read from its file
_ORPHAN_POLL_S = 1.0


class _StartedJob:
    def __init__(
        self, workspace: Workspace, command: str, path: Path, show: Callable[[TransientEvent], None]
    ) -> None:
        self.id = path.stem
        self.unread = Capture()
        self.end: JobEnded | None = None
        self._show = show
        self._log = JobLog(path)
        self._tail = LiveTail(self._publish)
        try:
            self.process = start_shell(workspace, command, self._hear, path)
        except BaseException:
            path.unlink()
            raise

    async def finish(self) -> JobEnded:
        try:
            exit_code = await self.process.finish()
        finally:
            self._tail.close()
        self.end = JobEnded(self.id, exit_code, self.process.stopped, self._tail.recent())
        self._tail.flush()
        return self.end

    def _hear(self, text: str) -> None:
        self.unread.add(text)
        self._log.add(text)
        self._tail.add(text)

    def _publish(self, tail: str) -> None:
        self._log.flush()
        self._show(JobOutput(self.id, tail))


class Jobs:
    def __init__(
        self,
        workspace: Workspace,
        folder: Path,
        record: Callable[[StoredEvent], None],
        show: Callable[[TransientEvent], None],
        on_end: Callable[[JobEnded, object], None],
        earlier: Mapping[str, Job] | None = None,
    ) -> None:
        self._workspace = workspace
        self._folder = folder
        self._record = record
        self._show = show
        self._on_end = on_end
        self._earlier = {} if earlier is None else earlier
        self._earlier_read: set[str] = set()
        self._orphans = {
            job.id: asyncio.create_task(self._watch_orphan(job))
            for job in self._earlier.values()
            if job.running and job.orphaned
        }
        self._started: dict[str, _StartedJob] = {}
        self._watchers: dict[str, asyncio.Task[None]] = {}  # of the running ones

    @property
    def running(self) -> int:
        return len(self._watchers)

    async def start(self, command: str, origin: object = None) -> str:
        if self.running >= MAX_RUNNING:
            raise ToolError(f"{MAX_RUNNING} jobs are running, which is the limit. End one with job_kill.")
        command = valid_text(command)
        path = self._folder / f"j{os.urandom(3).hex()}.log"
        try:
            job = _StartedJob(self._workspace, command, path, self._show)
        except OSError as error:
            raise ToolError(valid_text(f"The job cannot start: {error}.")) from error
        try:
            self._record(JobStarted(job.id, command, job.process.pid, str(path), job.process.started))
        except BaseException:
            job.process.abandon()
            path.unlink()
            raise
        job.process.let_run()
        self._started[job.id] = job
        self._watchers[job.id] = asyncio.create_task(self._watch(job, origin))
        return job.id

    async def kill(self, id: str) -> None:
        """Does nothing to a job that has ended."""
        self._require(id)
        if watcher := self._watchers.get(id):
            self._started[id].process.stop()
            await asyncio.shield(watcher)
        elif watcher := self._orphans.pop(id, None):
            watcher.cancel()
            await asyncio.shield(self._stop_orphan(self._earlier[id]))

    async def close(self) -> None:
        """Orphans are left as they were found."""
        for watcher in self._orphans.values():
            watcher.cancel()
        # One end that cannot be recorded must not keep the other jobs alive.
        await asyncio.gather(*map(self.kill, list(self._watchers)), return_exceptions=True)

    def status(self, id: str) -> str:
        self._require(id)
        end = self._started[id].end if id in self._started else self._earlier[id]
        if end is None or (isinstance(end, Job) and end.running):
            return f"Job {id} is running."
        if end.killed:
            return f"Job {id} was killed."
        if end.exit_code is None:
            return f"Job {id} ended when zsx stopped; its exit code is unknown."
        return f"Job {id} exited with code {end.exit_code}."

    def new_output(self, id: str) -> str:
        """What came since the last call. For an earlier worker's job, the first call gives its last part."""
        self._require(id)
        if job := self._started.get(id):
            unread, job.unread = job.unread, Capture()
            return unread.text()
        if id in self._earlier_read and id not in self._orphans:
            return ""
        self._earlier_read.add(id)
        return newest_output(Path(self._earlier[id].output_path))

    async def _watch(self, job: _StartedJob, origin: object) -> None:
        try:
            end = await job.finish()
        finally:
            del self._watchers[job.id]
        self._on_end(end, origin)
        self._started[job.id] = self._started.pop(job.id)  # so that they are in the order of their ends
        for old in [each for each in self._started.values() if each.end][:-_FINISHED_KEPT]:
            del self._started[old.id]
            if not old.unread.text():
                self._earlier_read.add(old.id)

    async def _watch_orphan(self, job: Job) -> None:
        from zsx.tools.orphans import is_running

        while await asyncio.to_thread(is_running, job):
            await asyncio.sleep(_ORPHAN_POLL_S)
        del self._orphans[job.id]
        for event in orphan_ending(job, killed=False):
            self._record(event)

    async def _stop_orphan(self, job: Job) -> None:
        from zsx.tools.orphans import stop_orphan

        await asyncio.to_thread(stop_orphan, job)
        for event in orphan_ending(job, killed=True):
            self._record(event)

    def _require(self, id: str) -> None:
        if id not in self._started and id not in self._earlier:
            known = ", ".join(list(dict.fromkeys([*self._earlier, *self._started]))[-10:])
            advice = f"The latest are: {known}." if known else "This session has started none."
            raise ToolError(f'There is no job "{one_line(id, 40)}". {advice}')
