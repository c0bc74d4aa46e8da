"""Reviews: a read-only subagent is given a diff. One follows a turn that edited files, and the user can ask for one."""

import dataclasses
from collections.abc import Callable

from msgspec.structs import replace

from zsx.agent.agent import Agent
from zsx.agent.forms import fill_in
from zsx.agent.review_form import SHAPE, Report, findings_of
from zsx.agent.review_lessons import LessonCheck
from zsx.agent.roles import REVIEW
from zsx.agent.scope import Scope
from zsx.agent.subagents import Run, Subagents
from zsx.core import commands as cmd
from zsx.core import events as ev
from zsx.core.errors import Refusal, UsageError
from zsx.core.figures import plural
from zsx.core.file_history import FILE_EVENTS, FileHistory
from zsx.core.gaps import gap_with
from zsx.core.reviews import Change, change_of
from zsx.core.text import enclosed

_COST_NOTICE = (
    "Reviewing the edits in the background. Reviews cost tokens; "
    "`zsx config set review.enabled false` turns them off."
)


def review_edits(scope: Scope, subagents: Subagents) -> None:
    """Start a review of every edit since the last one, unless empty reviews have earned a pause."""
    root, state = scope.root, scope.root.state
    if not (change := _unreviewed(scope)):
        return
    if state.reviews.is_paused:
        root.record(ev.ReviewSkipped())
        return
    review = _Review(scope, change, ev.ReviewEnded(state.seq))
    try:
        model = _usable_model(scope)
    except UsageError as error:
        if (warning := f"The edits are unreviewed. {error}") not in state.warnings:
            root.record(ev.SystemNote("warning", warning))
        return
    if not state.reviews.attempts:
        root.record(ev.SystemNote("notice", _COST_NOTICE))
    review.start(subagents, model)


def review_now(scope: Scope, subagents: Subagents, order: cmd.Review) -> None:
    state = scope.root.state
    if running := subagents.review:
        if order.model not in ("", model := running.agent.state.model):
            raise Refusal(f"A review by {model} is running. Ask again when it has ended.")
        return
    model = _usable_model(scope, order.model)
    if order.is_foreign:
        change, reviewed_to = order.change, state.reviews.reviewed_to
    else:
        change, reviewed_to = _unreviewed(scope) or order.change, state.seq
    _Review(scope, change, ev.ReviewEnded(reviewed_to, is_asked_for=True)).start(subagents, model)


def _usable_model(scope: Scope, given: str = "") -> str:
    configured = scope.settings.review.model
    try:
        scope.connection(model := given or configured or scope.root.state.model)
    except UsageError as error:
        raise UsageError(f"review.model: {error}" if configured and not given else str(error)) from error
    return model


def _unreviewed(scope: Scope) -> Change | None:
    state, policy = scope.root.state, scope.policy()
    prompts, history = [], FileHistory()
    wanted = (ev.UserMessage, *FILE_EVENTS)
    for record in scope.root.log.read(state.id, state.reviews.reviewed_to, only=wanted):
        if record.at < state.started_at and state.parent:  # imported history is not this agent's work
            continue
        history.apply(record)
        if isinstance(record.event, ev.UserMessage) and not gap_with(state.gaps, record.seq):
            prompts.append(record.event.text)
    edits = [edit for edit in history.standing_edits() if edit.diff and not gap_with(state.gaps, edit.seq)]
    return change_of(prompts, [(edit.path, edit.diff) for edit in policy.without_denied(edits)])


class _Review:
    def __init__(self, scope: Scope, change: Change, ended: ev.ReviewEnded) -> None:
        """`ended` is logged at its end, with what came of it filled in."""
        self._scope, self._change, self._ended = scope, change, ended
        self._report: Report | None = None
        self._lessons = LessonCheck(scope, change.paths)

    def start(self, subagents: Subagents, model: str) -> None:
        task, diff = enclosed("task", self._change.task), enclosed("diff", self._change.diff)
        prompt = f"Review this change.\n\n{task}\n\n{diff}{self._lessons.question}"
        subagents.start(
            dataclasses.replace(REVIEW, model=model), "review", prompt, 1, self._work, self._conclude
        )

    async def _work(self, agent: Agent, before_step: Callable[[], None]) -> ev.TurnEnded:
        max_steps = self._scope.settings.review.max_steps
        self._report, ending = await fill_in(agent, Report, SHAPE, max_steps, before_step)
        return ending

    def _conclude(self, run: Run, ending: ev.TurnEnded) -> None:
        root = self._scope.root
        if self._report is None or ending.outcome != "success":
            note = ev.SystemNote(
                "warning", f"The review failed, so the edits are unreviewed. {ending.detail}"
            )
            if ending.outcome == "cancelled":
                note = ev.SystemNote("notice", "The review was stopped, so the edits are unreviewed.")
            root.record(replace(self._ended, failed=True, detail=note.message), note)
            return
        findings, left_out = findings_of(self._report, self._scope.cwd)
        caveats = ["The change is too large, so only part of it was shown."] * self._change.is_cut
        caveats += [f"{plural(left_out, 'lesser finding')} did not fit."] * bool(left_out)
        detail = " ".join(caveats)
        summary = plural(len(findings), "finding") if findings else "no findings"
        lines = "\n".join(each.markdown for each in findings)
        root.record(
            replace(self._ended, findings=tuple(findings), detail=detail),
            ev.SystemNote("review", f"Review: {summary}", f"{lines}\n\n{detail}".strip()),
            *self._lessons.learn(self._report),
        )
        self._scope.count_lessons()
