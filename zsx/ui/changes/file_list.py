"""The files of a change, as rows."""

from collections.abc import Sequence
from itertools import zip_longest

from rich.cells import cell_len
from rich.segment import Segment

from zsx.sessions.changes.values import FileChange, spelt
from zsx.ui import marks
from zsx.ui.palette import Palette
from zsx.ui.rows import BOLD, OnClick, Row, row, span, width_of


def sizes(files: Sequence[FileChange], palette: Palette) -> list[Segment]:
    added, removed = sum(file.added for file in files), sum(file.removed for file in files)
    if len(files) == 1 and files[0].binary:
        return [span(" binary", palette.muted)]
    return [
        span(f" {sign}{count:,}", style)
        for sign, count, style in (("+", added, palette.success), ("−", removed, palette.error))
        if count
    ]


def file_row(
    file: FileChange, comments: int, is_chosen: bool, width: int, palette: Palette, click: OnClick
) -> Row:
    inks = {"added": palette.success, "deleted": palette.error, "renamed": palette.info}
    letter = file.status[0].upper() if file.diff or file.status != "modified" else "·"
    right = [span(f" ✎{comments}", palette.warning)] * bool(comments) + sizes([file], palette)
    left = [
        marks.pointer(is_chosen, palette),
        span(f"{letter} ", inks.get(file.status, palette.warning)),
    ]
    folder, slash, name = tail(spelt(file.path), width - 7 - width_of(right)).rpartition("/")
    left += [
        span(folder + slash, palette.muted),
        span(name, palette.text + BOLD if is_chosen else palette.text),
    ]
    return row(width, left, right, on=palette.on_highlight if is_chosen else None, click=click)


def side_by_side(
    listed: Sequence[Row], left: int, shown: Sequence[Row], height: int, palette: Palette
) -> list[Row]:
    """A list that is `left` cells wide, a divider, and what is shown of its chosen row."""
    divider, blank, rows = Segment("│", palette.border), row(left, []), []
    for item, line, _ in zip_longest(listed, shown, range(height)):
        item, line = item or blank, line or Row()
        clicks = [(left + 1 + start, left + 1 + end, action) for start, end, action in line.clicks]
        rows.append(Row([*item.segments, divider, *line.segments], [*item.clicks, *clicks]))
    return rows


def tail(path: str, width: int) -> str:
    """Folders give way from the left, as the end of a path says most."""
    while cell_len(path) > width and "/" in path.removeprefix("…/"):
        path = "…/" + path.removeprefix("…/").partition("/")[2]
    return path if cell_len(path) <= width else path.removeprefix("…/")
