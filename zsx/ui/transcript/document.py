"""One session as rows that can be walked from any point, with no count of them all.

An entry's key is its seq; the live ones come after every seq. Its rows count from 0, and the rows that
set it apart from the entry above count back from -1, so that they never shift a position.
"""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec import Struct

from zsx.core import events as ev
from zsx.core.runtime import SessionRuntime, StreamingReply
from zsx.ui.layout.lines import BLANK, Line
from zsx.ui.layout.tails import tail_stream
from zsx.ui.transcript.entries import Entry, Look
from zsx.ui.transcript.live import LiveReply, activity_lines, as_message
from zsx.ui.transcript.messages import Fold, is_drawn, is_step, usual_fold
from zsx.ui.transcript.paging import MessageSource, Pager

REPLY = 1 << 62
ACTIVITY = REPLY + 1
END = REPLY + 2
LINES_KEPT = 2000


class Position(NamedTuple):
    key: int
    line: int


class Row(NamedTuple):
    position: Position
    line: Line


class Place(Struct):
    """What is remembered of a session while another is shown."""

    top: Position | None = None  # None follows the end
    depth: int | None = None  # how much of its entry's text is above `top`, whatever the width
    cursor: int | None = None
    folds: dict[int, Fold] = {}
    folds_before_all: dict[int, Fold] | None = None  # set while everything is expanded
    read_seq: int | None = None  # the "new" rule stands after it
    reply: StreamingReply | None = None  # the one that the key REPLY meant at the last look
    seq: int = 0  # the runtime's, then


