"""Bytes that events name by digest: images, and files as they were before a change."""

import sqlite3
import zlib
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from zsx.core import events as ev
from zsx.core import keys
from zsx.store.database import Database

_STAND_IN = b"\0zsx key\0"


def taken_out(events: Sequence[ev.StoredEvent]) -> tuple[list[ev.StoredEvent], dict[str, bytes]]:
    """The events without their images' bytes, which would slow every reader of the log; and those bytes."""
    lean = []
    contents: dict[str, bytes] = {}
    for event in events:
        if isinstance(event, ev.UserMessage | ev.ToolResult) and event.images:
            contents |= {image.digest: image.data for image in event.images if image.data}
            event = replace(event, images=tuple(replace(image, data=b"") for image in event.images))
        lean.append(event)
    return lean, contents


def packed(contents: Mapping[str, bytes]) -> dict[str, bytes]:
    return {digest: zlib.compress(_keyless(content), 1) for digest, content in contents.items()}


def _keyless(content: bytes) -> bytes:
    for key in keys.known():
        if key in content:
            content = content.replace(key, _stand_in(key))
    return content


def _stand_in(key: bytes) -> bytes:
    """A file is put back exactly, by a process that has the key which this names."""
    from hashlib import sha256

    return _STAND_IN + sha256(key).hexdigest()[:16].encode()


def put(sql: sqlite3.Connection, stream: str, seq: int, packed_contents: Mapping[str, bytes]) -> None:
    """Each stream has its own copy, so that removing one needs no count of references."""
    for digest, content in packed_contents.items():
        sql.execute("INSERT OR IGNORE INTO blobs VALUES (?, ?, ?, ?)", (stream, digest, seq, content))


def get(database: Database, digest: str) -> bytes | None:
    rows = database.rows("SELECT content FROM blobs WHERE digest = ? LIMIT 1", (digest,))
    try:
        content = zlib.decompress(rows[0][0]) if rows else None
    except zlib.error:
        return None
    if content and _STAND_IN in content:
        for key in keys.known():
            content = content.replace(_stand_in(key), key)
        return None if _STAND_IN in content else content
    return content
