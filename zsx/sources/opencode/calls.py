"""OpenCode's tools: what a call is about, and what its result means."""

import os
import re
from typing import Any

from zsx.core import events as ev
from zsx.core.diffs import MAX_DIFF
from zsx.core.text import clipped
from zsx.core.values import CallKind, PlanItem, SubagentStatus, ToolCall
from zsx.sources.edits import unified_diff
from zsx.sources.fields import first_text, objects, plan_of, questions, step_under_way
from zsx.sources.opencode.records import NO_TIMES, CallState, Failure, Part
from zsx.sources.scribe import Scribe, moment

_KINDS: dict[str, CallKind] = {"bash": "shell", "shell": "shell", "question": "question"}
_SUBJECTS = ("command", "pattern", "filePath", "path", "url", "query", "description", "name", "id", "code")
_PATCHED = re.compile(r"^\*\*\* (?:Add|Update|Delete) File: *(.+)", re.MULTILINE)
_JOB_OUTPUT = re.compile(r"^Output is streaming to: (.+)", re.MULTILINE)
_REFUSALS = (
    "The user rejected permission to use this specific tool call.",
    "The user dismissed this question",
)


class Call:
    def __init__(self, part: Part) -> None:
        self._state = state = part.state or CallState()
        self._arguments: dict[str, Any] = state.input if isinstance(state.input, dict) else {}
        self._metadata = state.metadata or {}
        self._id, self._name = part.call_id or part.id or "", part.tool or part.name or "tool"
        times = state.time or part.time or NO_TIMES
        self.started_at = moment(times.start or times.ran or times.created)
        self.ended_at = moment(times.end or times.completed)
        self.is_written = state.status not in ("pending", "streaming")
        self.has_ended = state.status in ("completed", "error")

    @property
    def was_refused(self) -> bool:
        """By the user, with no word on what to do instead. That ends the turn."""
        return self._error.endswith(_REFUSALS)

    @property
    def child(self) -> str | None:
        """The session of the subagent that it started."""
        if self._name not in ("task", "subagent"):
            return None
        return first_text(self._metadata, "sessionId", "sessionID") or None

    @property
    def subject(self) -> str:
        arguments = self._arguments
        if self._name == "question":
            return questions(arguments)
        if self._name == "todowrite":
            return step_under_way(self._plan())
        if patch := first_text(arguments, "patchText"):
            return ", ".join(_PATCHED.findall(patch))
        return (
            first_text(arguments, "description")
            if self._name == "task"
            else first_text(arguments, *_SUBJECTS)
        )

    @property
    def output(self) -> str:
        state = self._state
        pieces = [piece.text or piece.placeholder * bool(piece.mime) for piece in state.content or ()]
        files = [piece.placeholder for piece in state.attachments or ()]
        printed = first_text(self._metadata, "output") if state.output is None else str(state.output)
        return "\n".join(filter(None, [*(pieces or [printed]), *files, self._error]))

    def part(self) -> ToolCall:
        return Scribe.call(
            self._id, self._name, self._arguments, self.subject, _KINDS.get(self._name, "other")
        )

    def report(self, out: Scribe, is_inherited: bool) -> None:
        """The jobs and subagents in a fork's copied history are not its own."""
        failed, output = self._state.status == "error", self.output
        code = exit_code(self._metadata) if _KINDS.get(self._name) == "shell" else None
        edits = [] if failed else self._edits(out.thread.cwd)
        path, diff = edits[0] if edits else (None, None)
        out.result(
            self._id,
            output,
            is_error=failed or bool(code),
            path=path,
            diff=diff,
            exit_code=code,
            subagent=self.child,
            subject=path if path and edits[1:] else "",
        )
        for number, (path, diff) in enumerate(edits[1:], 2):
            out.result(f"{self._id}#{number}", "", path=path, diff=diff, name=self._name, subject=path)
        if self._name == "todowrite" and not failed:
            out.emit(ev.PlanUpdated(self._plan()))
        if is_inherited:
            return
        goes_on = self._metadata.get("status") == "running" or self._metadata.get("background") is True
        if self.child:
            ending: SubagentStatus = "cancelled" if self._metadata.get("interrupted") else "failed"
            out.subagent(self.child, ending if failed else "running" if goes_on else "done", self.subject)
        elif goes_on and not failed and (job := first_text(self._metadata, "shellID")):
            file = _JOB_OUTPUT.search(output)
            out.emit(ev.JobStarted(job, self.subject, 0, file[1] if file else ""))

    @property
    def _error(self) -> str:
        error = self._state.error
        return error.text if isinstance(error, Failure) else error or ""

    def _plan(self) -> tuple[PlanItem, ...]:
        return plan_of(self._arguments.get("todos"), "content")

    def _edits(self, cwd: str) -> list[tuple[str, str]]:
        """Each changed file with its diff."""
        arguments, metadata = self._arguments, self._metadata
        path, files = first_text(arguments, "filePath", "path"), objects(metadata.get("files"))
        if self._name in ("apply_patch", "patch"):
            edits = [(first_text(file, "movePath", "filePath", "file"), _diff(file)) for file in files]
        elif self._name in ("edit", "multiedit"):
            diff = "".join(map(_diff, files or objects(metadata.get("results")) or [metadata]))
            old, new = first_text(arguments, "oldString"), first_text(arguments, "newString")
            edits = [(path, diff or unified_diff(path, old, new))]
        elif self._name == "write":  # what it replaced is not recorded
            edits = [(path, _diff(metadata) or unified_diff(path, "", first_text(arguments, "content")))]
        else:
            edits = []
        return [(os.path.normpath(os.path.join(cwd, path)), diff) for path, diff in edits if path]


def exit_code(metadata: dict[str, Any]) -> int | None:
    return code if isinstance(code := metadata.get("exit"), int) else None


def _diff(holder: dict[str, Any]) -> str:
    diff = first_text(holder, "patch", "diff")
    return clipped(diff.partition("=\n")[2] if diff.startswith("Index: ") else diff, MAX_DIFF)
