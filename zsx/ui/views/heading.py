"""The open session's title, over a rule that says where a fork came from, or that this is the past."""

from zsx.ui import marks
from zsx.ui.desk import Desk
from zsx.ui.rows import Row, span
from zsx.ui.views.header import title
from zsx.ui.views.rules import labelled_rule


def heading(desk: Desk, width: int) -> list[Row]:
    palette, state, rows = desk.palette, desk.shown, title(desk.viewed, width)
    if desk.past:
        return [
            rows[0],
            labelled_rule(width, [span("as it then stood", palette.warning)], "╌", palette.warning),
        ]
    if not state.parent or state.owner:
        return rows
    parent = desk.board.sessions.get(state.parent)
    verb = "forked" if state.forked_at or state.is_watched else "copied"
    name = span(marks.title_of(parent), palette.info) if parent else span(state.parent[:8], palette.muted)
    glyph, ink = ("━", palette.accent) if desk.zone == "transcript" else ("─", palette.border)
    rule = labelled_rule(width, [span(f"{verb} from ", palette.muted), name], glyph, ink)
    return [rows[0], Row(rule.segments, [(0, width, desk.doing("branches"))])]
