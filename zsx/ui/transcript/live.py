"""The end of the transcript while a turn runs: the reply in flight, then what the session is busy with."""

from rich.segment import Segment

from zsx.core.events import AssistantMessage
from zsx.core.figures import short_duration
from zsx.core.periods import clock_time
from zsx.core.runtime import SUBAGENT_NAME_LENGTH, Limit, PendingTool, Retry, SessionRuntime, StreamingReply
from zsx.core.text import one_line
from zsx.core.values import Reasoning, Text
from zsx.ui.layout.blocks import plain_lines
from zsx.ui.layout.lines import Line, indented
from zsx.ui.layout.markdown import MarkdownStream
from zsx.ui.layout.tails import is_tail_quicker, tail_stream
from zsx.ui.transcript.entries import Entry, Look
from zsx.ui.transcript.hive import hive_lines
from zsx.ui.transcript.messages import Fold
from zsx.ui.transcript.workflow import workflow_lines

_LAST_LINES = 4
_TAIL = 1000  # characters that are enough for those lines


class LiveReply:
    """Follows one attempt's chunks, and lays out only the new ones."""

    def __init__(self, reply: StreamingReply, look: Look) -> None:
        self.reply, self._look = reply, look
        self._stream = MarkdownStream(look.width, look.palette)
        self._fed = self._heard = 0
        self.is_cut = False
        self._reasoning = ""

    @property
    def has_text(self) -> bool:
        return bool(self._stream.lines)

    def catch_up(self, rows: int | None = None) -> None:
        """With `rows`, a reply that has run far ahead is laid out only so far back as fills them."""
        if chunks := self.reply.text[self._fed :]:
            text, look = "".join(chunks), self._look
            if rows and text.count("\n") > rows and is_tail_quicker(fed := self._fed_text(), text, rows):
                self._stream, self.is_cut = tail_stream(fed + text, look.width, look.palette, rows)
            else:
                self._stream.feed(text)
            self._fed += len(chunks)
        self._reasoning += "".join(self.reply.reasoning[self._heard :])
        self._heard = len(self.reply.reasoning)

    def _fed_text(self) -> str:
        return "".join(self.reply.text[: self._fed])

    def entry(self, fold: Fold) -> Entry | None:
        look = self._look
        if not self.has_text and (not self._reasoning or self._reasoning.isspace()):
            return None
        if self.has_text or self.reply.calling:
            return look.reply(self._reasoning, self._stream.lines, fold)
        header = look.bar(Segment("● ", look.palette.accent), Segment("thinking", look.palette.muted), "", [])
        if fold is not Fold.CLOSED:
            return Entry([header, *look.barred(look.output(self._reasoning, look.musing))], handle=1)
        # The tail starts at a round offset, so that its lines do not wrap anew with every token.
        start = max(0, len(self._reasoning) // _TAIL - 1) * _TAIL
        lines = [line for line in look.output(self._reasoning[start:], look.musing) if line.text]
        return Entry([header, *look.barred(lines[-_LAST_LINES:])], handle=1)

    def finished(self, message: AssistantMessage, fold: Fold, rows: int | None = None) -> Entry | None:
        """The stored message from the lines that are laid out already, if it is this reply."""
        fed = self._fed_text()
        rest = message.text[len(fed) :]
        if (
            not self.has_text
            or not message.text.startswith(fed)
            or (rows and is_tail_quicker(fed, rest, rows))
        ):
            return None
        self._stream.feed(rest, last=True)
        return self._look.reply(message.reasoning, self._stream.lines, fold, message.stop_reason)


def as_message(reply: StreamingReply) -> AssistantMessage:
    return AssistantMessage((Reasoning("".join(reply.reasoning)), Text("".join(reply.text))))


def activity_lines(runtime: SessionRuntime, now: int, is_replying: bool, look: Look) -> list[Line]:
    palette, reply = look.palette, runtime.live.reply
    lines = [line for tool in runtime.pending_tools for line in _pending(tool, runtime, now, look)]
    if reply and reply.calling:
        state = [Segment("preparing", palette.muted)]
        lines.append(look.bar(Segment("○ ", palette.accent), look.tool_name(reply.calling), "", state))
    elif runtime.retry:
        lines += _retry(runtime.retry, now, look)
    elif (runtime.step_open or (runtime.in_turn and not runtime.is_native)) and not is_replying and not lines:
        waited = now - runtime.updated_at
        doing = "waiting for the model"
        if runtime.is_driven:
            doing = f"{one_line(runtime.agent)} {'waits for you' if runtime.requests else 'is working'}"
        words = Segment("summarising earlier messages" if runtime.compacting else doing, palette.muted)
        elapsed = [Segment(short_duration(waited), palette.muted)] if waited >= 1000 else []
        lines.append(look.bar(Segment("○ ", palette.accent), words, "", elapsed))
    if runtime.hive and runtime.hive.status == "running":
        lines += hive_lines(runtime.hive, runtime, look)
    if (run := runtime.workflow) and run.outcome is None:
        lines += workflow_lines(run, runtime, now, look)
    if (limit := runtime.held_by) and (limit.subagent or not limit.brief):  # its own retry is above
        lines += _limit(limit, runtime, now, look)
    return lines


def _pending(tool: PendingTool, runtime: SessionRuntime, now: int, look: Look) -> list[Line]:
    palette, elapsed = look.palette, short_duration(now - tool.since)
    if tool.execution == "deferred":
        glyph, state, style = "? " if tool.call.is_question else "! ", f"waiting {elapsed}", palette.warning
    elif tool.started and not _waits_for_a_place(tool, runtime):
        glyph, state, style = "● ", f"running {elapsed}", palette.accent
    else:
        glyph, state, style = "○ ", "queued", palette.muted
    name, subject = look.tool_name(tool.call.name), one_line(look.shorten(tool.call.subject))
    output = look.output(runtime.live.tool_output.get(tool.call.id, "")[-2 * _TAIL :], palette.muted)
    header = look.bar(Segment(glyph, style), name, subject, [Segment(state, style)])
    return [header, *look.barred(output[-_LAST_LINES:])]


def _waits_for_a_place(tool: PendingTool, runtime: SessionRuntime) -> bool:
    """A subagent is named after its task."""
    if tool.call.name != "task":
        return False
    name = one_line(tool.call.subject, SUBAGENT_NAME_LENGTH)
    return {each.status for each in runtime.helpers if each.name == name} == {"queued"}


def _retry(retry: Retry, now: int, look: Look) -> list[Line]:
    palette, scheduled = look.palette, retry.scheduled
    when = f"in {short_duration(retry.due_at - now + 999)}" if retry.due_at > now else "now"
    name = Segment(
        f"{'Rate limited: retrying' if scheduled.rate_limited else 'Retrying'} {when}", palette.warning
    )
    attempt = [Segment(f"attempt {scheduled.attempt} of {scheduled.attempts}", palette.muted)]
    reason = plain_lines(one_line(scheduled.reason), look.width - 2, palette.muted)
    header = look.bar(Segment("! ", palette.warning), name, "", attempt)
    return [header, *(indented(line, [Segment("  ")]) for line in reason)]


def _limit(limit: Limit, runtime: SessionRuntime, now: int, look: Look) -> list[Line]:
    """The reason is in the note before it, but for a subagent's short retry."""
    palette, subagent = look.palette, runtime.subagents.get(limit.subagent or "")
    name = Segment(f"Limited until {clock_time(limit.resets_at, now)}", palette.warning)
    about = one_line(f"subagent {subagent.name}") if subagent else ""
    header = look.bar(Segment("◔ ", palette.warning), name, about, [])
    if not runtime.is_native:
        advice = "Its agent goes on by itself then." if limit.continues else "It will not go on by itself."
    elif limit.continues:
        advice = "It goes on by itself then. Interrupt to cancel, or pick another /model to go on now."
    else:
        advice = "It will not go on by itself. Send a message then, or pick another /model."
    words = f"{one_line(limit.reason)} {advice}" if limit.brief else advice
    return [
        header,
        *(indented(line, [Segment("  ")]) for line in plain_lines(words, look.width - 2, palette.muted)),
    ]
