"""A child process in a session of its own, which leaves nothing running when it is over.

If zsx dies, a guard ends a foreground command, and keeps a job going by taking its output.
"""

import asyncio
import codecs
import os
import shutil
import signal
import subprocess
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, TYPE_CHECKING

from zsx.core.keys import KeyFilter
from zsx.core.tools import ToolError
from zsx.tools.workspace import Workspace

if TYPE_CHECKING:
    import psutil

MAX_COMMAND_BYTES = 100_000  # Linux takes no argument over 128 KiB
_READ_BYTES = 1 << 16
# A flood is read in bursts, so that it leaves the processor and the GIL to the other threads.
_BURST_BYTES = 1 << 20
_REST_SECONDS = 0.01
_LINGER_SECONDS = 0.25
GRACE_SECONDS = 1.0
POLL_SECONDS = 0.01
JOB_VARIABLE = "ZSX_JOB"
# A guard's stdin closes when this process dies, however it dies.
# It stops as soon as the group is gone, before the number can be another's.
_END_GROUP = (
    'read _; kill -s TERM -- "-$0" || exit;'
    ' for _ in 0 1 2 3 4 5 6 7 8 9; do sleep 0.1; kill -s 0 -- "-$0" || exit; done; kill -s KILL -- "-$0"'
)
# Its stdout is the reading end of the job's output. The file gains 2 MB at most.
_KEEP_OUTPUT = 'read _; exec <&1 >/dev/null 2>&1; dd bs=256 count=8192 >>"$0"; exec cat'
# A command waits for a line that comes once its guard stands, so that it never runs unguarded.
_GATE = 'read -r _ && exec "$0" -c -- "$1" </dev/null'


_running: set[int] = set()


def is_run_by_tool(pid: int) -> bool:
    """Whether the process descends from a command that runs here, or is in the session of one."""
    if not (pid and _running):
        return False
    import psutil

    with suppress(psutil.Error, OSError):
        process = psutil.Process(pid)
        return any(os.getsid(each.pid) in _running for each in (process, *process.parents()))
    return False


def is_alive(process: "psutil.Process") -> bool:
    import psutil

    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def check_command(command: str) -> None:
    if "\0" in command:
        raise ToolError("The command holds a NUL character. Write it as an escape, such as printf '\\0'.")
    if len(command.encode(errors="replace")) > MAX_COMMAND_BYTES:
        raise ToolError(f"The command is over {MAX_COMMAND_BYTES:,} bytes. Put it in a file and run that.")


def start_shell(
    workspace: Workspace, command: str, on_text: Callable[[str], None], job_log: Path | None = None
) -> "Process":
    check_command(command)
    bash = shutil.which("bash") or shutil.which("bash", path=os.defpath)
    if bash is None:
        raise ToolError("bash was not found. Install it, or add its folder to PATH.")
    return Process(workspace, [bash, "-c", _GATE, bash, command], on_text, job_log)


