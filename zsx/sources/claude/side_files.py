"""The files that only add to a conversation: a subagent's description, and the requests for compaction."""

import msgspec
from msgspec import Struct

from zsx.sources.claude.rows import Usage, role_of, row_of, session_of, subagent_id
from zsx.sources.scribe import UNKNOWN_MODEL, Reader, Scribe


class _Meta(Struct, rename="camel"):
    description: str | None = None
    agent_type: str | None = None
    finished: bool | None = None


class _Sent(Struct):
    model: str | None = None


class _Came(Struct, rename="camel"):
    request_id: str | None = None
    usage: Usage | None = None


class _Call(Struct):
    sent: _Sent | None = None
    came: _Came | None = None


class MetaReader(Reader):
    session: str
    agent: str

    def feed(self, row: bytes, out: Scribe) -> None:
        meta, thread = msgspec.json.decode(row, type=_Meta), out.thread
        thread.is_aside = True
        thread.native_id, thread.owner = subagent_id(self.session, self.agent), self.session
        thread.role, thread.finished = role_of(meta.agent_type), bool(meta.finished)
        out.title(meta.description or "")


class SideCallsReader(Reader):
    session: str
    model: str = ""

    def feed(self, row: bytes, out: Scribe) -> None:
        record, thread = row_of(row), out.thread
        if not (call := msgspec.json.decode(record.attachment, type=_Call | None)):
            return
        if not thread.is_aside:
            thread.is_aside = True
            thread.native_id, thread.cwd = session_of(self.session, record), record.cwd or ""
        if call.sent and call.sent.model:
            self.model = call.sent.model
        if call.came and call.came.usage:
            out.time(record.timestamp)
            out.usage(
                call.came.request_id or record.uuid, self.model or UNKNOWN_MODEL, call.came.usage.tokens()
            )
