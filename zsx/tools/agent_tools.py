"""ask, plan, decide, task and remember: the tools that the agent itself carries out."""

from zsx.core.events import Decision, PlanUpdated
from zsx.core.tools import ToolOutcome
from zsx.core.values import LessonKind, PlanItem
from zsx.tools.permissions.verdict import ALLOWED
from zsx.tools.tool import Arguments, Context, NonEmpty, OnOutput, Prepared, Tool


class Ask(Arguments, frozen=True):
    question: NonEmpty
    options: tuple[str, ...] = ()


class Plan(Arguments, frozen=True):
    items: tuple[PlanItem, ...]


class Decide(Arguments, frozen=True):
    summary: NonEmpty
    rationale: NonEmpty


class Task(Arguments, frozen=True):
    prompt: NonEmpty
    role: str = "general"
    background: bool = False


class Remember(Arguments, frozen=True):
    text: NonEmpty
    kind: LessonKind
    cites: tuple[str, ...] = ()
    replaces: str = ""


def _ask(ask: Ask, context: Context) -> Prepared:
    return Prepared(
        ALLOWED, ask.question, lambda _: context.services.ask(context.call, ask.question, ask.options)
    )


def _plan(plan: Plan, context: Context) -> Prepared:
    progress = f"{sum(item.status == 'done' for item in plan.items)} of {len(plan.items)} done"

    async def run(_: OnOutput) -> ToolOutcome:
        context.services.record(PlanUpdated(plan.items))
        return ToolOutcome(f"Plan updated: {progress}.")

    return Prepared(ALLOWED, progress, run)


def _decide(decide: Decide, context: Context) -> Prepared:
    async def run(_: OnOutput) -> ToolOutcome:
        context.services.record(Decision(decide.summary, decide.rationale))
        return ToolOutcome("Decision recorded.")

    return Prepared(ALLOWED, decide.summary, run)


def _task(task: Task, context: Context) -> Prepared:
    return Prepared(
        ALLOWED, task.prompt, lambda _: context.services.task(task.prompt, task.role, task.background)
    )


def _remember(lesson: Remember, context: Context) -> Prepared:
    async def run(_: OnOutput) -> ToolOutcome:
        return context.services.remember(lesson.text, lesson.kind, lesson.cites, lesson.replaces or None)

    return Prepared(ALLOWED, lesson.text, run, side_effects=True)


TOOLS = (
    Tool(
        "ask",
        "Ask the user a question and wait for the answer. Only for what you cannot find out or sensibly "
        "assume. `options` are suggested answers.",
        Ask,
        _ask,
    ),
    Tool(
        "plan",
        "Show your plan for work of several steps. Send the whole list each time, with one item in_progress.",
        Plan,
        _plan,
    ),
    Tool("decide", "Record a significant choice between approaches, and why you made it.", Decide, _decide),
    Tool(
        "task",
        "Give a self-contained task to a subagent, which sees only `prompt` and returns a report. It has "
        "no tool that you lack. Calls in one reply run side by side. With `background`, the report comes "
        "later as a note. `role` is one of these, and general by default:",
        Task,
        _task,
        parallel=True,
    ),
    Tool(
        "remember",
        "Save one short, lasting fact for later sessions. Kinds: user (a preference), feedback (a "
        "correction), project, reference (where to look). `cites` are the files it rests on; `replaces` is "
        "the id of a lesson it contradicts.",
        Remember,
        _remember,
    ),
)
