"""What each panel shows when it is opened in full."""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from zsx.core.figures import short_duration
from zsx.core.text import clipped, one_line
from zsx.core.values import Lesson, LessonCounts
from zsx.sessions.background import Work
from zsx.ui import marks
from zsx.ui.desk import Desk
from zsx.ui.dialogs.browser import Entry, Page
from zsx.ui.dialogs.subagents_tab import subagents
from zsx.ui.dialogs.usage_tab import usage
from zsx.ui.ports import PORTS
from zsx.ui.rows import BOLD, Row, row, span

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
                partial(panels.paragraph, text, width, palette.muted),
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
    how = "" if desk.session.is_watched else ", and so does !command in the composer"
    return Page([], entries, f"No jobs yet. The agent starts them{how}.")


def lesson_counters(desk: Desk, counts: LessonCounts, width: int) -> list[Row]:
    palette, reviews = desk.palette, desk.session.reviews

    def counters(label: str, *pairs: tuple[str, int]) -> Row:
        segments = [span(f"{label:<9}", palette.muted)]
        for word, count in pairs:
            segments += [span(f"{count:>3} ", palette.text + BOLD), span(f"{word:<12}", palette.muted)]
        return row(width, segments)

    def named(*words: str) -> list[tuple[str, int]]:
        return [(word, getattr(counts, word)) for word in words]

    return [
        counters("lessons", *named("total")),
        counters("kind", *named("user", "feedback", "project", "reference")),
        counters("status", *named("active", "stale", "contradicted")),
        counters("trust", *named("human", "verified", "unverified")),
        counters("reviews", ("done", reviews.count), ("empty in a row", reviews.consecutive_empty)),
        Row(),
    ]


def lessons(panels: "Panels", width: int) -> Page:
    desk, palette = panels.desk, panels.desk.palette
    book = desk.sessions.lessons(Path(desk.session.cwd))

    def change(how: Callable[[str], None], lesson: Lesson) -> None:
        panels.app.clerk.do(partial(how, lesson.id), lambda _: panels.app.handlers.count_lessons())

    head = lesson_counters(desk, book.counts(), width)
    entries = []
    for lesson in book.lessons():
        active = lesson.status == "active"
        mark = span("✓", palette.success) if lesson.trust != "unverified" else span("○", palette.muted)
        text = f"{lesson.text}\nCites: {', '.join(lesson.cites)}" if lesson.cites else lesson.text
        entries.append(
            Entry(
                lesson.id,
                [
                    mark if active else span("–", palette.muted),
                    span(f" {lesson.text}", palette.text if active else palette.muted),
                ],
                f"{lesson.kind} · {lesson.trust if active else lesson.status}",
                partial(panels.paragraph, text, width, palette.muted),
                {
                    "verify": ("verify", partial(change, book.verify, lesson)),
                    "stop_item": ("retire", partial(change, book.retire, lesson)),
                },
            )
        )
    return Page(
        head, entries, "No lessons yet. Write one with /remember; the agent and its reviews add more."
    )


TABS: dict[str, Callable[["Panels", int], Page]] = {
    "tools": tools,
    "jobs": jobs,
    "subagents": subagents,
    "usage": usage,
    "lessons": lessons,
}
