"""pi's entries, in the order of the file: a branch that the user left was billed too, so it stays."""

import os
import re

from msgspec import Raw, field

from zsx.core import events as ev
from zsx.core.text import valid_text
from zsx.core.values import Part, Reasoning, StopReason, Text
from zsx.sources.pi.calls import Calls
from zsx.sources.pi.rows import Entry, Message, blocks_of, entry_of, text_of
from zsx.sources.scribe import UNKNOWN_MODEL, Reader, Scribe, moment

_BOOKKEEPING = frozenset(
    {"model_change", "thinking_level_change", "label", "custom", "usage", "context_edit"}
)
_SILENT_ROLES = frozenset({"system", "branchSummary", "compactionSummary"})
_STOPS: dict[str | None, StopReason] = {
    "length": "length",
    "error": "error",
    "aborted": "cancelled",
    "deferred": "pause",
}
_SKILL = re.compile(r'<skill name="([^"]+)" location="[^"]*">\n.*?\n</skill>\s*', re.DOTALL)


def id_in_name(path: str) -> str:
    stem = os.path.basename(path.replace("\\", "/")).removesuffix(".jsonl")
    return valid_text(stem.partition("_")[2]) if re.match(r"\d{4}-[\dT-]+Z_", stem) else ""


class PiReader(Reader, omit_defaults=True):
    named: str  # the id in the file's name, which serves if the header is damaged
    forked_at: int = 0
    leaf: str = ""  # the latest entry
    calls: Calls = field(default_factory=Calls)

    def feed(self, row: bytes, out: Scribe) -> None:
        thread = out.thread
        if out.usage_only and thread.begun_at and b'"usage"' not in row and b'"model_change"' not in row:
            return
        entry, before = entry_of(row), out.pad.at
        out.time(entry.timestamp)
        if not thread.begun_at:
            thread.native_id, thread.begun_at = self.named, out.pad.at
        if entry.type == "session":
            self._header(entry, out)
            return
        if self.forked_at and self._is_copy(entry, out):
            out.inherited()
        if not out.usage_only and entry.id:
            if out.has_seen(entry.id):
                return
            self._follow(entry, out)
        message = entry.message
        out.model(entry.model_id or (message.model if message and message.role == "assistant" else "") or "")
        _spend(entry, out)
        if out.usage_only:
            return
        if entry.type == "message" and message:
            self._message(message, before, out)
        else:
            _other(entry, out)
        if entry.id:
            out.is_repeat(entry.id)  # only now: a row that raised is fed again once it is mended

    def _header(self, entry: Entry, out: Scribe) -> None:
        thread = out.thread
        if thread.seq:
            return
        thread.native_id, thread.cwd = entry.id or self.named, entry.cwd or ""
        if origin := entry.parent_session or entry.branched_from:
            thread.parent, self.forked_at = id_in_name(origin) or None, moment(entry.timestamp)
        out.model(entry.model_id or "")

    def _is_copy(self, entry: Entry, out: Scribe) -> bool:
        """Version 1 gave a copy a new time, and kept the old one in its message."""
        sent = moment(entry.message.timestamp) if entry.message and not entry.id else 0
        return (sent or out.pad.at) < self.forked_at

    def _follow(self, entry: Entry, out: Scribe) -> None:
        parent, leaf = entry.parent_id, self.leaf
        if leaf not in ("", parent, entry.id) and (parent is None or out.has_seen(parent)):
            out.end_turn("interrupted")
            out.emit(ev.SystemNote("note", "Went back to an earlier message, and on from there."))
        self.leaf = entry.id or ""

    def _message(self, message: Message, before: int, out: Scribe) -> None:
        match message.role:
            case "user":
                text = text_of(message.content)
                if skill := _SKILL.match(text):
                    text = f"/skill:{skill[1]} {text[skill.end() :]}".strip()
                # One that steers a turn was typed before the step that it follows had ended.
                out.prompt(text, joins=0 < moment(message.timestamp) <= before and not out.thread.open_calls)
            case "assistant":
                self._reply(message, out)
            case "toolResult":
                self.calls.ended(message, out)
            case "bashExecution":
                out.emit(ev.SystemNote("shell", message.command or "", message.output or ""))
            case "custom" | "hookMessage":
                _from_extension(message.content, message.display, out)
            case role if role not in _SILENT_ROLES:
                out.unknown(f"{role} message")

    def _reply(self, message: Message, out: Scribe) -> None:
        parts: list[Part] = []
        self.calls.diffs.clear()
        for block in blocks_of(message.content):
            if block.type == "toolCall":
                parts.append(self.calls.begun(block, len(parts), out))
            elif block.thinking and block.thinking.strip():
                parts.append(Reasoning(block.thinking))
            elif block.text and block.text.strip():
                parts.append(Text(block.text))
        stop = _STOPS.get(message.stop_reason, "end")
        out.start_turn()
        out.reply(parts, stop)
        if stop == "error":
            out.end_turn("failed", message.error_message or "The request failed.")
        elif stop == "cancelled":
            out.end_turn("cancelled", "Stopped by the user.")
        elif stop != "pause" and not out.thread.open_calls:
            out.end_turn()


def _spend(entry: Entry, out: Scribe) -> None:
    """Newer versions also record what a summary, a tool or a cache warming spent."""
    message = entry.message
    if not (usage := message.usage if message else entry.usage):
        return
    tokens, sent = usage.tokens(), message and message.timestamp
    request = f"{entry.id} {entry.timestamp}" if entry.id else f"{sent or entry.timestamp} {tokens}"
    out.usage(request, entry.model or out.thread.model or UNKNOWN_MODEL, tokens, recorded_cost=usage.ticks())


def _other(entry: Entry, out: Scribe) -> None:
    match entry.type:
        case "session_info":
            out.title(entry.name or "")
        case "compaction":
            out.emit(ev.Compacted(entry.summary or ""))
        case "branch_summary":
            out.emit(ev.SystemNote("note", "A summary of the branch that was left", entry.summary or ""))
        case "custom_message":
            _from_extension(entry.content, entry.display, out)
        case kind if kind not in _BOOKKEEPING:
            out.unknown(kind)


def _from_extension(content: Raw, is_shown: bool | None, out: Scribe) -> None:
    if is_shown and (text := text_of(content).strip()):
        first, _, rest = text.partition("\n")
        out.emit(ev.SystemNote("note", first, rest))
