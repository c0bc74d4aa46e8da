"""One file's diff, with a cursor and the comments that belong to its lines."""

from bisect import bisect_left
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from zsx.sessions.changes.comments import LONGEST_QUOTE, Comment, Quoted
from zsx.sessions.changes.values import FileChange, valid_name
from zsx.ui.layout.diffs import DiffRow, parse_diff


class Page:
    def __init__(self, root: str, file: FileChange) -> None:
        self.file = file
        self.path = full_name(root, file.path)
        self._old_path = file.old_path and full_name(root, file.old_path)
        self._head = [DiffRow("note", file.note)] if file.note or not file.hunks else []
        self._diff = parse_diff(file.hunks)
        self.highest_number = max((row.number or 0 for row in self._diff), default=0)
        self.rows: list[DiffRow] = []
        self.comments: dict[int, Comment] = {}  # by the row that each stands under
        self._placed: list[Comment] | None = None
        self.cursor = self.top = 0
        self.selected_from: int | None = None
        self.place([])
        self.cursor = next(iter(self.hunks), 0)

    def place(self, comments: Sequence[Comment]) -> None:
        """A comment follows its line. One whose line is not here gets a row of its own at the top."""
        own = [comment for comment in comments if comment.path == self.path]
        if own == self._placed:
            return
        self._placed = own
        found: dict[int, Comment] = {}
        strays = []
        for comment in sorted(own, key=lambda each: not self._is_in_place(each)):
            at = min(self._rows_like(comment, found), default=None)
            if at is not None:
                found[at[1]] = comment
            elif not comment.lines and self._head and -1 not in found:
                found[-1] = comment
            else:
                strays.append(comment)
        before = len(self.rows)
        self.rows = [*(DiffRow("note", _stray_words(each)) for each in strays), *self._head, *self._diff]
        start = len(self.rows) - len(self._diff)
        self.comments = dict(enumerate(strays)) | {start + at: comment for at, comment in found.items()}
        self._stops = [at for at, row in enumerate(self.rows) if at < start or row.number is not None] or [0]
        self.hunks = [*range(len(strays)), *self._hunk_starts()]
        self.go(self.cursor + len(self.rows) - before)

    def _rows_like(self, comment: Comment, taken: dict[int, Comment]) -> list[tuple[int, int]]:
        """Those that read like its last line, each after how far it is from where that was."""
        return [
            (abs(row.number - line.number), at)
            for line in comment.lines[-1:]
            for at, row in enumerate(self._diff)
            if row.text.startswith(line.text[: LONGEST_QUOTE - 1]) and row.number is not None
            if (row.kind == "-") == (line.sign == "-") and _quoted(row).text == line.text and at not in taken
        ]

    def _is_in_place(self, comment: Comment) -> bool:
        return any(distance == 0 for distance, _ in self._rows_like(comment, {}))

    def _hunk_starts(self) -> list[int]:
        """The first changed row of each."""
        starts, is_open = [], True
        for at, row in enumerate(self.rows):
            if is_open and row.kind in ("+", "-"):
                starts.append(at)
            is_open = row.kind == "gap" or (is_open and row.kind not in ("+", "-"))
        return starts

    def go(self, row: int) -> None:
        self.cursor = self._stops[min(bisect_left(self._stops, row), len(self._stops) - 1)]

    def move(self, steps: int) -> None:
        self.cursor = self._stops[
            max(0, min(bisect_left(self._stops, self.cursor) + steps, len(self._stops) - 1))
        ]

    @property
    def selection(self) -> range:
        ends = (self.cursor, self.cursor if self.selected_from is None else self.selected_from)
        return range(min(ends), max(ends) + 1)

    def comment_on(self, rows: range) -> Comment:
        lines = tuple(_quoted(row) for row in self.rows[rows.start : rows.stop] if row.number is not None)
        return Comment(self.path, lines, old_path=self._old_path)

    def renumbered(self) -> dict[Comment, Comment]:
        """Each comment that has followed its line, with the numbers that it has now."""
        moved = {}
        for at, comment in self.comments.items():
            if (number := self.rows[at].number) is not None:
                by = number - comment.lines[-1].number
                lines = tuple(replace(line, number=line.number + by) for line in comment.lines)
                moved[comment] = replace(comment, lines=lines)
        return moved


def full_name(root: str, path: str) -> str:
    return valid_name(str(Path(root, path)))


def _quoted(row: DiffRow) -> Quoted:
    text = row.text.removesuffix("\r")
    return Quoted(
        row.kind, row.number or 0, text if len(text) <= LONGEST_QUOTE else text[: LONGEST_QUOTE - 1] + "…"
    )


def _stray_words(comment: Comment) -> str:
    if not comment.lines:
        return "On the whole file:"
    return f"Not in this diff, {comment.place}: {comment.lines[-1].text.strip()}"
