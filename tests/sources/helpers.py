"""Reading a source's files without the index."""

import json
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import msgspec

from zsx.core import events as ev
from zsx.core.fold import fold
from zsx.sources import lines
from zsx.sources.reading import Bookmark, Reading
from zsx.sources.sums import Sums


class NoPrices:
    def cost(self, model, tokens, at):
        return None

    def cost_of_all(self, model, requests):
        return None

    def context_window(self, model):
        return None


def write_rows(path, rows, mode="w"):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open(mode, encoding="utf-8") as file:
        file.writelines(json.dumps(row, separators=(",", ":"), ensure_ascii=False) + "\n" for row in rows)
    return path


class Read(NamedTuple):
    thread: object
    records: list
    state: object
    problems: list

    def events(self, kind):
        return [record.event for record in self.records if isinstance(record.event, kind)]


def transcripts_of(source, home, environment=None):
    return [
        transcript
        for root in source.roots(environment or {}, str(home))
        for place in source.places(root)
        if place.listed
        for path in sorted(Path(place.path).glob("**/*" if place.recursive else "*"))
        if path.is_file()
        for transcript in source.transcripts(root, str(path))
    ]


def read(source, transcript):
    """Its threads. Resuming from a bookmark after every row, and reading for usage alone, must agree."""
    reading = Reading(source, transcript, NoPrices())
    records = [record for page in reading.pages(1 << 20) for record in page]
    quick = Reading(source, transcript, NoPrices(), usage_only=True)
    assert _usage(record for page in quick.pages(1 << 20) for record in page) == _usage(records)
    sums = Sums()
    for record in records:
        if isinstance(record.event, ev.UsageRecorded):
            sums.add(record, record.event)
    for batch in (1, 1500, 1 << 20):
        with mock.patch.object(lines, "_BATCH", batch):
            assert vars(Reading(source, transcript, NoPrices(), usage_only=True).sum_up()) == vars(sums)
    if not transcript.whole:
        assert row_by_row(source, transcript) == records
    found = []
    for thread in reading.threads():
        own = [record for record in records if record.session == thread.id]
        found.append(Read(thread, own, fold(thread.id, own), reading.problems))
    return found


def read_all(source, home, environment=None):
    return [
        each for transcript in transcripts_of(source, home, environment) for each in read(source, transcript)
    ]


def _usage(records):
    return [
        (record.session, record.at, event.request, event.model, event.tokens, event.incomplete)
        for record in records
        if isinstance(event := record.event, ev.UsageRecorded)
    ]


def row_by_row(source, transcript):
    records, seen, bookmark = [], [], None
    while True:
        reading = Reading(source, transcript, NoPrices(), bookmark, seen=seen)
        start = reading.position
        records += next(reading.pages(1))
        if reading.position == start:
            return records
        seen += reading.scribe.newly_seen
        bookmark = msgspec.msgpack.decode(reading.bookmark(), type=Bookmark)
