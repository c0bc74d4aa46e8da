"""Taking a diff back out of a text, to learn what a file was before a session edited it."""

import re

_HUNK = re.compile(r"^@@ -\d+(?:,\d+)? \+(\d{1,9})(?:,\d+)? @@.*\n", re.MULTILINE)


def undone(text: str, diff: str) -> str | None:
    """None if the text no longer holds what the diff made. Both have LF endings."""
    lines = text.removesuffix("\n").split("\n") if text else []
    ends_in_newline = text.endswith("\n") or not text
    _, *pieces = _HUNK.split(diff)
    for start, body in reversed(list(zip(pieces[::2], pieces[1::2], strict=True))):
        rows = [row or " " for row in body.removesuffix("\n").split("\n")]
        if any(row[0] not in "+- \\" for row in rows):  # it was cut
            return None
        if "\n\\" in body:
            ends_in_newline = not re.search(r"^[- ].*\n\\", body, re.MULTILINE)
        if not _take_back(lines, [row for row in rows if row[0] != "\\"], int(start) - 1):
            return None
    return "\n".join(lines) + "\n" * bool(ends_in_newline and lines)


def _take_back(lines: list[str], rows: list[str], expected: int) -> bool:
    made = [row[1:] for row in rows if row[0] != "-"]
    at = _place(lines, made, expected)
    if at is None:
        return _take_back_within_lines(lines, made, [row[1:] for row in rows if row[0] != "+"])
    present = iter(lines[at : at + len(made)])
    both = [(row[0], row[1:] if row[0] == "-" else next(present)) for row in rows]
    lines[at : at + len(made)] = [line for sign, line in both if sign != "+"]
    return True


def _place(lines: list[str], made: list[str], expected: int) -> int | None:
    """Some agents number lines from the start of the edit, and some record tabs as spaces."""
    if not made:
        return None if lines else 0
    wanted = [line.strip() for line in made]

    def fits(at: int) -> bool:
        return [line.strip() for line in lines[at : at + len(made)]] == wanted

    if expected >= 0 and fits(expected):
        return expected
    text, piece = ("".join(f"\n{line.strip()}" for line in each) + "\n" for each in (lines, made))
    found = text.find(piece)
    return text.count("\n", 0, found) if found >= 0 and text.find(piece, found + 1) < 0 else None


def _take_back_within_lines(lines: list[str], made: list[str], was: list[str]) -> bool:
    """For an edit that was recorded as its old and new text, which may begin and end inside a line."""
    text, piece = "\n".join(lines), "\n".join(made)
    if not piece or text.count(piece) != 1:
        return False
    lines[:] = text.replace(piece, "\n".join(was)).split("\n")
    return True