class Process:
    """Starts at once, so that no cancellation can fall between the start and `finish`, which must follow."""

    def __init__(
        self,
        workspace: Workspace,
        argv: Sequence[str],
        on_text: Callable[[str], None],
        job_log: Path | None = None,
    ) -> None:
        workspace.require_root()
        self.stopped = False
        self.left_processes = False
        self._on_text = on_text
        self._loop = asyncio.get_running_loop()
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._filter = KeyFilter()
        self._over = asyncio.Event()
        self._drained = asyncio.Event()
        self._burst = 0
        self._rest: asyncio.TimerHandle | None = None
        self._known: set[psutil.Process] = set()
        mark = {JOB_VARIABLE: job_log.stem} if job_log else {}
        self._child = _spawn(argv, workspace.root, workspace.environment() | mark, subprocess.PIPE)
        self.pid = self._child.pid
        assert self._child.stdin is not None and self._child.stdout is not None
        self._output = self._child.stdout
        try:
            guard = [_KEEP_OUTPUT, str(job_log)] if job_log else [_END_GROUP, str(self.pid)]
            output = self._output if job_log else subprocess.DEVNULL
            self._guard = _spawn(["/bin/sh", "-c", *guard], Path("/"), {"PATH": os.defpath}, output)
        except OSError:
            with self._child:
                os.killpg(self.pid, signal.SIGKILL)
            raise
        self.started = _start_time(self.pid)
        _running.add(self.pid)
        self._gate = self._child.stdin
        self._listen()
        threading.Thread(target=self._reap, name=f"zsx-reap-{self.pid}", daemon=True).start()
        if job_log is None:
            self.let_run()

    def let_run(self) -> None:
        """A job waits for this, as one that outlived zsx before it was logged could never be found."""
        with suppress(BrokenPipeError), self._gate:
            self._gate.write(b"\n")

    def stop(self) -> None:
        """Makes `finish` end the process."""
        self.stopped = self.stopped or self._child.returncode is None
        self._over.set()

    async def finish(self, timeout: float | None = None) -> int:
        """Wait for the exit, a `stop` or the timeout; end what still runs; give the status as a shell would."""
        try:
            try:
                if not await _set_within(self._over, timeout):
                    self.stop()
                if not self.stopped:
                    # Not until the end of the output: a grandchild may hold the pipe for ever.
                    await _set_within(self._drained, _LINGER_SECONDS)
                    self.left_processes = bool(self._survivors())
            finally:
                await self._terminate()
            await _set_within(self._drained, _LINGER_SECONDS)
        finally:
            self.abandon()
        status = self._child.returncode
        status = -signal.SIGKILL if status is None else status
        return 128 - status if status < 0 else status

    def abandon(self) -> None:
        """Kill everything without waiting, and stop listening."""
        if self._output.closed:
            return
        self._signal(signal.SIGKILL)
        _running.discard(self.pid)
        if self._rest:
            self._rest.cancel()
        self._loop.remove_reader(self._output)
        if held := self._filter.passed("", is_last=True):
            self._on_text(held)
        self._output.close()
        self._gate.close()
        with self._guard:
            self._guard.kill()

    async def _terminate(self) -> None:
        for number in (signal.SIGTERM, signal.SIGKILL):
            self._signal(number)
            deadline = self._loop.time() + GRACE_SECONDS
            while (self._child.returncode is None or self._survivors()) and self._loop.time() < deadline:
                await asyncio.sleep(POLL_SECONDS)

    def _signal(self, number: int) -> None:
        import psutil

        survivors = self._survivors()
        if not survivors:
            return
        pids = {process.pid for process in survivors}
        # A descendant with a session of its own is found only by its parent, so look before that dies.
        for process in survivors:
            with suppress(psutil.Error):
                if process.ppid() not in pids:
                    self._known.update(process.children(recursive=True))
        with suppress(OSError):
            os.killpg(self.pid, number)
        for process in self._known:
            with suppress(psutil.Error, OSError):
                if os.getpgid(process.pid) != self.pid:
                    process.send_signal(number)

    def _survivors(self) -> list["psutil.Process"]:
        """All of the session, not only the group: `timeout` and job control make groups of their own."""
        import psutil

        for pid in psutil.pids():
            with suppress(psutil.Error, OSError):
                if os.getsid(pid) == self.pid:
                    self._known.add(psutil.Process(pid))
        return list(filter(is_alive, self._known))

    def _reap(self) -> None:
        self._child.wait()
        with suppress(RuntimeError):  # the loop has closed
            self._loop.call_soon_threadsafe(self._over.set)

    def _listen(self) -> None:
        self._loop.add_reader(self._output, self._read)

    def _read(self) -> None:
        # The pipe is left blocking for a job's guard. Nothing else reads it meanwhile, so this never waits.
        data = os.read(self._output.fileno(), _READ_BYTES)
        self._burst += len(data)
        if not data:
            self._loop.remove_reader(self._output)
            self._drained.set()
        elif self._burst >= _BURST_BYTES:
            self._burst = 0
            self._loop.remove_reader(self._output)
            self._rest = self._loop.call_later(_REST_SECONDS, self._listen)
        if text := self._filter.passed(self._decoder.decode(data, final=not data), is_last=not data):
            self._on_text(text)


def _spawn(
    argv: Sequence[str], cwd: Path, environment: dict[str, str], stdout: int | IO[bytes]
) -> "subprocess.Popen[bytes]":
    return subprocess.Popen(
        argv,
        cwd=cwd,
        env=environment,
        stdin=subprocess.PIPE,
        stdout=stdout,
        stderr=subprocess.STDOUT,
        start_new_session=True,
    )


def _start_time(pid: int) -> float:
    import psutil

    try:
        return psutil.Process(pid).create_time()
    except psutil.Error:
        return 0.0


async def _set_within(event: asyncio.Event, seconds: float | None) -> bool:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
    return event.is_set()
