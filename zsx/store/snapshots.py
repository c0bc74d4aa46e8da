"""Saved states of a fold. Deleting one costs only time, and one that is damaged or outdated is skipped."""

import zlib
from contextlib import suppress
from typing import Generic, TypeVar

import msgspec

from zsx.core.gaps import Gaps, kept_spans
from zsx.store.database import StoreError
from zsx.store.log import Log

_State = TypeVar("_State")


class Snapshots(Generic[_State]):
    """A stream keeps its latest one in each stretch of `stride` events, so any position is near one."""

    def __init__(self, kind: str, state: type[_State], version: int, stride: int) -> None:
        self.kind, self.version, self.stride = kind, version, stride
        self._decoder = msgspec.json.Decoder(state)

    def save(self, log: Log, session: str, seq: int, state: _State, *, waits: bool = True) -> None:
        """Never fails: on a full disk a session must still open, and what was logged stays logged."""
        body = msgspec.json.encode(state)
        stream = log.keeper(session, seq)
        with suppress(StoreError), log.database.transaction(waits=waits) as sql:
            sql.execute(
                "DELETE FROM snapshots WHERE stream = ? AND kind = ? AND seq BETWEEN ? AND ?",
                (stream, self.kind, seq - (seq - 1) % self.stride, seq),
            )
            sql.execute(
                "INSERT INTO snapshots SELECT id, ?, ?, ?, ?, ? FROM streams WHERE id = ?",
                (self.kind, seq, self.version, _checksum(seq, body), body, stream),
            )

    def newest(self, log: Log, session: str, at: int, gaps: Gaps = ()) -> _State | None:
        """The last sound one up to `at` and outside the gaps. A fork uses its ancestors' too."""
        for first, last in reversed(kept_spans(gaps, 0, at)):
            for span in reversed(log.spans(session)):
                after, to = max(first, span.after), min(last, span.to)
                while after < to and (row := self._last_row(log, span.stream, after, to)):
                    if (state := self.decoded(*row)) is not None:
                        return state
                    to = row[0] - 1
        return None

    def is_sound(self, seq: int, checksum: int, body: bytes) -> bool:
        return checksum == _checksum(seq, body)

    def decoded(self, seq: int, checksum: int, body: object) -> _State | None:
        if isinstance(body, bytes) and self.is_sound(seq, checksum, body):
            with suppress(msgspec.DecodeError, UnicodeDecodeError):
                return self._decoder.decode(body)
        return None

    def _last_row(self, log: Log, stream: str, after: int, to: int) -> tuple[int, int, bytes] | None:
        rows = log.database.rows(
            "SELECT seq, checksum, body FROM snapshots"
            " WHERE stream = ? AND kind = ? AND version = ? AND seq > ? AND seq <= ? ORDER BY seq DESC LIMIT 1",
            (stream, self.kind, self.version, after, to),
        )
        return rows[0] if rows else None


def _checksum(seq: int, body: bytes) -> int:
    return zlib.crc32(body, seq)
