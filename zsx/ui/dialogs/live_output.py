"""The latest of a job's log or of a subagent's work, laid out again only when it changes."""

from contextlib import suppress

from zsx.config.files import stamp_of
from zsx.core import events as ev
from zsx.core.errors import ZsxError
from zsx.core.runtime import Job, SessionRuntime, StreamingReply
from zsx.core.text import clipped, one_line
from zsx.sessions.background import Work
from zsx.sessions.job_logs import OUTPUT_LINES, log_tail
from zsx.ui import marks
from zsx.ui.desk import Desk
from zsx.ui.layout.blocks import markdown_lines, plain_lines
from zsx.ui.layout.markdown import MarkdownStream
from zsx.ui.rows import Row, line_rows, row, span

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
            return self._rows if is_held else self._job(work.session, work.item, width)
        if (state := self.subagent(work)) is None:
            return [row(width, [span("Nothing of its work is recorded.", self._desk.palette.muted)])]
        if not is_held and self._version != (version := (state.epoch, state.seq)):
            self._version, self._rows = version, self._messages(state, width)
        return [*self._rows, *self._streaming(state, width), *self._pending(state, width)]

    def subagent(self, work: Work) -> SessionRuntime | None:
        """Its session hears of a subagent before that has written anything, and some never do."""
        if work.session.host and self._desk.links:
            return self._desk.links.subagent(work.session, work.item.id)
        if self._missing.get(work.item.id, 0) <= self._desk.now:
            with suppress(ZsxError):
                return self._desk.board.get(work.item.id)
            self._missing[work.item.id] = self._desk.now + _RETRY_MS
        return None

    def _job(self, session: SessionRuntime, job: Job, width: int) -> list[Row]:
        tail = links.log_tail(session, job) if session.host and (links := self._desk.links) else None
        if self._version != (version := (tail or stamp_of(job.output_path), job.running)):
            text, is_output = tail or log_tail(job)
            ink = self._desk.palette.text if is_output else self._desk.palette.muted
            self._version, self._rows = version, line_rows(plain_lines(text, max(1, width - 2), ink))
        return self._rows

    def _messages(self, state: SessionRuntime, width: int) -> list[Row]:
        palette, inner, rows = self._desk.palette, max(1, width - 2), []
        try:
            records = state.messages
            if not (records or state.host):
                records = self._desk.sessions.messages_before(state.id, state.seq + 1, _MESSAGES)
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
                    mark = marks.result_mark(event, palette)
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
        return line_rows(self._stream.lines[-OUTPUT_LINES:])

    def _pending(self, state: SessionRuntime, width: int) -> list[Row]:
        palette, rows = self._desk.palette, []
        for tool in state.pending_tools:
            words = one_line(f"{tool.call.name} {marks.within(state, tool.call.subject)}")
            rows.append(row(width, [marks.tool_mark(tool, palette), span(f" {words}", palette.text)]))
            output = state.live.tool_output.get(tool.call.id, "").splitlines()
            rows += [row(width, [span(f"  {line}", palette.muted)]) for line in output]
        return rows
