"""The latest of a job's log or of a subagent's work, laid out again only when it changes."""

import os
from contextlib import suppress
from pathlib import Path

from zsx.core import events as ev
from zsx.core.errors import ZsxError
from zsx.core.runtime import Job, SessionRuntime, StreamingReply
from zsx.core.text import clipped, one_line
from zsx.core.tools import ToolError
from zsx.sessions.background import Work
from zsx.tools.text_files import open_regular
from zsx.ui import marks
from zsx.ui.desk import Desk
from zsx.ui.layout.blocks import markdown_lines, plain_lines
from zsx.ui.layout.markdown import MarkdownStream
from zsx.ui.rows import Row, line_rows, row, span

_OUTPUT_BYTES = 48_000
_OUTPUT_LINES = 400
_RETRY_MS = 2000
_MESSAGES = 20
_MESSAGE_CHARACTERS = 3000


class LiveOutput:
    """Remembers one item's rows: those of the row that a dialog's cursor is on."""

    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self._subject: object = None  # what the rows are of, and how they are drawn
        self._version: object = None
        self._rows: list[Row] = []
        self._reply: StreamingReply | None = None
        self._stream = MarkdownStream(1, desk.palette)
        self._fed = 0
        self._missing: dict[str, int] = {}  # subagents that could not be loaded, and when to try again

    def rows(self, work: Work, width: int, *, is_held: bool) -> list[Row]:
        """A log that `is_held` stays as it is, or its lines would slide away from whoever reads them."""
        subject = (work.session.id, work.item.id, width, self._desk.palette)
        if subject != self._subject:
            self._subject, self._version, self._reply, is_held = subject, None, None, False
        if isinstance(work.item, Job):
            return self._rows if is_held else self._job(work.item, width)
        if (state := self.subagent(work)) is None:
            return [row(width, [span("Nothing of its work is recorded.", self._desk.palette.muted)])]
        if not is_held and self._version != (version := (state.epoch, state.seq)):
            self._version, self._rows = version, self._messages(state, width)
        return [*self._rows, *self._streaming(state, width), *self._pending(state, width)]

    def subagent(self, work: Work) -> SessionRuntime | None:
        """Its session hears of a subagent before that has written anything, and some never do."""
        if self._missing.get(work.item.id, 0) <= self._desk.now:
            with suppress(ZsxError):
                return self._desk.board.get(work.item.id)
            self._missing[work.item.id] = self._desk.now + _RETRY_MS
        return None

    def _job(self, job: Job, width: int) -> list[Row]:
        stamp = None
        with suppress(OSError, ValueError):
            status = Path(job.output_path).stat()
            stamp = status.st_ino, status.st_size, status.st_mtime_ns
        if self._version != (version := (stamp, job.running)):
            text, is_output = _log_tail(job)
            ink = self._desk.palette.text if is_output else self._desk.palette.muted
            self._version, self._rows = version, line_rows(plain_lines(text, max(1, width - 2), ink))
        return self._rows

    def _messages(self, state: SessionRuntime, width: int) -> list[Row]:
        palette, inner, rows = self._desk.palette, max(1, width - 2), []
        try:
            records = state.messages or self._desk.sessions.messages_before(
                state.id, state.seq + 1, _MESSAGES
            )
        except ZsxError as error:
            return line_rows(plain_lines(str(error), inner, palette.muted))
        for record in records[-_MESSAGES:]:
            match event := record.event:
                case ev.UserMessage():
                    rows += line_rows(plain_lines(f"› {one_line(event.text, 300)}", inner, palette.muted))
                case ev.AssistantMessage() if event.text.strip():
                    rows += line_rows(
                        markdown_lines(clipped(event.text, _MESSAGE_CHARACTERS), inner, palette)
                    )
                case ev.ToolResult():
                    mark = span("✗", palette.error) if event.is_error else span("✓", palette.success)
                    words = one_line(f"{event.name} {marks.within(state, event.subject)}")
                    rows.append(row(width, [mark, span(f" {words}", palette.muted)]))
                case ev.SystemNote():
                    rows += line_rows(plain_lines(one_line(event.message), inner, palette.muted))
        return rows

    def _streaming(self, state: SessionRuntime, width: int) -> list[Row]:
        if (reply := state.live.reply) is None:
            return []
        if reply is not self._reply:
            self._reply, self._fed = reply, 0
            self._stream = MarkdownStream(max(1, width - 2), self._desk.palette)
        if pieces := reply.text[self._fed :]:
            self._fed += len(pieces)
            self._stream.feed("".join(pieces))
        return line_rows(self._stream.lines[-_OUTPUT_LINES:])

    def _pending(self, state: SessionRuntime, width: int) -> list[Row]:
        palette, rows = self._desk.palette, []
        for tool in state.pending_tools:
            words = one_line(f"{tool.call.name} {marks.within(state, tool.call.subject)}")
            rows.append(row(width, [marks.tool_mark(tool, palette), span(f" {words}", palette.text)]))
            output = state.live.tool_output.get(tool.call.id, "").splitlines()
            rows += [row(width, [span(f"  {line}", palette.muted)]) for line in output]
        return rows


def _log_tail(job: Job) -> tuple[str, bool]:
    """The text to show, and whether it is the job's own."""
    if not job.output_path:
        return "The agent does not say where its output is.", False
    try:
        with open_regular(Path(job.output_path), job.output_path) as file:
            start = file.seek(max(0, file.seek(0, os.SEEK_END) - _OUTPUT_BYTES))
            text = file.read(_OUTPUT_BYTES).decode(errors="replace").rstrip("\n")
    except OSError as error:
        return f"Its output cannot be read: {error.strerror}.", False
    except (ToolError, ValueError):
        return f"Its output is no longer in {job.output_path}.", False
    if not text:
        return "No output yet." if job.running else "It printed nothing.", False
    lines = text.split("\n")
    if start or len(lines) > _OUTPUT_LINES:
        lines = [f"… earlier output is in {job.output_path}", *lines[-_OUTPUT_LINES:]]
    return "\n".join(lines), True
