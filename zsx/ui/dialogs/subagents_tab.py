"""The subagents panel: who started whom, what waits in the queue, and what each has cost."""

from typing import TYPE_CHECKING

from zsx.core.figures import plural, short_cost, short_count, short_duration
from zsx.core.runtime import Subagent
from zsx.core.subagent_tree import active_first, subagent_tree
from zsx.sessions.background import Work
from zsx.ui import marks
from zsx.ui.dialogs.browser import Entry, Page
from zsx.ui.rows import Row, row, span

if TYPE_CHECKING:
    from zsx.ui.dialogs.panels import Panels

_EMPTY = "No subagents yet. The agent starts them for side tasks and reviews."
_WIDE = 90


def subagents(panels: "Panels", width: int) -> Page:
    desk, palette, session = panels.desk, panels.desk.palette, panels.desk.session
    entries = []
    for family in active_first(subagent_tree(session.subagents.values())):
        for twig in family:
            subagent, usage = twig.subagent, twig.subagent.usage
            age = short_duration((subagent.ended_at or desk.now) - subagent.started_at)
            status = twig.status if twig.place else f"{twig.status} {age}"
            tokens, cost = (short_count(usage.total), short_cost(usage)) if usage.calls else ("", "")
            who = _who(subagent, session.model if width >= _WIDE else subagent.model)
            left = [
                span(twig.lines, palette.border),
                marks.subagent_mark(subagent, session, palette),
                span(f" {subagent.name}", palette.text),
            ]
            actions = {
                "accept": ("open", desk.doing("show", subagent.id)),
                **panels.stopping(Work(session, subagent)),
            }
            note = f"{who}  {status:<15} {tokens:>5} {cost:>7}"
            entries.append(Entry(subagent.id, left, note, actions=actions))
    return Page(_head(panels, width), entries, _EMPTY)


def _who(subagent: Subagent, usual_model: str) -> str:
    is_usual = subagent.model in ("", usual_model)
    return subagent.role if is_usual else f"{subagent.role} on {subagent.model.rpartition('/')[2]}"


def _head(panels: "Panels", width: int) -> list[Row]:
    session, palette = panels.desk.session, panels.desk.palette
    rows = []
    if queued := session.subagent_queue:
        counts = span(f"{len(session.active_subagents) - queued} at work · {queued} queued", palette.text)
        rows.append(row(width, [counts], [span("limits.max_subagents sets the cap", palette.muted)]))
    if session.dropped_reviews:
        words = (
            f"`zsx show --json` and an export also list {plural(session.dropped_reviews, 'earlier review')}."
        )
        rows.append(row(width, [span(words, palette.muted)]))
    return [*rows, Row()] if rows else []
