"""Turning an OpenCode session's rows into events."""

import re
from typing import Any

import msgspec

from zsx.core import events as ev
from zsx.core.values import Outcome
from zsx.sources.opencode.calls import exit_code
from zsx.sources.opencode.records import NO_TIMES, Message, Part, Piece, Row, Session
from zsx.sources.opencode.rows import PART_ROW
from zsx.sources.opencode.step import Purpose, Step, end_with
from zsx.sources.opencode.usage import Version, release, spend
from zsx.sources.scribe import UNKNOWN_MODEL, Reader, Scribe, moment

_row = msgspec.json.Decoder(Row)
_part = msgspec.json.Decoder(Part)

_KNOWN_PARTS = frozenset(
    {"text", "reasoning", "tool", "file", "agent", "subtask", "compaction"}
    | {"step-start", "step-finish", "snapshot", "patch", "retry"}
)
_BOOKKEEPING = frozenset({"system", "skill", "agent-switched", "model-switched", "location-switched"})
_OUTCOMES: dict[str | None, Outcome] = {"failed": "failed", "interrupted": "cancelled"}
_MENTIONED = ("text/plain", "application/x-directory")  # the prompt's text names these already
_USER_SHELL = "The following tool was executed by the user"
_UNTITLED = re.compile(r"(New|Child) session - \d{4}-\d\d-\d\dT[\d:.]+Z")
_SUBAGENT_TITLE = re.compile(r"(.*) \(@(\S+) subagent\)", re.DOTALL)
_TASK_NOTICE = re.compile(r"<task [^>]*>\s*<summary>(.*?)</summary>")
_STEERING_MS = 60_000  # a prompt this soon after a step joins its turn; a later one finds that turn dead


