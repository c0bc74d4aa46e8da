"""The right column of a wide screen: what is pending, and what it has cost."""

from typing import NamedTuple

from rich.segment import Segment

from zsx.core.figures import short_cost, short_count, short_duration
from zsx.core.fold_hive import standing_hive
from zsx.core.text import one_line
from zsx.core.usage import Spend
from zsx.sessions.background import Work
from zsx.ui import marks
from zsx.ui.desk import Desk
from zsx.ui.ports import PORTS
from zsx.ui.rows import BOLD, OnClick, Row, row, span
from zsx.ui.views.findings import findings_panel
from zsx.ui.views.hive import panel_rows, standing
from zsx.ui.views.subagent_rows import subagent_badge, subagent_rows
from zsx.ui.views.workflow import workflow_panel

_FINISHED_SHOWN = 3


class _Section(NamedTuple):
    title: str
    badge: str
    action: str
    rows: list[Row]


def side_panels(desk: Desk, width: int, height: int) -> list[Row]:
    foot = [*_usage(desk, width), Row(), *_learning(desk, width)]
    sections = [_tools(desk, width), _jobs(desk, width), _subagents(desk, width, height)]
    if (hive := standing_hive(state := desk.session)) and hive.prompt == state.prompts:
        members = panel_rows(hive, state, desk.palette, width, desk.doing("hive"))
        sections.append(_Section("HIVE", standing(hive, desk.palette).text, "hive", members))
    if (run := state.workflow) and run.started_at >= state.prompted_at:
        if {each.id for each in state.active_subagents} <= {step.subagent for step in run.steps.values()}:
            del sections[2]  # it would say the same
        steps = workflow_panel(run, desk, width, max(3, height // 3))
        sections.append(_Section("WORKFLOW", f"{run.done}/{len(run.steps)}", "steps", steps))
    if found := findings_panel(desk, width):
        sections.append(_Section("FINDINGS", str(len(found)), "findings", found))
    if desk.shown.plan:
        sections.append(_plan(desk, width))
    limits = [max(1, len(section.rows)) for section in sections]
    while sum(limits) + 2 * len(sections) > height - len(foot) and max(limits) > 1:
        limits[limits.index(max(limits))] -= 1
    rows = []
    for section, limit in zip(sections, limits, strict=True):
        click = desk.doing(section.action)
        body = section.rows or [row(width, [span("none", desk.palette.muted)], click=click)]
        if len(body) > limit > 1:
            body = [*body[: limit - 1], row(width, [span("  …", desk.palette.muted)], click=click)]
        rows += [_heading(desk, width, section.title, section.badge, click), *body[:limit], Row()]
    room = max(0, height - len(foot))
    return [*(rows + [Row()] * room)[:room], *foot]


def _heading(desk: Desk, width: int, title: str, count: str, click: OnClick) -> Row:
    palette = desk.palette
    return row(width, [span(title, palette.muted + BOLD)], [span(count, palette.text)], click=click)


def _item(desk: Desk, width: int, mark: Segment, words: str, note: str, live: bool, click: OnClick) -> Row:
    palette = desk.palette
    left = [mark, span(f" {one_line(words, 100)}", palette.text if live else palette.muted)]
    return row(width, left, [span(note, palette.muted)] if note else [], click=click)


def _tools(desk: Desk, width: int) -> _Section:
    rows = []
    for tool in desk.shown.pending_tools:
        waits = tool.execution == "deferred"
        age = short_duration(desk.now - tool.since) if tool.started or waits else ""
        words = f"{tool.call.name} {marks.within(desk.shown, tool.call.subject)}"
        mark = marks.tool_mark(tool, desk.palette)
        rows.append(_item(desk, width, mark, words, age, True, desk.doing("inbox" if waits else "tools")))
    return _Section("PENDING TOOLS", str(len(rows) or ""), "tools", rows)


def _jobs(desk: Desk, width: int) -> _Section:
    state, rows = desk.session, []
    running = state.running_jobs
    finished = [job for job in state.jobs.values() if not job.running][-_FINISHED_SHOWN:]
    for job in (*running, *reversed(finished)):
        click, mark = desk.doing("jobs", job.id), marks.job_mark(job, desk.palette)
        note = "" if job.exit_code == 0 else marks.job_state(job, desk.now)
        rows.append(_item(desk, width, mark, job.command, note, job.running, click))
        if ports := PORTS.of(desk, state, job):
            rows.append(row(width, [span(f"  listening on {ports}", desk.palette.info)], click=click))
        if last := Work(state, job).last_line:
            rows.append(row(width, [span(f"  {last}", desk.palette.muted)], click=click))
    return _Section("JOBS", str(len(running) or ""), "jobs", rows)


def _subagents(desk: Desk, width: int, height: int) -> _Section:
    return _Section("SUBAGENTS", subagent_badge(desk), "subagents", subagent_rows(desk, width, height))


def _plan(desk: Desk, width: int) -> _Section:
    plan = desk.shown.plan
    done = sum(item.status == "done" for item in plan)
    first = max(0, next((index for index, item in enumerate(plan) if item.status != "done"), 0) - 2)
    rows = [
        row(width, marks.plan_item(item, desk.palette), click=desk.doing("tools")) for item in plan[first:]
    ]
    return _Section("PLAN", f"{done}/{len(plan)}", "tools", rows)


def _usage(desk: Desk, width: int) -> list[Row]:
    palette, state, click = desk.palette, desk.shown, desk.doing("usage")

    def figures(label: str, spend: Spend) -> Row:
        cost = short_cost(spend) if spend.calls else "–"
        cells = f"{short_count(spend.prompt):>5} {short_count(spend.output):>5} {cost:>7}"
        ink = palette.text if spend.calls else palette.muted
        return row(width, [span(label, palette.muted)], [span(cells, ink)], click=click)

    context = state.context
    if context.fullness is None:
        window = " of ?" if state.usage.main.calls else ""  # the first reply brings its size
        size = [span(f"{short_count(context.tokens)}{window}" if context.tokens else "–", palette.muted)]
    else:
        percent = span(f"{marks.fullness(context):>5}", palette.text)
        size = [*marks.gauge(context.fullness, width - 16, palette), percent]
    columns = span(f"{'in':>5} {'out':>5} {'cost':>7}", palette.muted)
    rows = [
        row(width, [span("USAGE", palette.muted + BOLD)], [columns], click=click),
        figures("main", state.usage.main),
        figures("sub", state.usage.subagent),
        row(width, [span("context", palette.muted)], size, click=desk.doing("context")),
    ]
    if state.usage.incomplete:
        rows.insert(3, row(width, [span("+ some went unreported", palette.muted)], click=click))
    return rows


def _learning(desk: Desk, width: int) -> list[Row]:
    palette, state = desk.palette, desk.session
    heading = palette.muted + BOLD
    lessons = [span("LESSONS ", heading), span(str(state.lessons.total), palette.text)]
    reviews = [span("REVIEWS ", heading), span(str(desk.reviewed.reviews.count), palette.text)]
    return [row(width, lessons, reviews, click=desk.doing("lessons"))]
