"""One file's diff, with a cursor and the comments that belong to its lines."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from zsx.sessions.changes.comments import LONGEST_QUOTE, Comment, Quoted
from zsx.sessions.changes.values import FileChange, valid_name
from zsx.ui.layout.diffs import DiffRow, parse_diff

_TELLING = 4  # characters; a shorter line, such as a closing brace, is too common to follow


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
        for comment in sorted(own, key=lambda each: self._rows_like(each)[:1]):
            if (at := next((at for _, at in self._rows_like(comment) if at not in found), None)) is not None:
                found[at] = comment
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

    def _rows_like(self, comment: Comment) -> list[tuple[int, int]]:
        """Those that read like its last line, nearest first, each after its distance from where that was."""
        return sorted(
            (distance, at)
            for line in comment.lines[-1:]
            for at in self._rows_by_text.get((line.sign == "-", line.text), ())
            if (distance := abs((self._diff[at].number or 0) - line.number)) == 0
            or len(line.text.strip()) >= _TELLING
        )

    @cached_property
    def _rows_by_text(self) -> dict[tuple[bool, str], list[int]]:
        rows = defaultdict(list)
        for at, row in enumerate(self._diff):
            if row.number is not None:
                rows[row.kind == "-", _quoted(row).text].append(at)
        return rows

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
