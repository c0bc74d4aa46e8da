"""The open session's title, over a rule that says where a fork came from, or that this is the past."""

from zsx.core.projects import project_of
from zsx.ui import marks
from zsx.ui.desk import Desk
from zsx.ui.rows import BOLD, Row, fitted, row, span
from zsx.ui.views.rules import labelled_rule

_NAMES_PANES_AGENT_FROM = 60  # beside its screen the title is short of room


def heading(desk: Desk, width: int) -> list[Row]:
    palette, state, rows = desk.palette, desk.shown, _title(desk.viewed, width)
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


def _title(desk: Desk, width: int) -> list[Row]:
    palette, shown = desk.palette, desk.shown
    if shown.owner:
        left = [span("subagent ", palette.info), span(marks.title_of(shown), palette.text + BOLD)]
        right = [span(f" {desk.keymap.label('back')} goes back", palette.muted)]
        click = desk.doing("show", desk.way_back)
    else:
        left = [span(marks.title_of(shown), palette.text + BOLD)]
        folder = marks.folder_label(shown, project_of(shown))
        right = [
            span(f" {folder if len(folder) < width // 3 else marks.project_label(shown)}", palette.muted)
        ]
        if shown.worktree:
            branch = span(f" {shown.worktree.branch or 'new worktree'}", palette.info)
            right = [*fitted([branch], width // 2), *right * bool(not shown.id or shown.host or width >= 80)]
        if not (shown.is_native or (shown.open_pane and width < _NAMES_PANES_AGENT_FROM)):
            right.insert(0, span(f" {desk.agent_label(shown.agent)}", palette.info))
        click = desk.doing("rename")
    rule = palette.accent if desk.zone == "transcript" else palette.border
    line = "━" if desk.zone == "transcript" else "─"
    return [row(width, left, right, click=click), row(width, [span(line * (width - 2), rule)])]
