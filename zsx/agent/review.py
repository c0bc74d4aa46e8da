"""The review that follows a turn that edited files: a read-only subagent is given the diff."""

from collections.abc import Callable
from contextlib import suppress

import msgspec

from zsx.agent.agent import Agent
from zsx.agent.roles import REVIEW
from zsx.agent.scope import Scope
from zsx.agent.subagents import Run, Subagents, last_reply
from zsx.agent.turn import run_turn
from zsx.core import events as ev
from zsx.core.errors import UsageError
from zsx.core.figures import plural
from zsx.core.file_history import FILE_EVENTS, FileHistory
from zsx.core.gaps import gap_with
from zsx.core.reviews import Finding
from zsx.core.text import clipped
from zsx.core.values import Lesson, LessonKind

_DIFF_LIMIT = 80_000
_TASK_LIMIT = 4000
_MOST_SKIPPED = 8
_MOST_LESSONS = 3
_COST_NOTICE = (
    "Reviewing the edits in the background. Reviews cost tokens; "
    "`zsx config set review.enabled false` turns them off."
)
_ASK_AGAIN = 'That was not the JSON object. Reply with only {"findings": [...], "lessons": [...]}.'


class _ProposedLesson(msgspec.Struct):
    text: str
    kind: LessonKind = "project"
    cites: tuple[str, ...] = ()


class _Report(msgspec.Struct):
    findings: tuple[Finding, ...]
    lessons: tuple[_ProposedLesson, ...] = ()


def review_edits(scope: Scope, subagents: Subagents) -> None:
    """Start a review of every edit since the last one, unless empty reviews have earned a pause."""
    root = scope.root
    reviews, upto = root.state.reviews, root.state.seq
    if reviews.skipped < min(2 ** min(reviews.consecutive_empty, 4) - 1, _MOST_SKIPPED):
        root.record(ev.ReviewSkipped())
        return
    if not (prompt := _prompt(scope)):
        return
    if not reviews.attempts:
        root.record(ev.SystemNote("notice", _COST_NOTICE))
    subagents.start(REVIEW, "review", prompt, 1, _work, lambda run, ending: _conclude(run, ending, upto))


def _prompt(scope: Scope) -> str | None:
    state, policy = scope.root.state, scope.policy()
    tasks, history = [], FileHistory()
    wanted = (ev.UserMessage, *FILE_EVENTS)
    for record in scope.root.log.read(state.id, state.reviews.reviewed_to, only=wanted):
        if record.at < state.started_at and state.parent:  # imported history is not this agent's work
            continue
        history.apply(record)
        if isinstance(record.event, ev.UserMessage) and not gap_with(state.gaps, record.seq):
            tasks.append(record.event.text)
    diffs = [
        edit.diff.rstrip("\n")
        for edit in history.standing_edits()
        if edit.diff
        and not gap_with(state.gaps, edit.seq)
        and not policy.hides(scope.workspace.root / edit.path)
    ]
    if not diffs:
        return None
    task, change = clipped("\n\n".join(tasks), _TASK_LIMIT), clipped("\n".join(diffs), _DIFF_LIMIT)
    return f"Review this change.\n\n<task>\n{task}\n</task>\n\n<diff>\n{change}\n</diff>"


async def _work(agent: Agent, before_step: Callable[[], None]) -> ev.TurnEnded:
    max_steps = agent.scope.settings.review.max_steps
    ending = await run_turn(agent, max_steps, before_step)
    if ending.outcome == "success" and _parsed(last_reply(agent)) is None:
        agent.record(ev.SystemNote("warning", _ASK_AGAIN, for_model=True))
        ending = await run_turn(agent, max_steps, before_step)
        if ending.outcome == "success" and _parsed(last_reply(agent)) is None:
            return ev.TurnEnded("failed", "The reviewer did not answer in the form that was asked for.")
    return ending


def _parsed(reply: str) -> _Report | None:
    """Models like to wrap the object in a fence or a sentence."""
    try:
        return msgspec.json.decode(reply[reply.find("{") : reply.rfind("}") + 1], type=_Report, strict=False)
    except (msgspec.DecodeError, RecursionError):
        return None


def _conclude(run: Run, ending: ev.TurnEnded, upto: int) -> None:
    scope = run.agent.scope
    report = _parsed(run.report) if ending.outcome == "success" else None
    if report is None:
        note = ev.SystemNote(
            "warning", f"The review did not finish, so the edits are unreviewed. {ending.detail}"
        )
        scope.root.record(ev.ReviewEnded(upto, failed=True), note)
        return
    lessons = _learn(scope, report)
    lines = [_finding_line(finding) for finding in report.findings]
    lines += [f"- Lesson {lesson.id}: {lesson.text}" for lesson in lessons]
    summary = plural(len(report.findings), "finding") if report.findings else "no findings"
    note = ev.SystemNote("review", f"Review: {summary}", "\n".join(lines), for_model=bool(lines))
    scope.root.record(ev.ReviewEnded(upto, report.findings), note)
    scope.count_lessons()


def _learn(scope: Scope, report: _Report) -> list[Lesson]:
    lessons = []
    for proposed in report.lessons[:_MOST_LESSONS]:
        with suppress(UsageError):  # too long, or about a file that is not there: not worth keeping
            lessons.append(
                scope.lessons.add(
                    proposed.text, proposed.kind, session=scope.root.state.id, cites=proposed.cites
                )
            )
    return lessons


def _finding_line(finding: Finding) -> str:
    place = f"{finding.file}:{finding.line}" if finding.line else finding.file
    return f"- **{finding.severity}** {f'`{place}` ' if finding.file else ''}{finding.message}"
