"""A session as the reader takes it, from wherever it is kept: itself, each message after its parts, the end.

Stored JSON is passed on unparsed, so that a damaged record costs that record alone.
"""

import codecs
import re
import sqlite3
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Raw

from zsx.config.files import DOCUMENT_MB, read_whole
from zsx.core.errors import ZsxError
from zsx.sources.lines import mended
from zsx.sources.opencode.database import columns, query
from zsx.sources.opencode.stamps import SESSION_TABLES
from zsx.sources.opencode.storage import StoredSession, records_in

PART_ROW = b'{"part"'
_END = b"{}"
_EXPORT_START = re.compile(rb'(?:Exporting session: [\w ]*)?\s*(?=\{\s*"info":\s*\{\s*"id":\s*"ses)')
_FINISHED = re.compile(rb'"finish": ?"')
_CREATED = re.compile(rb'"created": ?(\d{1,16})')
_CWD = re.compile(rb'"cwd": ?("(?:[^"\\]|\\.)*")')
_SESSION_COLUMNS = frozenset(
    {"id", "parent_id", "fork_session_id", "directory", "title", "version", "agent"}
    | {"time_created", "time_updated", "time_archived"}
)
_encode = msgspec.json.encode


class _Export(msgspec.Struct):
    info: Raw
    messages: list[dict[str, Any]] = []


def of_database(path: str, session: str, usage_only: bool) -> list[bytes]:
    return query(path, lambda connection: list(_selected(connection, session, usage_only)))


def of_storage(path: str, usage_only: bool) -> Iterator[bytes]:
    session = StoredSession.of(path)
    messages = _contents(session.messages)
    # The oldest sessions name their folder only in their replies.
    cwd = next((Raw(match[1]) for data in messages.values() if (match := _CWD.search(data))), None)
    yield _encode({"session": Raw(_content(path)), "id": session.id, "cwd": cwd})
    for id, data in sorted(messages.items(), key=lambda item: _created(item[1])):  # ids wrap round
        if not usage_only or _may_hold_several_steps(data):
            yield from (_part(id, part) for part in _contents(f"{session.parts}/{id}").values())
        yield _message(id, data)
    yield _END


def is_export(head: bytes) -> bool:
    return bool(_EXPORT_START.match(head.removeprefix(codecs.BOM_UTF8)))


def of_export(path: str) -> Iterator[bytes]:
    text = _content(path)
    try:
        export = msgspec.json.decode(mended(text[text.find(b"{") :]) or b"", type=_Export)
    except msgspec.DecodeError:
        raise ZsxError("The OpenCode export is cut short or damaged. Export the session again.") from None
    yield _encode({"session": export.info})
    for entry in export.messages:
        message = entry.get("info", entry)  # version 2 has the parts inside
        yield from (_encode({"part": part, "id": message.get("id")}) for part in entry.get("parts") or ())
        yield _encode({"message": message, "id": message.get("id"), "type": message.get("type")})
    yield _END


def _selected(connection: sqlite3.Connection, session: str, usage_only: bool) -> Iterator[bytes]:
    """Version 2 copies older sessions, but leaves some usage out. So it adds only what the old tables lack."""
    headers = {table: row for table in SESSION_TABLES if (row := _header(connection, table, session))}
    if not headers:
        return
    yield _session(max(headers.values(), key=lambda header: header.get("time_updated") or 0))
    known = set()
    if "session" in headers:
        messages = """SELECT id, time_created, CAST(data AS BLOB) FROM message WHERE session_id = ?
            ORDER BY time_created, id"""
        parts = "SELECT CAST(data AS BLOB) FROM part WHERE message_id = ? ORDER BY id"
        for id, created, data in connection.execute(messages, (session,)):
            known.add(id)
            if not usage_only or _may_hold_several_steps(data):
                yield from (_part(id, part) for (part,) in connection.execute(parts, (id,)))
            yield _message(id, data, created)
    if "session_v2" in headers:
        messages = """SELECT id, time_created, CAST(data AS BLOB), type FROM session_message
            WHERE session_id = ? ORDER BY seq"""
        parts = "SELECT CAST(data AS BLOB) FROM session_part WHERE message_id = ? ORDER BY ordinal"
        reads_parts = not usage_only and columns(connection, "session_part")
        for id, created, data, kind in connection.execute(messages, (session,)):
            if id not in known:
                if reads_parts:
                    yield from (_part(id, part) for (part,) in connection.execute(parts, (id,)))
                yield _message(id, data, created, kind)
    yield _END


def _header(connection: sqlite3.Connection, table: str, session: str) -> dict[str, Any] | None:
    if not (names := sorted(columns(connection, table) & _SESSION_COLUMNS)):
        return None
    row = connection.execute(f"SELECT {', '.join(names)} FROM {table} WHERE id = ?", (session,)).fetchone()
    return dict(zip(names, row, strict=True)) if row else None


def _session(header: dict[str, Any]) -> bytes:
    """In the shape that files and exports have."""
    time = {"created": header.get("time_created"), "archived": header.get("time_archived")}
    origins = {"parentID": header.get("parent_id"), "fork": {"sessionID": header.get("fork_session_id")}}
    return _encode({"session": header | origins | {"time": time}})


def _message(id: str, data: bytes | None, created: int | None = None, kind: str | None = None) -> bytes:
    return _encode({"message": Raw(data or b"?"), "id": id, "created": created, "type": kind})


def _part(message: str, data: bytes | None) -> bytes:
    return _encode({"part": Raw(data or b"?"), "id": message})


def _may_hold_several_steps(message: bytes | None) -> bool:
    return bool(message and b'"assistant"' in message and not _FINISHED.search(message))


def _created(message: bytes) -> int:
    return int(match[1]) if (match := _CREATED.search(message)) else 0


def _content(path: str) -> bytes:
    return read_whole(path, DOCUMENT_MB).removeprefix(codecs.BOM_UTF8)


def _contents(folder: str) -> dict[str, bytes]:
    found = {}
    for id, path in records_in(folder).items():
        with suppress(FileNotFoundError):
            found[id] = _content(path)
    return found
