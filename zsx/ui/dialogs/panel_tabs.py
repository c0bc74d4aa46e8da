"""What each panel shows when it is opened in full."""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from zsx.core.figures import plural, short_duration
from zsx.core.text import clipped, one_line
from zsx.sessions.background import Work
from zsx.ui import marks
from zsx.ui.dialogs.browser import Entry, Page
from zsx.ui.dialogs.subagents_tab import subagents
from zsx.ui.dialogs.usage_tab import usage
from zsx.ui.lessons.painting import counters, mark
from zsx.ui.ports import PORTS
from zsx.ui.rows import BOLD, Row, paragraph, row, span

if TYPE_CHECKING:
    from zsx.ui.dialogs.panels import Panels


def tools(panels: "Panels", width: int) -> Page:
    desk, palette = panels.desk, panels.desk.palette
    head = []
    if desk.shown.plan:
        head = [row(width, marks.plan_item(item, palette)) for item in desk.shown.plan[:12]]
        head = [row(width, [span("Plan", palette.text + BOLD)]), *head, Row()]
    entries = []
    for tool in desk.shown.pending_tools:
        call = tool.call
        output = desk.shown.live.tool_output.get(call.id)
        text = output or clipped(json.dumps(call.arguments, indent=2, ensure_ascii=False), 4000)
        entries.append(
            Entry(
                call.id,
                [
                    marks.tool_mark(tool, palette),
                    span(f" {call.name} {one_line(call.subject)}", palette.text),
                ],
                f"{tool.execution} · {short_duration(desk.now - tool.since)}",
                partial(paragraph, text, width, palette.muted),
                {"accept": ("answer", desk.doing("inbox"))} if tool.execution == "deferred" else {},
            )
        )
    return Page(head, entries, "No tool call is pending.")


def jobs(panels: "Panels", width: int) -> Page:
    desk, palette = panels.desk, panels.desk.palette

    entries = []
    for job in reversed(desk.session.jobs.values()):
        work, ports = Work(desk.session, job), PORTS.of(desk, desk.session, job)
        facts = (ports and f"listening on {ports}", job.id, marks.job_state(job, desk.now))
        left = [marks.job_mark(job, palette), span(f" {one_line(job.command)}", palette.text)]
        output = partial(panels.output_of, work, width)
        entries.append(Entry(job.id, left, " · ".join(filter(None, facts)), output, panels.stopping(work)))
    how = ", and so does !command in the composer" if desk.session.is_native else ""
    return Page([], entries, f"No jobs yet. The agent starts them{how}.")


def lessons(panels: "Panels", width: int) -> Page:
    """Those that the model has, now or at the moment that is shown."""
    desk, palette = panels.desk, panels.desk.palette
    state, reviews = desk.session, desk.session.reviews
    words = f"{plural(reviews.count, 'review')}, {reviews.consecutive_empty} empty in a row"
    head = [*counters(desk, state.lessons, width), Row(), row(width, [span(words, palette.muted)]), Row()]
    if state.host:
        return Page(
            head, [], f"Its lessons are on {state.host}. `zsx --host {state.host} lessons` lists them."
        )
    entries = [
        Entry(
            lesson.id,
            [mark(lesson, palette), span(lesson.text, palette.text)],
            "given",
            partial(paragraph, lesson.text, width, palette.muted),
            {"accept": ("all lessons", desk.doing("lessons"))},
        )
        for lesson in desk.sessions.lessons(Path(state.cwd)).with_ids(desk.shown.lessons_given)
    ]
    return Page(head, entries, "The model has been given no lesson. /lessons lists them all.")


TABS: dict[str, Callable[["Panels", int], Page]] = {
    "tools": tools,
    "jobs": jobs,
    "subagents": subagents,
    "usage": usage,
    "lessons": lessons,
}
