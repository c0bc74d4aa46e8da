"""Going on from where a pass stopped, unless the file is no longer the one that it read."""

import os
import zlib

import msgspec

from zsx.sessions.watching.listing import Found
from zsx.sources.reading import Bookmark, Problem, Reading
from zsx.sources.scribe import Prices
from zsx.sources.sums import digest
from zsx.store.index import Index, Pass
from zsx.store.index_writer import IndexWriter

_CHECKED = 1024  # bytes at each end of what was read
_SMALL = 4 << 20


class Cursor(msgspec.Struct):
    epoch: int = msgspec.field(default_factory=lambda: int.from_bytes(os.urandom(6)))
    bookmark: bytes = b""
    position: int = 0
    size: int = 0
    checksum: int = 0
    whole: bool = False
    page_position: int = 0
    page_bookmark: bytes = b""
    story: tuple[int, int] = (0, 0)  # of a whole transcript: how many records it gave, and their checksum
    skipped: int = 0
    problems: list[Problem] = []


CURSOR = msgspec.msgpack.Decoder(Cursor)
BOOKMARK = msgspec.msgpack.Decoder(Bookmark)


def file_id(key: tuple[str, str, str]) -> int:
    return digest("\0".join(key))


class Visit:
    """One pass over what is new in one transcript. It is read outside any transaction, then saved."""

    def __init__(self, index: Index, found: Found, of: Pass, prices: Prices) -> None:
        self.found, self.of, self.file = found, of, file_id(found.key)
        self.progress = index.progress(self.file, of)
        self._index, self._prices = index, prices
        self.old = index.decoded(self.progress.cursor, CURSOR) if self.progress.cursor else None

    @property
    def is_due(self) -> bool:
        return self.progress.stamp != self.found.transcript.stamp

    def open(self) -> Reading:
        source, transcript = self.found
        old = self.old
        is_second_reading = self.progress.stamp is None
        is_rewritten = old is not None and not self._only_grew(old)
        self.goes_on = old is not None and not is_rewritten and not is_second_reading
        self.cursor = old if old and self.goes_on else Cursor(whole=transcript.whole)
        # Requests that count elsewhere give no record, so their claims must outlive a mere second reading.
        self.drops_claims = (
            self.of == "tally" and is_rewritten and not (transcript.whole and is_second_reading)
        )
        self.reading = Reading(
            source,
            transcript,
            self._prices,
            self._index.decoded(self.cursor.bookmark, BOOKMARK) if self.goes_on else None,
            usage_only=self.of == "tally",
            seen=self._index.seen(self.file, self.of) if self.goes_on else (),
            foreign=() if self.drops_claims else self.progress.foreign,
        )
        return self.reading

    def close(self) -> None:
        cursor, reading, transcript = self.cursor, self.reading, self.found.transcript
        cursor.bookmark, cursor.position, cursor.size = reading.bookmark(), reading.position, transcript.size
        cursor.checksum = 0 if transcript.whole else _checksum(transcript.path, reading.position)
        cursor.skipped += reading.skipped
        cursor.problems = reading.first_problems(cursor.problems)

    def take_turn(self, writer: IndexWriter) -> bool:
        return writer.take_turn(self.file, self.progress.revision, *self.found.key)

    def save(self, writer: IndexWriter, *, is_complete: bool = True) -> None:
        if self.old and not self.goes_on:
            writer.restart(self.file, self.of)
        stamp = self.found.transcript.stamp if is_complete else None
        body = msgspec.msgpack.encode(self.cursor)
        writer.advance(self.file, self.of, stamp, body, self.reading.scribe.newly_seen)

    def _only_grew(self, old: Cursor) -> bool:
        transcript = self.found.transcript
        if transcript.whole or old.whole:
            return False
        # A change that keeps the size can be anywhere. In a large file it is taken for a mere touch.
        if self.progress.stamp is not None and old.size == transcript.size <= _SMALL:
            return False
        return _checksum(transcript.path, old.position) == old.checksum


def _checksum(path: str, position: int) -> int:
    length = min(position, _CHECKED)
    with open(path, "rb", buffering=0) as file:
        start = file.read(length)
        file.seek(position - length)
        return zlib.crc32(start + file.read(length))
