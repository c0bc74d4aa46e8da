"""Picking a workflow, and the steps of the session's last run in full."""

from functools import partial
from typing import TYPE_CHECKING

from rich.segment import Segment

from zsx.agent.workflows.results import result_of
from zsx.config.workflow_files import Workflow
from zsx.core.figures import short_cost, short_duration
from zsx.core.text import one_line
from zsx.core.workflows import StepState, WorkflowRun
from zsx.sessions.background import Work
from zsx.ui.dialogs.browser import Browser, Entry, Page
from zsx.ui.dialogs.picker import Choice, Picker
from zsx.ui.layout.blocks import markdown_lines
from zsx.ui.rows import BOLD, Row, cell, line_rows, paragraph, row, span
from zsx.ui.views.workflow import progress, step_mark, step_name, step_time, step_word

if TYPE_CHECKING:
    from zsx.config.toml_files import ConfigError
    from zsx.sessions.workflows import Listed
    from zsx.ui.app import ZsxApp

_FIGURES = "{:<11} {:>4} {:>7}"


class WorkflowPicker(Picker):
    title = "Run a workflow"
    width = 100

    def __init__(self, app: "ZsxApp", found: list[tuple["Listed", "Workflow | ConfigError"]]) -> None:
        super().__init__(app)
        self._found = found

    def choices(self) -> list[Choice]:
        desk, choices = self.desk, []
        if (run := desk.session.workflow) and run.can_resume:
            choices.append(Choice(f"Resume {run.name}", desk.doing("workflow", "--resume"), run.tally))
        for each, read in self._found:
            about = read.description if isinstance(read, Workflow) else "its file has a fault"
            label = one_line(each.name) + (" (this repository's)" if each.origin == "repository" else "")
            choices.append(Choice(label, desk.doing("workflow", f'"{each.name}"'), one_line(about)))
        return choices

    def footnote(self, width: int) -> list[Row]:
        advice = "Add your own as .zsx/workflows/NAME.toml, or run any file with /workflow FILE."
        return [*paragraph(advice, width, self.desk.palette.muted), Row()]


class Steps(Browser):
    width = 100
    follows_detail = False

    def __init__(self, app: "ZsxApp", run: WorkflowRun, step: str) -> None:
        super().__init__(app)
        self._run, self.title = run, f"Workflow {run.name}"
        self._drawn: tuple[tuple[int, int], list[Row]] = ((0, 0), [])
        telling = (name for name, it in run.steps.items() if it.status not in ("done", "waiting", "skipped"))
        self.choose(step or next(telling, next(reversed(run.steps))))

    def rows(self, width: int, height: int) -> tuple[list[Row], list[Row]]:
        page = self.page(width)
        footer = self.footer(page, width, *[("resume", "resume")] * self._run.can_resume)
        return self.body(page, width, height - len(footer)), footer

    def page(self, width: int) -> Page:
        palette = self.desk.palette
        run = self._run = self.desk.session.workflow or self._run
        names = min(24, max(4, *map(len, run.steps))) + 2
        roles = min(14, max(4, *(len(step.plan.role) for step in run.steps.values()))) + 2
        titles = span(f"    {'step':<{names}}{'role':<{roles}}needs", palette.muted)
        columns = row(width, [titles], [span(_FIGURES.format("status", "time", "cost"), palette.muted)])
        entries = [self._step(step, names, roles, width) for step in run.steps.values()]
        return Page([self._standing(width), Row(), columns], entries)

    def _standing(self, width: int) -> Row:
        run, palette = self._run, self.desk.palette
        end = run.ended_at if run.outcome else self.desk.now
        left = [*progress(run, palette, 20), span(f"  {run.tally}", palette.text + BOLD)]
        return row(width, left, [span(short_duration(end - run.started_at) if end else "", palette.muted)])

    def _step(self, step: StepState, names: int, roles: int, width: int) -> Entry:
        desk, palette, state = self.desk, self.desk.palette, self.desk.session
        left = [step_mark(step, state, palette), Segment(" "), cell(step_name(step, palette), names)]
        left += [cell(span(step.plan.role, palette.muted), roles)]
        left += [span(", ".join(step.plan.needs), palette.muted)]
        cost, actions = "", {}
        if subagent := state.subagents.get(step.subagent or ""):
            cost = short_cost(subagent.usage) if subagent.usage.calls else ""
            actions = {
                "accept": ("open", desk.doing("show", subagent.id)),
                **self.stopping(Work(state, subagent)),
            }
        figures = _FIGURES.format(step_word(step, state), step_time(step, desk.now), cost)
        return Entry(step.plan.name, left, figures, partial(self._detail, step, width), actions)

    def _detail(self, step: StepState, width: int) -> list[Row]:
        palette, state, key = self.desk.palette, self.desk.session, (step.result_seq, width)
        if step.result_seq:
            if self._drawn[0] != key:
                result = result_of(self.desk.sessions.log, state.id, step)
                self._drawn = key, line_rows(markdown_lines(result, width - 2, palette))
            return self._drawn[1]
        unmet = [need for need in step.plan.needs if self._run.steps[need].status != "done"]
        words = {
            "waiting": f"It starts after {', '.join(unmet)}.",
            "queued": "It waits for a place among the subagents.",
            "running": f"It is at work. {self.desk.keymap.label('accept')} shows it live.",
        }.get(step.status, step.detail)
        return paragraph(words, width, palette.error if step.status == "failed" else palette.muted)

    def do_resume(self) -> None:
        self.app.handlers.do_workflow("--resume")
