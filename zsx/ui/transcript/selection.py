"""A mouse selection, held by position so that it outlasts scrolling."""

from typing import NamedTuple

from rich.cells import cell_len, split_graphemes

from zsx.ui.transcript.document import Document, Position, Row


class Spot(NamedTuple):
    position: Position
    cell: int

    def moved(self, old_key: int, new_key: int) -> "Spot":
        key, line = self.position
        return Spot(Position(new_key, line), self.cell) if key == old_key else self


class Selection(NamedTuple):
    anchor: Spot
    head: Spot

    def moved(self, old_key: int, new_key: int) -> "Selection":
        return Selection(self.anchor.moved(old_key, new_key), self.head.moved(old_key, new_key))

    def span(self, row: Row) -> tuple[int, int] | None:
        """The selected part of the row's text. Both ends of the drag are inside it."""
        first, last = sorted(self)
        text, column = row.line.text, row.line.column
        if text is None or not first.position <= row.position <= last.position:
            return None
        start = _index(text, first.cell - column, False) if row.position == first.position else 0
        end = _index(text, last.cell - column, True) if row.position == last.position else len(text)
        return start, end

    def text(self, document: Document) -> str:
        first, last = sorted(self)
        parts: list[str] = []
        for row in document.rows_from(first.position):
            if row.position > last.position:
                break
            if span := self.span(row):
                parts += [row.line.joint if parts else "", (row.line.text or "")[span[0] : span[1]]]
        return "".join(parts).strip("\n")


def _index(text: str, cell: int, after: bool) -> int:
    """The index before or after the grapheme that covers `cell`."""
    if cell < 0 or cell >= cell_len(text):
        return 0 if cell < 0 else len(text)
    for start, end, size in split_graphemes(text)[0]:
        cell -= size
        if cell < 0:
            return end if after else start
    return len(text)
