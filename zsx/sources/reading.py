"""Feeding a transcript's rows to its reader. A bad row costs that row alone."""

import json
from collections.abc import Collection, Iterator
from itertools import chain, islice
from typing import BinaryIO, NamedTuple

import msgspec

from zsx.core import events as ev
from zsx.core.keys import bytes_without_keys
from zsx.core.text import one_line
from zsx.sources.lines import LONGEST_LINE, batches_from, lines_from, mended, salvaged
from zsx.sources.registry import BUILT_IN
from zsx.sources.scribe import Pad, Prices, Scribe, Thread
from zsx.sources.source import Source, Transcript
from zsx.sources.sums import Sums

_PROBLEMS_KEPT = 20
_BUFFER = 1 << 18
_BATCHES_SKIMMED = 8  # at once


class Problem(NamedTuple):
    line: int
    reason: str


class Bookmark(msgspec.Struct):
    """Where a reading stands, with all that it needs to go on from there but the keys that it has seen."""

    position: int
    line: int
    seen: int  # how many keys
    pad: Pad
    reader: msgspec.Raw


class Reading:
    def __init__(
        self,
        source: Source,
        transcript: Transcript,
        prices: Prices,
        bookmark: Bookmark | None = None,
        *,
        usage_only: bool = False,
        seen: Collection[int] = (),
        foreign: Collection[int] = (),
    ) -> None:
        self._source, self._transcript = source, transcript
        self._reader = source.reader(transcript)
        self._seen_before = len(seen)
        self.position, self.line, pad = 0, 1, Pad(transcript.modified)
        if bookmark:
            self._reader = msgspec.msgpack.decode(bookmark.reader, type=type(self._reader))
            self.position, self.line, pad = bookmark.position, bookmark.line, bookmark.pad
        origin = f"{transcript.path} {transcript.part}"
        self.scribe = Scribe(
            source.name, origin, pad, prices, usage_only=usage_only, seen=seen, foreign=foreign
        )
        self.scribe.on_unknown = lambda kind: self._note(
            f'a record of the unknown kind "{one_line(kind, 60)}"'
        )
        self.problems: list[Problem] = []  # the first few
        self.skipped = 0

    def bookmark(self) -> bytes:
        reader = msgspec.Raw(msgspec.msgpack.encode(self._reader))
        seen = self._seen_before + len(self.scribe.newly_seen)
        return msgspec.msgpack.encode(Bookmark(self.position, self.line, seen, self.scribe.pad, reader))

    def pages(self, size: int) -> Iterator[list[ev.Record]]:
        """The records from here to the end, about `size` bytes' worth at a time. A `whole` one is one page."""
        if self._transcript.whole:
            rows = self._source.usage_rows if self.scribe.usage_only else self._source.rows
            for row in rows(self._transcript):
                self._take(row)
                self.line += 1
            yield self._turn_page()
            return
        with open(self._transcript.path, "rb", buffering=_BUFFER) as file:
            file.seek(self.position)
            page_end = self.position + size
            for line, length in lines_from(file):
                if line is None:
                    self._note(f"the line is over the limit of {LONGEST_LINE >> 20} MB")
                else:
                    self._take(line)
                self.position += length
                self.line += line is None or line[-1] == 10
                if self.position >= page_end:
                    page_end = self.position + size
                    yield self._turn_page()
        yield self._turn_page()

    def sum_up(self) -> Sums:
        """The usage from here to the end. Problems are not numbered by line."""
        sums = self.scribe.sums
        for page in self.pages(0) if self._transcript.whole else self._skimmed():
            for record in page:
                if type(event := record.event) is ev.UsageRecorded:
                    sums.add(record, event)
        return sums

    def skip_to(self, position: int) -> None:
        """Leave out all before the first line that starts after `position`."""
        with open(self._transcript.path, "rb") as file:
            file.seek(max(position, self.position))
            self.position = file.tell() + next(lines_from(file), (None, 0))[1]

    def first_problems(self, earlier: list[Problem]) -> list[Problem]:
        return [*earlier, *self.problems][:_PROBLEMS_KEPT]

    def threads(self, *, silent_too: bool = False) -> list[Thread]:
        """Those that have something to show or to add."""
        threads = self.scribe.pad.threads.values()
        found = [each for each in threads if each.seq or (each.native_id and (each.is_aside or silent_too))]
        for thread in found:
            self.scribe.named(thread)
        return found

    def _skimmed(self) -> Iterator[list[ev.Record]]:
        skim, scribe = self._reader.skim, self.scribe
        with open(self._transcript.path, "rb") as file:
            file.seek(self.position)
            for first in (batches := self._batches(file)):
                more = chain.from_iterable(islice(batches, _BATCHES_SKIMMED - 1))
                for row in skim(chain(first, more), scribe):
                    self._take(row)
                yield self._turn_page()

    def _batches(self, file: BinaryIO) -> Iterator[list[bytes]]:
        for lines, size in batches_from(file):
            self.position += size
            yield lines

    def _turn_page(self) -> list[ev.Record]:
        records, self.scribe.records = self.scribe.records, []
        if self._source.name not in BUILT_IN:
            _check_types(records, self.scribe.pad)
        return records

    def _take(self, row: bytes) -> None:
        if not self.scribe.usage_only:
            row = bytes_without_keys(row)
        try:
            self._reader.feed(row, self.scribe)
        except Exception as error:  # a plug-in's too
            self.scribe.row_done()
            self._recover(row, error)
        if self.scribe.is_inheriting:
            self.scribe.row_done()

    def _recover(self, row: bytes, error: Exception) -> None:
        if not isinstance(error, msgspec.DecodeError | json.JSONDecodeError | UnicodeError):
            self._note(f"the record makes no sense ({type(error).__name__}: {error})")
        elif (clean := mended(row)) is None:
            self._note("the line is not valid JSON")
            for record in [] if self._transcript.whole else salvaged(row):
                self._take(record)
        elif clean:
            try:
                self._reader.feed(clean, self.scribe)
            except Exception as again:
                self._note(f"the record has an unexpected shape ({again})")
            self.scribe.row_done()

    def _note(self, reason: str) -> None:
        self.skipped += 1
        if len(self.problems) < _PROBLEMS_KEPT:
            self.problems.append(Problem(self.line, one_line(reason, 200)))


def _check_types(records: list[ev.Record], pad: Pad) -> None:
    """What a plug-in got wrong would be saved, and the index of all sources could not be read back."""
    for value, kind in ((pad, Pad), *((record.event, type(record.event)) for record in records)):
        try:
            msgspec.convert(msgspec.to_builtins(value), kind)
        except (TypeError, msgspec.ValidationError) as error:
            raise TypeError(f"its plug-in gave a wrong value in {kind.__name__}: {error}") from None
