"""Where a pane's screen goes, and its rows."""

from typing import Literal, NamedTuple

from rich.segment import Segment

from zsx.core.driven import Pane
from zsx.ui.desk import Desk, PaneView
from zsx.ui.panes.fitting import fit
from zsx.ui.rows import BOLD, Item, Row, bar, row, span
from zsx.ui.views.status_bar import offered

_BESIDE_FROM = 90  # columns, for both
_SHARE = 0.58
_LEAST_STACKED = 12  # rows, for both
_USUAL_COLUMNS = 120


class Place(NamedTuple):
    where: Literal["beside", "below", "instead"]
    width: int
    height: int


def place_of(pane: Pane, view: PaneView, width: int, height: int, heading_rows: int) -> Place:
    """In the room that it shares with the transcript."""
    if view == "both" and width >= _BESIDE_FROM:
        return Place("beside", min(columns_of(pane) + 3, round(width * _SHARE)), height)
    height -= heading_rows
    if view == "both" and height >= _LEAST_STACKED:
        return Place("below", width, round(height * _SHARE))
    return Place("instead", width, height)


def columns_of(pane: Pane) -> int:
    return pane.columns or _USUAL_COLUMNS


def screen_rows(desk: Desk, pane: Pane, ansi: str | None, place: Place) -> list[Row]:
    palette, (where, width, height) = desk.palette, place
    width -= where == "beside"  # the divider
    head = [_heading(desk, pane, width, is_shaded=where != "beside")]
    if where == "beside":
        head.append(row(width, [span("─" * (width - 2), palette.border)]))
    columns = columns_of(pane)
    margin = int(width not in (columns, columns + 1))  # none, if that is what it takes to show it whole
    lines = fit(
        ansi or "", columns, width - 2 * margin, max(1, height - len(head)), no_color=palette.no_color
    )
    body = [Row([Segment(" " * margin), *Segment.apply_style(line, palette.text)]) for line in lines]
    if ansi is not None and not lines:
        body = [row(width, [span("Its screen is empty.", palette.muted)])]
    return [*head, *body, *[Row()] * (height - len(head) - len(body))][:height]


def _heading(desk: Desk, pane: Pane, width: int, *, is_shaded: bool) -> Row:
    palette = desk.palette
    facts = (
        Item([span("◉ ", palette.success), span("LIVE", palette.muted + BOLD)]),
        Item([span(pane.backend, palette.info)]),
        Item([span(pane.label, palette.muted)]),
    )
    hints = offered(desk, ("attach", "attach"), ("screen", "layout"))
    return bar(width, facts, hints, Segment("  "), palette.on_surface if is_shaded else None)
