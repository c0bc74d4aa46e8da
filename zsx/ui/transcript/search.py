"""Finding text: first which messages hold it, in a thread, then where it is in their lines."""

import asyncio
import re
from bisect import bisect_right
from collections.abc import AsyncIterator, Iterator, Sequence
from typing import NamedTuple

from zsx.core.events import TurnEvent
from zsx.core.gaps import gap_with
from zsx.ui.layout.lines import Line
from zsx.ui.transcript.document import END, REPLY, Document, Position
from zsx.ui.transcript.messages import Fold, is_drawn, searched_text
from zsx.ui.transcript.paging import MessageSource

_PAGE = 400
_EMPHASIS = "*`~"


class Piece(NamedTuple):
    """The part of a hit that is on one line, as indexes into its text."""

    line: int
    start: int
    end: int


class Hit(NamedTuple):
    key: int
    number: int  # among the hits in its entry
    start: Piece
    fold: Fold | None  # what the entry must be opened to

    @property
    def position(self) -> Position:
        return Position(self.key, self.start.line)


class Search:
    def __init__(self, text: str) -> None:
        self.text = text
        self.hit: Hit | None = None
        self._pattern = re.compile(re.escape(text), re.IGNORECASE)
        self._bare = _bare(text)

    @classmethod
    def as_drawn(cls, text: str, lines: Sequence[Line]) -> "Search":
        """For words from a message's source, which `lines` may space otherwise and draw without their marks."""
        search = cls(text)
        for words in (text.split(), re.sub(f"[{_EMPHASIS}]", "", text).split()):
            if words:
                search._pattern = re.compile(r"\s+".join(map(re.escape, words)), re.IGNORECASE)
                if any(search.hits(lines)):
                    break
        return search

    def hits(self, lines: Sequence[Line]) -> Iterator[list[Piece]]:
        """A hit can run over a soft wrap, and then has a piece on each line."""
        starts, parts, size = [], [], 0
        for line in lines:
            parts += [line.joint, line.text or ""]
            starts.append(size + len(line.joint))
            size = starts[-1] + len(parts[-1])
        for match in self._pattern.finditer("".join(parts)):
            first, last = (max(0, bisect_right(starts, at) - 1) for at in (match.start(), match.end() - 1))
            yield [
                Piece(at, max(0, match.start() - starts[at]), match.end() - starts[at])
                for at in range(first, last + 1)
            ]

    async def next_hit(
        self, document: Document, source: MessageSource, origin: Position, backwards: bool
    ) -> Hit | None:
        """The hit after the current one, or else the nearest from `origin`. It wraps round."""
        key = self.hit.key if self.hit else origin.key
        hits = self._hits_in(document, key)
        if self.hit:
            ahead = hits[: self.hit.number] if backwards else hits[self.hit.number + 1 :]
        else:
            ahead = [hit for hit in hits if hit.fold or _is_ahead(hit.position, origin, backwards)]
        if ahead:
            return ahead[-1 if backwards else 0]
        laps = [(key, 0), (END, key - 1)] if backwards else [(key, END), (0, key + 1)]
        for start, stop in laps:
            async for candidate in self._candidates(document, source, start, stop):
                await document.pager.load(min(candidate, document.runtime.seq))
                if hits := self._hits_in(document, candidate):
                    return hits[-1 if backwards else 0]
                await asyncio.sleep(0)
        return None

    def _hits_in(self, document: Document, key: int) -> list[Hit]:
        event = document.event(key)
        if event is None or not self._may_hold(event):
            return []
        shown = [pieces[0] for pieces in self.hits(document.entry(key).lines)]
        every = [pieces[0] for pieces in self.hits(document.entry(key, Fold.FULL).lines)]
        if not every and self._pattern.search(searched_text(event)):
            every = [Piece(0, 0, 0)]  # it is in markup that is not drawn
        fold = Fold.FULL if len(every) > len(shown) else None
        return [Hit(key, number, piece, fold) for number, piece in enumerate(every if fold else shown)]

    def _may_hold(self, event: TurnEvent) -> bool:
        """On screen a phrase can run through emphasis, whose marks stand in its way in the source."""
        text = searched_text(event)
        return self._bare in _bare(text) if self._bare else self.text in text

    async def _candidates(
        self, document: Document, source: MessageSource, start: int, stop: int
    ) -> AsyncIterator[int]:
        """Keys strictly between `start` and `stop`, in that direction."""
        backwards, session, gaps = stop < start, document.runtime.id, document.runtime.gaps
        low, high = sorted((start, stop))
        has_reply, high = low < REPLY < high, min(high, document.runtime.seq + 1)
        if has_reply and backwards:
            yield REPLY

        def scan(edge: int) -> tuple[list[int], int]:
            read = source.messages_before if backwards else source.messages_after
            page = read(session, edge, _PAGE)[:: -1 if backwards else 1]
            kept = (r for r in page if low < r.seq < high and not gap_with(gaps, r.seq))
            found = [r.seq for r in kept if self._may_hold(r.event) and is_drawn(r.event)]
            return found, page[-1].seq if len(page) == _PAGE else -1

        edge = high if backwards else low
        while low <= edge <= high:
            keys, edge = await asyncio.to_thread(scan, edge)
            for key in keys:
                yield key
        if has_reply and not backwards:
            yield REPLY


def _bare(text: str) -> str:
    for mark in _EMPHASIS:
        text = text.replace(mark, "")
    return text.casefold()


def _is_ahead(position: Position, origin: Position, backwards: bool) -> bool:
    return position <= origin if backwards else position >= origin
