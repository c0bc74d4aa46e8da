"""What a session's agent has done, and what went wrong: a pure fold over its records."""

from collections import deque
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from zsx.core import events as ev
from zsx.core.repeats import Repeats
from zsx.core.text import clipped, one_line
from zsx.core.values import ToolCall

ERRORS_KEPT = 10
_DETAIL_LENGTH = 2000


class ToolUse(Struct, frozen=True):
    name: str
    seq: int = 0  # of its slowest call
    calls: int = 0
    errors: int = 0
    total_ms: int = 0
    longest_ms: int = 0


class Command(Struct):
    number: int
    command: str
    seq: int
    at: int
    status: Literal["running", "done", "failed", "stopped"] = "running"
    exit_code: int | None = None
    duration_ms: int = 0
    job: str | None = None


class ModifiedFile(Struct, frozen=True):
    path: str
    seq: int = 0  # of its last edit
    edits: int = 0
    added: int = 0  # lines
    removed: int = 0


class Failure(Struct, frozen=True):
    kind: Literal["tool", "retry", "limit", "turn", "other"]
    seq: int
    at: int
    message: str
    detail: str = ""


class Streak(Struct, frozen=True):
    """A call that gave the same result so many times, as the loop guard counts."""

    times: int
    tool: str
    subject: str
    seq: int


class Deeds:
    def __init__(self, repeat_window: int) -> None:
        self._window = repeat_window
        self._calls: dict[str, ToolCall] = {}  # that have no result yet
        self._start_afresh()

    def _start_afresh(self) -> None:
        self.tools: dict[str, ToolUse] = {}
        self.commands: list[Command] = []
        self.files: dict[str, ModifiedFile] = {}
        self.errors: deque[Failure] = deque(maxlen=ERRORS_KEPT)
        self.streak: Streak | None = None
        self.last_path: str | None = None
        self._running: dict[str, Command] = {}  # by call
        self._jobs: dict[str, Command] = {}
        self._answered: list[tuple[ToolCall, ev.ToolResult]] = []  # of the latest reply
        self._repeats = Repeats(self._window)

    def apply(self, record: ev.Record) -> None:
        seq, at = record.seq, record.at
        match event := record.event:
            case ev.AssistantMessage():
                self._calls.update((call.id, call) for call in event.tool_calls)
            case ev.ToolStarted(id) if id in self._calls and self._calls[id].is_shell:
                self._running[id] = self._started(self._calls[id].subject, seq, at)
            case ev.ToolResult():
                self._result(event, seq, at)
            case ev.UserMessage() | ev.TurnStarted():
                self._repeats = Repeats(self._window)
            case ev.SubagentEdited(path=path, diff=diff):
                self._edited(path, diff, seq)
            case ev.JobStarted():
                for command in [each for each in self._running.values() if each.command == event.command][:1]:
                    command.job, self._jobs[event.id] = event.id, command
            case ev.JobEnded() if job := self._jobs.pop(event.id, None):
                job.exit_code, job.duration_ms = event.exit_code, max(0, at - job.at)
                job.status = "stopped" if event.killed else "failed" if event.exit_code else "done"
            case ev.RetryScheduled():
                self._failed(Failure("retry", seq, at, event.reason))
            case ev.LimitReached():
                self._failed(Failure("limit", seq, at, event.reason))
            case ev.SystemNote("error"):
                self._failed(Failure("other", seq, at, event.message, event.detail))
            case ev.TurnEnded():
                self._turn_ended(event, seq, at)
            case ev.Forked():
                self._calls.clear()
            case ev.HistoryInherited():
                self._start_afresh()

    def _started(self, line: str, seq: int, at: int) -> Command:
        self.commands.append(command := Command(len(self.commands) + 1, line, seq, at))
        return command

    def _result(self, result: ev.ToolResult, seq: int, at: int) -> None:
        call, command = self._calls.pop(result.call_id, None), self._running.pop(result.call_id, None)
        if call is None and result.exit_code is not None:  # another agent's script ran it
            command = self._started(result.subject, seq, at)
        if command:
            command.seq = seq
            if command.job is None:
                command.status = "stopped" if result.halt else "failed" if result.is_error else "done"
                command.exit_code, command.duration_ms = result.exit_code, result.duration_ms
        use = self.tools.get(result.name) or ToolUse(result.name)
        self.tools[use.name] = ToolUse(
            use.name,
            seq if result.duration_ms >= use.longest_ms else use.seq,
            use.calls + 1,
            use.errors + result.has_failed,
            use.total_ms + result.duration_ms,
            max(use.longest_ms, result.duration_ms),
        )
        self.last_path = result.path or self.last_path
        if result.path is not None and result.diff is not None:
            self._edited(result.path, result.diff, seq)
        if result.has_failed:
            self._failed(Failure("tool", seq, at, f"{result.name} {result.subject}", result.output))
        if call:
            self._answered.append((call, result))
            if not self._calls:
                self._count_repeats(seq)

    def _count_repeats(self, seq: int) -> None:
        repeats, self._answered = self._repeats.take(self._answered), []
        if repeats and (most := repeats[0]).times > (self.streak.times if self.streak else 1):
            self.streak = Streak(most.times, most.call.name, one_line(most.call.subject), seq)

    def _edited(self, path: str, diff: str, seq: int) -> None:
        file, hunks = self.files.get(path) or ModifiedFile(path), diff.partition("@@")[2]
        added, removed = hunks.count("\n+"), hunks.count("\n-")
        self.files[path] = ModifiedFile(path, seq, file.edits + 1, file.added + added, file.removed + removed)

    def _turn_ended(self, ending: ev.TurnEnded, seq: int, at: int) -> None:
        self._calls.clear()
        if ending.outcome in ("success", "cancelled"):
            return
        message = one_line(ending.detail or ending.outcome)
        if told := [each for each in self.errors if each.kind == "other" and each.message == message]:
            self.errors.remove(told[-1])  # the note that told of this ending
        self._failed(Failure("turn", seq - 1, at, ending.detail or ending.outcome))

    def _failed(self, failure: Failure) -> None:
        message = one_line(failure.message)
        self.errors.append(replace(failure, message=message, detail=clipped(failure.detail, _DETAIL_LENGTH)))
