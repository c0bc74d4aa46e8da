"""Unified diffs, with line numbers, signs and syntax colours."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from rich.segment import Segment

from zsx.core.text import revealed
from zsx.ui.layout.lines import TAB, Line, indented, shaded, shortened, wrap_text
from zsx.ui.layout.syntax import LexerState, code_rows, language_of
from zsx.ui.palette import Palette

_HUNK = re.compile(r"@@ -(\d{1,9})(?:,(\d{1,9}))? \+(\d{1,9})(?:,(\d{1,9}))? @@")
_LEAST_CODE_WIDTH = 12


class DiffRow(NamedTuple):
    kind: str  # "+", "-", " ", "file", "gap" or "note"
    text: str
    number: int | None = None


def parse_diff(diff: str) -> list[DiffRow]:
    """Hunk lengths tell a removed line that starts with "-- " from the next file's header."""
    rows: list[DiffRow] = []
    lines = diff.removesuffix("\n").split("\n") if diff else []
    old = new = old_left = new_left = 0
    header_ends = -1
    for at, line in enumerate(lines):
        sign, in_hunk = line[:1] or " ", old_left > 0 or new_left > 0
        if at == header_ends:
            continue
        if hunk := _HUNK.match(line):
            old, old_left, new, new_left = (int(number or 1) for number in hunk.groups())
            if rows and rows[-1].kind != "file":
                rows.append(DiffRow("gap", ""))
        elif not in_hunk and line.startswith("--- ") and "".join(lines[at + 1 : at + 2]).startswith("+++ "):
            header_ends = at + 1
            name = (line if lines[at + 1].startswith("+++ /dev/null") else lines[at + 1])[4:]
            rows.append(DiffRow("file", re.sub(r"^[ab]/|\t.*", "", name)))
        elif sign in "+- ":
            rows.append(DiffRow(sign, line[1:], (old if sign == "-" else new) if in_hunk else None))
            if sign != "+":
                old, old_left = old + 1, old_left - 1
            if sign != "-":
                new, new_left = new + 1, new_left - 1
        else:
            rows.append(DiffRow("note", line))
    return rows


def without_title(rows: list[DiffRow]) -> list[DiffRow]:
    """For a caller that names the file itself."""
    return rows[1:] if rows and rows[0].kind == "file" else rows


class Sides(NamedTuple):
    """Where the lexer stands in the old text and in the new."""

    old: LexerState
    new: LexerState

    @classmethod
    def of(cls, path: str | None) -> "Sides":
        start = LexerState(language_of(path) if path else "")
        return cls(start, start)


def lay_out_diff(rows: list[DiffRow], width: int, palette: Palette, path: str | None) -> Iterator[Line]:
    margin = margin_for(max((row.number or 0 for row in rows), default=0), width)
    sides = Sides.of(path)
    for row in rows:
        lines, sides = lay_out_row(row, sides, margin, width, palette)
        yield from lines


def margin_for(highest_number: int, width: int) -> int:
    digits = len(str(highest_number))
    return digits + 2 if width - digits - 4 >= _LEAST_CODE_WIDTH else 0


def lay_out_row(
    row: DiffRow, sides: Sides, margin: int, width: int, palette: Palette
) -> tuple[list[Line], Sides]:
    # People approve diffs, so a control code is spelt out and can hide nothing.
    text = row.text.removesuffix("\r").expandtabs(TAB)
    text = revealed(text)
    old, new = sides
    if row.kind == "gap":
        gap = Line([Segment(shortened("…".rjust(margin - 1), width), palette.muted)])
        return [gap], Sides(old._replace(opener=""), new._replace(opener=""))
    if row.kind == "file":
        return list(wrap_text(text, width, palette.info)), Sides.of(text)
    if row.kind == "note":
        return list(wrap_text(text, width, palette.muted)), sides
    lines, state = code_rows(text, old if row.kind == "-" else new, width - margin - 2, palette)
    sides = Sides(old if row.kind == "+" else state, new if row.kind == "-" else state)
    return list(_numbered(row, lines, margin, width, palette)), sides


def _numbered(row: DiffRow, lines: list[Line], margin: int, width: int, palette: Palette) -> Iterator[Line]:
    added = row.kind == "+"
    sign = Segment(f"{row.kind} ", palette.success if added else palette.error)
    for at, line in enumerate(lines):
        line = indented(line, [sign], copied=True)
        if margin:
            number = "" if at or row.number is None else f"{row.number} "
            line = indented(line, [Segment(number.rjust(margin), palette.muted)])
        yield (
            line
            if row.kind == " "
            else shaded(line, width, palette.on_added if added else palette.on_removed)
        )
