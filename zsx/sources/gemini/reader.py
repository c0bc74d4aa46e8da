"""Which session a file is, and what it spent. A request counts once, even if its message is later removed."""

import os

import msgspec
from msgspec import field

from zsx.sources.gemini.conversation import Conversation
from zsx.sources.gemini.projects import folder_of
from zsx.sources.gemini.rows import Row, row_of
from zsx.sources.scribe import UNKNOWN_MODEL, Reader, Scribe, moment

_WINDOW = 1 << 20  # what Gemini CLI takes it to be
_UUID_LENGTH = 32  # a shorter id may recur in another session


class GeminiReader(Reader, omit_defaults=True):
    path: bytes
    is_imported: bool = False  # by `--session-file`, which copies the messages with their tokens
    talk: Conversation = field(default_factory=Conversation)

    def feed(self, row: bytes, out: Scribe) -> None:
        if out.usage_only and out.thread.begun_at and b'"tokens"' not in row and b'"import-' not in row:
            return
        record = row_of(row)
        if not out.thread.begun_at:
            self._begin(record, out)
        if record.update:
            self._update(record.update, out)
        elif record.patch or record.rewind_to:
            if not out.usage_only:
                self.talk.removed(record.patch.remove_ids if record.patch else None, out)
        elif record.type:
            self._message(record, out)
        elif record.session_id:
            self._title(record, out)
            for message in record.messages or ():
                self._message(message, out)
        else:
            out.unknown(next(iter(msgspec.json.decode(row)), ""))

    def _begin(self, header: Row, out: Scribe) -> None:
        """If the header is damaged, the path has to serve."""
        thread, path = out.thread, os.fsdecode(self.path)
        out.time(header.start_time or header.timestamp)
        folder, name = os.path.split(path)
        stem, is_nested = os.path.splitext(name)[0], os.path.dirname(folder).endswith("/chats")
        thread.native_id, thread.begun_at = header.session_id or stem, out.pad.at
        thread.cwd = folder_of(path, header.project_hash or "")
        if header.kind == "subagent" and name.startswith("session-"):  # these once had their session's id
            thread.native_id, thread.owner = f"{thread.native_id}/{stem}", thread.native_id
        elif header.kind == "subagent" or (is_nested and not name.startswith("session-")):
            thread.owner = os.path.basename(folder)

    def _update(self, update: Row, out: Scribe) -> None:
        """Its `lastUpdated` is no activity: any later run may add a summary."""
        self._title(update, out)
        if update.messages is not None:
            for message in update.messages:
                self.talk.is_replaying = bool(out.thread.seq)
                self._message(message, out)
            self.talk.is_replaying = False
        if not out.usage_only:
            self.talk.updated(update, out)

    def _title(self, record: Row, out: Scribe) -> None:
        if record.summary and out.thread.owner:
            out.end_turn()  # a subagent's summary is its answer
        elif record.summary:
            out.title(record.summary)

    def _message(self, message: Row, out: Scribe) -> None:
        id, thread, before = message.id or "", out.thread, out.pad.at
        self.is_imported |= id.startswith("import-")
        if self.is_imported and 0 < moment(message.timestamp) < thread.begun_at:
            out.inherited()
        is_new = out.usage_only or not (id and out.has_seen(id))
        out.time(message.timestamp)
        if message.tokens:
            if is_new or id == self.talk.reply:
                out.model(message.model or "")
            request = id if len(id) >= _UUID_LENGTH else f"{thread.native_id} {id}"
            model = message.model or thread.model or UNKNOWN_MODEL
            window = _WINDOW if model.startswith("gemini-") else None
            out.usage(request if id else None, model, message.tokens.tokens(), window=window)
        if not out.usage_only:
            if not is_new:
                out.pad.at = before
            self.talk.take(message, is_new, out.pad.at - before, out)
            out.is_repeat(id)  # only now: a row that raised is fed again once it is mended
