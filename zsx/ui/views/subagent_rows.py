"""The subagents of the right column: those at work, then the queue, then the last few that ended."""

from zsx.core.figures import short_duration
from zsx.core.subagent_tree import active_first, subagent_tree
from zsx.core.text import one_line
from zsx.ui import marks
from zsx.ui.desk import Desk
from zsx.ui.rows import Row, row, span

_FINISHED_SHOWN = 3


def subagent_rows(desk: Desk, width: int, most: int) -> list[Row]:
    state, palette, rows = desk.session, desk.palette, []
    finished = [each.id for each in state.subagents.values() if not each.active][-_FINISHED_SHOWN:]
    listed = (each for each in state.subagents.values() if each.active or each.id in finished)
    for twig in [twig for family in active_first(subagent_tree(listed)) for twig in family][:most]:
        subagent = twig.subagent
        age = short_duration(desk.now - subagent.started_at) if subagent.status == "running" else ""
        note = twig.status if twig.place else age
        left = [
            span(twig.lines, palette.border),
            marks.subagent_mark(subagent, state, palette),
            span(f" {one_line(subagent.name, 100)}", palette.text if subagent.active else palette.muted),
        ]
        right = [span(note, palette.muted)] if note else []
        rows.append(row(width, left, right, click=desk.doing("show", subagent.id)))
    return rows


def subagent_badge(desk: Desk) -> str:
    queued, active = desk.session.subagent_queue, len(desk.session.active_subagents)
    return f"{active - queued} + {queued} queued" if queued else str(active or "")