class Document:
    def __init__(
        self,
        runtime: SessionRuntime,
        source: MessageSource,
        place: Place,
        look: Look,
        pager: Pager | None = None,
    ) -> None:
        self.runtime, self.place, self.look = runtime, place, look
        self.pager = pager or Pager(runtime, source)
        self._stored: dict[int, tuple[Fold, Entry]] = {}  # the least recently used first
        self._live: dict[int, Entry] = {}
        self._reply: LiveReply | None = None
        self._rows: int | None = None  # while set, long replies are laid out only at their ends
        self._cut: set[int] = set()

    def abridge(self, rows: int | None) -> bool:
        """For a view of so many rows that follows the end; None for any other. True if it needs a `sync`.

        A position in a reply means nothing while its start is left out.
        """
        earlier, self._rows = self._rows, rows
        if earlier is None or (rows and rows <= earlier):
            return False
        for key in self._cut:
            self._stored.pop(key, None)
        if self._reply and self._reply.is_cut:
            self._reply = None
        self._cut.clear()
        return True

    def sync(self, now: int) -> int | None:
        """Take in the runtime's changes. If the reply was stored meanwhile, give its new key."""
        runtime, place = self.runtime, self.place
        reply, stored_as = runtime.live.reply, None
        if place.reply is not reply:
            stored_as = self._settle_reply() if place.reply else None
            place.folds.pop(REPLY, None)
        place.reply, place.seq = reply, runtime.seq
        if self._reply is None or self._reply.reply is not reply:
            self._reply = LiveReply(reply, self.look) if reply else None
        self._live = {}
        if self._reply:
            self._reply.catch_up(self._rows)
            if entry := self._reply.entry(self.fold(REPLY)):
                self._live[REPLY] = entry
        if lines := activity_lines(runtime, max(now, runtime.updated_at), REPLY in self._live, self.look):
            self._live[ACTIVITY] = Entry(lines)
        return stored_as

    def _settle_reply(self) -> int | None:
        place = self.place
        record = self.pager.after(place.seq)
        while record and not isinstance(record.event, ev.AssistantMessage):
            record = self.pager.after(record.seq)
        if record is None or not isinstance(record.event, ev.AssistantMessage):
            return None
        key = record.seq
        if REPLY in place.folds:
            place.folds[key] = place.folds[REPLY]
        if place.top and place.top.key == REPLY:
            place.top = Position(key, place.top.line)
        if place.cursor == REPLY:
            place.cursor = key
        if self._reply and (entry := self._reply.finished(record.event, self.fold(key), self._rows)):
            self._stored[key] = (self.fold(key), entry)
            self._cut |= {key} if self._reply.is_cut else set()
        return key

    def event(self, key: int) -> ev.TurnEvent | None:
        if key >= REPLY:
            return as_message(self._reply.reply) if key == REPLY and self._reply else None
        record = self.pager.before(key + 1)
        return record.event if record and record.seq == key else None

    def before(self, key: int) -> int | None:
        if live := [other for other in self._live if other < key]:
            return live[-1]
        record = self.pager.before(key)
        while record and not is_drawn(record.event):
            record = self.pager.before(record.seq)
        return record.seq if record else None

    def after(self, key: int) -> int | None:
        misses, record = self.pager.misses_below, self.pager.after(key)
        while record and not is_drawn(record.event):
            record = self.pager.after(record.seq)
        if self.pager.misses_below != misses:
            return None
        return record.seq if record else next((other for other in self._live if other > key), None)

    def fold(self, key: int) -> Fold:
        if key in self.place.folds:
            return self.place.folds[key]
        if self.place.folds_before_all is not None:
            return Fold.FULL
        event = self.event(key) if key < REPLY else None
        return usual_fold(event) if event else Fold.CLOSED

    def entry(self, key: int, fold: Fold | None = None) -> Entry:
        """With a `fold`, how the entry would look; it stays as it is."""
        if key >= REPLY:
            entry = self._reply.entry(fold) if fold and key == REPLY and self._reply else self._live.get(key)
            return entry or Entry([BLANK])
        fold = fold or self.fold(key)
        kept = self._stored.pop(key, None)
        if kept is None or (kept[0] is not fold and kept[1].handle):
            misses, kept = self.pager.misses, (fold, self._laid_out(key, fold))
            if self.pager.misses != misses:
                return kept[1]
        self._stored[key] = kept
        return kept[1]

    def _laid_out(self, key: int, fold: Fold) -> Entry:
        event, look = self.event(key), self.look
        if self._rows and isinstance(event, ev.AssistantMessage) and event.text.count("\n") > self._rows:
            stream, is_cut = tail_stream(event.text, look.width, look.palette, self._rows)
            stream.feed("", last=True)
            self._cut |= {key} if is_cut else set()
            return look.reply(event.reasoning, stream.lines, fold, event.stop_reason)
        return look.entry(event, fold) if event else Entry([BLANK])

    def trim(self, visible: set[int]) -> None:
        excess = sum(len(entry.lines) for _, entry in self._stored.values()) - LINES_KEPT
        for key in [key for key in self._stored if key not in visible] if excess > 0 else []:
            excess -= len(self._stored.pop(key)[1].lines)
            if excess <= 0:
                break

    def rows_from(self, start: Position) -> Iterator[Row]:
        """Rows from `start` down. If its entry has shrunk or gone, from the nearest row."""
        key = self.after(start.key - 1)
        while key is not None:
            lead, lines = self._lead(key), self.entry(key).lines
            first = max(-len(lead), min(start.line, len(lines) - 1)) if key == start.key else -len(lead)
            for at in range(first, len(lines)):
                yield Row(Position(key, at), lines[at] if at >= 0 else lead[at])
            key = self.after(key)

    def rows_above(self, end: Position) -> Iterator[Row]:
        """Rows before `end`, the nearest first."""
        key = self.before(end.key + 1)
        while key is not None:
            lead, lines = self._lead(key), self.entry(key).lines
            stop = min(end.line, len(lines)) if key == end.key else len(lines)
            for at in range(stop - 1, -len(lead) - 1, -1):
                yield Row(Position(key, at), lines[at] if at >= 0 else lead[at])
            key = self.before(key)

    def _lead(self, key: int) -> list[Line]:
        above, read_seq = self.before(key), self.place.read_seq
        if read_seq is not None and (above or 0) <= read_seq < key < REPLY:
            return [self.look.rule("new")] if above is None else [BLANK, self.look.rule("new"), BLANK]
        return [] if above is None or (self._is_step(key) and self._is_step(above)) else [BLANK]

    def _is_step(self, key: int) -> bool:
        if key == REPLY:
            return not (self._reply and self._reply.has_text)
        event = self.event(key)
        return event is None or is_step(event)
