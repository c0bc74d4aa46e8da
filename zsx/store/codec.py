"""Events as the rows of the log."""

from collections.abc import Collection
from contextlib import suppress
from functools import cache
from itertools import repeat
from operator import attrgetter

import msgspec

from zsx.core import events as ev
from zsx.core.keys import holds_key
from zsx.core.text import storable, with_texts

Row = tuple[int, int, bytes]  # seq, at, body
_numbers_decoder = msgspec.json.Decoder(tuple[list[int], list[int]])
_SEQ = attrgetter("seq")


@cache
def _decoder() -> msgspec.json.Decoder[ev.StoredEvent]:
    """It is slow to make, and many commands read only snapshots."""
    return msgspec.json.Decoder(ev.StoredEvent)


@cache
def _page_decoder() -> msgspec.json.Decoder[list[ev.StoredEvent]]:
    return msgspec.json.Decoder(list[ev.StoredEvent])


def tag(kind: type[ev.Stored]) -> str:
    return str(kind.__struct_config__.tag)


def tags(kinds: Collection[type[ev.Stored]]) -> str:
    return ", ".join(f"'{tag(kind)}'" for kind in kinds)


def encoded(event: ev.StoredEvent) -> tuple[ev.StoredEvent, bytes]:
    """The event as it will be read back, and its bytes. All that is logged passes here, and loses its keys."""
    with suppress(UnicodeEncodeError):
        if not holds_key(body := msgspec.json.encode(event)):
            return event, body
    fields = with_texts(storable, msgspec.to_builtins(event))
    return _decoder().decode(body := msgspec.json.encode(fields)), body


def records(stream: str, rows: list[Row]) -> list[ev.Record]:
    return [record(stream, *row) for row in rows]


def joined_records(stream: str, seqs: str, times: str, bodies: bytes) -> list[ev.Record] | None:
    """From each column's values joined by commas, which is quicker than by row. None if one is damaged."""
    with suppress(msgspec.DecodeError, ValueError):
        numbers, moments = _numbers_decoder.decode(f"[[{seqs}],[{times}]]")
        if len(events := _page_decoder().decode(b"[%s]" % bodies)) == len(numbers):
            return sorted(map(ev.Record, repeat(stream), numbers, moments, events), key=_SEQ)
    return None


def record(stream: str, seq: int, at: int, body: bytes) -> ev.Record:
    try:
        return ev.Record(stream, seq, at, _decoder().decode(body))
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        problem = f"Event {seq} cannot be read ({error}). It is damaged, or a newer zsx wrote it."
        return ev.Record(stream, seq, at, ev.SystemNote("warning", problem))