class OpenCodeReader(Reader):
    version: Version = ()
    parts: list[Part] = msgspec.field(default_factory=list)
    parts_of: str | None = None
    step: Any = None  # the latest Step, until it is known what follows it
    model: str = UNKNOWN_MODEL
    asked_for: Purpose = "reply"
    prompt: str = ""
    expects_replay: bool = False
    is_inheriting: bool = False

    def feed(self, row: bytes, out: Scribe) -> None:
        if out.usage_only and row.startswith(PART_ROW) and b"step-finish" not in row:
            return
        record = _row.decode(row)
        if record.id != self.parts_of:
            self.parts, self.parts_of = [], record.id
        if record.part:
            self._gather(record.part, out)
        elif record.message:
            self._take(record, record.message, out)
        elif record.session:
            self._open(record, record.session, out)
        elif record.id is None:
            self._close_step(out, is_over=False)
            self._leave_history(out)

    def _gather(self, part: Part, out: Scribe) -> None:
        if part.type in _KNOWN_PARTS:
            self.parts.append(part)
        else:
            out.unknown(f"part {part.type}")

    def _open(self, record: Row, session: Session, out: Scribe) -> None:
        thread, times, title = out.thread, session.time or NO_TIMES, session.title or ""
        thread.native_id = record.id or session.id or ""
        thread.cwd = session.directory or session.location.directory or record.cwd or ""
        thread.owner, thread.parent = session.parent_id or None, session.fork.session_id
        thread.begun_at, thread.archived = moment(times.created), bool(times.archived)
        if thread.owner:
            match = _SUBAGENT_TITLE.fullmatch(title)
            title, thread.role = match.groups() if match else (title, session.agent or thread.role)
        self.version = release(session.version)
        out.time(times.created)
        if not _UNTITLED.match(title):
            out.title(title)

    def _take(self, record: Row, message: Message, out: Scribe) -> None:
        if message.parts is not None:
            out.unknown("message with its parts inside")
            return
        for part in [] if out.usage_only else [_part.decode(raw) for raw in message.content or ()]:
            self._gather(part, out)
        kind, id = record.type or message.role or "", record.id or ""
        at = moment((message.time or NO_TIMES).created) or moment(record.created)
        is_inherited = 0 < at < out.thread.begun_at  # a fork's copies have new ids, but their old times
        at = at or out.pad.at
        if self.step and kind not in ("assistant", "idle") and self.step.was_running(at):
            self.step.play(out, until=at)
        else:
            self._close_step(out, is_over=True)
        if not is_inherited:
            self._leave_history(out)
        self.is_inheriting, is_soon = is_inherited, at - out.pad.at < _STEERING_MS
        out.time(at)
        if kind == "assistant":
            self._begin_step(id, message, at, out)
        elif kind == "user":
            self._hear(message, bool(self.step) or is_soon, out)
        elif kind == "compaction":
            self._compact(id, message, out)
        else:
            self._notice(kind, message, out)
        if is_inherited:
            self._close_step(out, is_over=True)
            out.inherited()

    def _leave_history(self, out: Scribe) -> None:
        """A fork can be made in the middle of a turn, which does not go on in it."""
        if self.is_inheriting:
            self.is_inheriting = False
            out.end_turn()

    def _begin_step(self, id: str, message: Message, at: int, out: Scribe) -> None:
        purpose, self.asked_for = self.asked_for, "reply"
        if (message.summary is True) != purpose.endswith("compaction"):
            purpose = "compaction" if message.summary is True else "reply"
        self.expects_replay &= purpose != "reply"
        self.model = message.model_name or self.model
        if purpose == "reply":
            out.model(message.model_name)
        if purpose != "shell":
            out.start_turn()
        self.step = Step(id, message, self.parts, at, purpose, self.is_inheriting)

    def _close_step(self, out: Scribe, is_over: bool) -> None:
        step, self.step = self.step, None
        if step is None:
            return
        step.play(out)
        latest = out.pad.at
        if not self.is_inheriting:
            out.time(step.ended_at)
            spend(
                step.id,
                step.message,
                step.parts,
                self.model,
                self.version,
                is_over and not step.is_finished,
                out,
            )
        out.time(latest)
        if is_over or step.is_finished:
            step.conclude(out)

    def _hear(self, message: Message, joins: bool, out: Scribe) -> None:
        """OpenCode also speaks in the user's name: to compact, to go on after that, and to pass on news."""
        for part in self.parts:
            if part.type == "compaction":
                self.asked_for = "auto-compaction" if part.auto else "compaction"
                self.expects_replay = bool(part.overflow)
            elif part.type == "subtask":
                out.emit(
                    ev.SystemNote("command", f"/{part.command}" if part.command else part.description or "")
                )
            elif part.synthetic and part.text == _USER_SHELL:
                self.asked_for = "shell"
            elif part.synthetic and (notice := _TASK_NOTICE.match(part.text or "")):
                out.emit(ev.SystemNote("subagent", notice[1]))
        texts = [
            part.text for part in self.parts if part.type == "text" and not (part.synthetic or part.ignored)
        ]
        files: list[Piece] = [*(part for part in self.parts if part.type == "file"), *(message.files or ())]
        lines = [_unquoted(text.strip()) for text in (message.text, *texts) if text and text.strip()]
        lines += [file.placeholder for file in files if not lines or file.mime not in _MENTIONED]
        if not lines:
            return
        # After a request that was too large, the prompt is sent once more.
        is_replay, self.expects_replay = self.expects_replay and lines[0] == self.prompt, False
        if not is_replay:
            self.prompt, self.asked_for = lines[0], "reply"
            out.model(message.model_name)
            out.prompt("\n".join(lines), joins=joins)
            if self.step:
                self.step.is_followed = True

    def _compact(self, id: str, message: Message, out: Scribe) -> None:
        out.start_turn()
        if message.status == "running":
            return
        if not self.is_inheriting:
            spend(id, message, [], message.model_name or self.model, self.version, False, out)
        if message.error:
            out.emit(ev.SystemNote("warning", f"Compaction failed: {message.error.text}"))
        else:
            out.emit(ev.Compacted(message.summary if isinstance(message.summary, str) else ""))

    def _notice(self, kind: str, message: Message, out: Scribe) -> None:
        """The kinds of message that came with version 2."""
        metadata = message.metadata or {}
        if kind == "idle":
            if message.outcome == "failed" and message.error:
                end_with(message.error, out)
            out.end_turn(_OUTCOMES.get(message.outcome, "success"))
        elif kind == "shell":
            if message.status != "running":
                output = message.output.output if message.output else None
                out.emit(ev.SystemNote("shell", message.command or "", output or ""))
        elif kind == "synthetic":
            state = metadata.get("state", "ended")
            if metadata.get("source") == "subagent":
                out.emit(ev.SystemNote("subagent", f"Background task {state}: {message.description or ''}"))
            elif isinstance(job := metadata.get("shellID"), str):
                out.emit(ev.JobEnded(job, exit_code(metadata), killed=state == "cancelled"))
        elif kind not in _BOOKKEEPING:
            out.unknown(f"message {kind}")


def _unquoted(text: str) -> str:
    """`opencode run` puts quotes round an argument that holds a space."""
    inner = text[1:-1]
    is_quoted = text[0] == text[-1] == '"' and " " in inner and '"' not in inner.replace('\\"', "")
    return inner.replace('\\"', '"') if is_quoted else text
