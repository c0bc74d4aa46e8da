"""The readers of a rollout and of the index of titles."""

import os
import re

from msgspec import field

from zsx.sources.codex import ARCHIVE
from zsx.sources.codex.conversation import Conversation
from zsx.sources.codex.header import header_of
from zsx.sources.codex.replay import Replay
from zsx.sources.codex.rollouts import ids_in_name
from zsx.sources.codex.rows import HEADER, Payload, Row, decode, texts
from zsx.sources.codex.spending import Spending
from zsx.sources.scribe import Reader, Scribe, moment

_ROW_START = b'{"timestamp":'
_WITHOUT_USAGE = re.compile(
    rb'\{"timestamp":"[^"]*",(?:"ordinal":\d+,)?"type":"(?:response_item|world_state|compacted'
    rb'|event_msg","payload":\{"type":"(?:item_|agent_|user_|exec_|patch_))'
)
_LONGEST_USAGE_ROW = 4096
_CWD = re.compile(r"<cwd>(.+?)</cwd>|^Current working directory: (.+)", re.MULTILINE)


class TitleReader(Reader):
    def feed(self, row: bytes, out: Scribe) -> None:
        entry = decode(row).body
        if entry.id and entry.thread_name:
            out.switch(entry.id)
            out.thread.is_aside, out.thread.native_id = True, entry.id
            out.title(entry.thread_name)


class RolloutReader(Reader):
    path: bytes  # it need not be UTF-8, as a string in a bookmark must
    thread: str | None = None  # Codex's id for it, once the first row has been read
    replay: Replay | None = None
    spending: Spending = field(default_factory=Spending)
    conversation: Conversation = field(default_factory=Conversation)

    def feed(self, row: bytes, out: Scribe) -> None:
        if not (out.usage_only and self.spending.is_metered and _is_without_usage(row)):
            self._take(decode(row), out)

    def _take(self, row: Row, out: Scribe) -> None:
        out.time(row.timestamp)
        if self.thread is None:
            self._begin(row.body if row.kind == HEADER else Payload(), out)
        if row.kind == HEADER:
            self._notice_copied_header(row.body, out)
            return
        replay, thread = self.replay, out.thread
        is_copy = replay is not None and replay.is_copy(row)
        self._notice_settings(row, out)
        # Naming an orphan's requests after its parent makes them count once if the parent turns up.
        lineage = replay.parent if replay and replay.is_unchecked else thread.native_id or repr(self.path)
        self.spending.take(row, out, is_copy, lineage)
        if out.usage_only or (is_copy and thread.owner):
            return
        if row.ordinal is not None and out.is_repeat(f"{row.ordinal} {row.timestamp}"):
            return
        if is_copy:
            out.inherited()
        self.conversation.take(row, out, is_copy)

    def _begin(self, meta: Payload, out: Scribe) -> None:
        header, thread, path = header_of(meta), out.thread, os.fsdecode(self.path)
        named, sequel = ids_in_name(path)
        self.thread = header.id or named
        thread.native_id, thread.cwd = self.thread + sequel, meta.cwd or ""
        thread.begun_at = moment(meta.timestamp) or out.pad.at
        thread.archived = ARCHIVE in path.split(os.sep)[-5:]  # at most a date lies between
        out.model(meta.model or "")
        if header.owner:
            thread.owner, thread.role = header.owner, header.role
            out.title(header.name)
        else:
            thread.parent = self.thread if sequel else header.origin or None
        self.spending.has_base = meta.history_base is not None
        parent, own_from = header.origin or header.owner, meta.subagent_history_start_ordinal
        if own_from is not None or (parent and not self.spending.has_base):
            is_subagent, is_declared = bool(header.owner), bool(header.origin)
            self.replay = Replay(
                self.path, self.thread, parent, out.pad.at, is_subagent, is_declared, own_from
            )

    def _notice_copied_header(self, meta: Payload, out: Scribe) -> None:
        """The first versions that could fork left no other trace of it."""
        if not (self.thread and meta.id) or meta.id == self.thread or self.spending.is_metered:
            return
        if self.replay:
            self.replay.is_declared = True
        else:
            out.thread.parent = out.thread.parent or meta.id
            self.replay = Replay(self.path, self.thread, meta.id, out.thread.begun_at, False, True, None)

    def _notice_settings(self, row: Row, out: Scribe) -> None:
        thread, body = out.thread, row.body
        if settings := body if row.kind == "turn_context" else body.thread_settings:
            thread.cwd = thread.cwd or settings.cwd or ""
            out.model(settings.model or "")
        elif not thread.cwd and body.role == "user":
            context = (text for text in texts(body.content) if text.startswith("<environment_context>"))
            if found := _CWD.search(next(context, "")):
                thread.cwd = found[1] or found[2]


def _is_without_usage(line: bytes) -> bool:
    """A torn row is not, as a row of usage may have been appended to it."""
    return (
        bool(_WITHOUT_USAGE.match(line)) and line.find(_ROW_START, max(1, len(line) - _LONGEST_USAGE_ROW)) < 0
    )
