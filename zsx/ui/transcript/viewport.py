"""Which rows of a document are on screen, and the moves that change that."""

from itertools import accumulate, islice

from zsx.ui.layout.lines import Line
from zsx.ui.transcript.document import END, Document, Position, Row
from zsx.ui.transcript.messages import Fold

_BOTTOM = Position(END, 0)
_TOP = Position(0, 0)


class Viewport:
    def __init__(self, document: Document, height: int) -> None:
        self.document, self.place, self.height = document, document.place, height
        self.rows: list[Row] = []
        self.lacks_above = self.lacks_below = False  # rows that another machine has yet to send

    def compose(self) -> None:
        """Bring `rows` up to date. A view that reaches the end follows it from then on."""
        document, place = self.document, self.place
        above, below = document.pager.misses_above, document.pager.misses_below
        rows = list(islice(document.rows_from(place.top), self.height + 1)) if place.top else []
        self.lacks_below = document.pager.misses_below != below
        if len(rows) > self.height:
            place.top, self.rows = rows[0].position, rows[:-1]
        elif self.lacks_below:
            self.rows = rows or self.rows
        else:
            place.top = place.depth = None
            self.rows = list(islice(document.rows_above(_BOTTOM), self.height))[::-1]
        self.lacks_above = document.pager.misses_above != above
        document.trim({row.position.key for row in self.rows + rows})

    def go(self, top: Position | None) -> None:
        self.place.top, self.place.depth = top, None
        self.compose()

    def go_top(self) -> None:
        self.go(_TOP)

    def scroll(self, lines: int) -> None:
        if not self.rows or (lines >= 0 and self.place.top is None):
            return
        top = self.rows[0].position
        if lines < 0:
            self._show_below(top, -lines)
        else:
            misses = self.document.pager.misses_below
            rows = list(islice(self.document.rows_from(top), lines + 1))
            if len(rows) > lines or self.document.pager.misses_below == misses:
                self.go(rows[lines].position if len(rows) > lines else None)

    def reveal(self, position: Position) -> None:
        """Bring a row into view, if it is not, with some of what leads up to it."""
        if not self._shows(position):
            self.go_near(position)

    def go_near(self, position: Position) -> None:
        """Put a row a third of the way down, or as near as the end allows."""
        self._show_below(position, self.height // 3)

    def note_depth(self) -> None:
        """Call this before the width changes or the layout is dropped."""
        place = self.place
        if place.top and place.top.line > 0 and place.depth is None:
            place.depth = sum(map(_weight, self.document.entry(place.top.key).lines[: place.top.line]))

    def restore_depth(self) -> None:
        place = self.place
        if place.top and place.depth is not None:
            lines = self.document.entry(place.top.key).lines
            ends = list(accumulate(map(_weight, lines)))
            starts = [0, *ends]
            if not (place.top.line < len(lines) and starts[place.top.line] == place.depth):
                place.top = Position(place.top.key, sum(end <= place.depth for end in ends))

    def current(self) -> int | None:
        """The cursor's entry. One that was scrolled away is replaced by the nearest on screen."""
        keys = [row.position.key for row in self.rows if row.position.line >= 0]
        if not keys:
            return None
        cursor = self.place.cursor
        return keys[-1] if cursor is None else next((key for key in keys if key >= cursor), keys[-1])

    def step_cursor(self, down: bool) -> None:
        document, key = self.document, self.current()
        if key is None:
            return
        stride = max(4, self.height // 2)
        arrives = not self._hidden_lines(key, down)
        if arrives:
            misses = document.pager.misses
            neighbour = document.after(key) if down else document.before(key)
            if neighbour is None and document.pager.misses == misses:
                self.go(None if down else _TOP)
            key = neighbour or key
        self.place.cursor = key
        hidden = self._hidden_lines(key, down)
        # A tall entry that is partly on screen is marked first, and scrolled through from the next step.
        if hidden and not (arrives and hidden > stride and self._shows_some(key)):
            self.scroll(min(hidden, stride) * (1 if down else -1))

    def set_fold(self, key: int, fold: Fold) -> None:
        """The entry's first line stays where it is, or comes into view when it closes."""
        top = self.rows[0].position
        self.place.folds[key] = fold
        self.place.top = min(top, Position(key, 0)) if fold is Fold.CLOSED else top
        self.place.depth = None

    def toggle_all(self) -> None:
        place = self.place
        if place.folds_before_all is None:
            place.folds_before_all, place.folds = place.folds, {}
        else:
            place.folds, place.folds_before_all = place.folds_before_all, None
        place.depth = None

    def _shows(self, position: Position) -> bool:
        # The marker of more below covers part of the last row.
        clear = self.rows[:-1] if self.place.top and len(self.rows) > 1 else self.rows
        return bool(clear) and clear[0].position <= position <= clear[-1].position

    def _shows_some(self, key: int) -> bool:
        return any(row.position.key == key and row.position.line >= 0 for row in self.rows[:-1])

    def _hidden_lines(self, key: int, down: bool) -> int:
        """How far to scroll, up to a page, until the entry's last or first line shows."""
        document = self.document
        edge = Position(key, len(document.entry(key).lines) - 1 if down else 0)
        if down and not self._shows(edge):
            rows = islice(document.rows_from(self.rows[-1].position), self.height)
            return sum(row.position <= edge for row in rows)
        if not down and edge < self.rows[0].position:
            rows = islice(document.rows_above(self.rows[0].position), self.height)
            return sum(row.position >= edge for row in rows)
        return 0

    def _show_below(self, position: Position, lines: int) -> None:
        above = list(islice(self.document.rows_above(position), lines))
        self.go(above[-1].position if above else position)


def _weight(line: Line) -> int:
    """The characters that a line has at any width."""
    return len(line.text) - line.text.count(" ") if line.text else 0
