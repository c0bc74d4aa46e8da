"""A workflow's run: its events, and the state that they come to."""

from collections import Counter
from typing import Literal

from msgspec import Struct

from zsx.core.errands import WorkflowErrand
from zsx.core.stored import Stored
from zsx.core.values import Outcome

StepStatus = Literal["waiting", "queued", "running", "done", "failed", "cancelled", "interrupted", "skipped"]
STEP_GLYPHS: dict[StepStatus, str] = {
    "waiting": "·",
    "queued": "○",
    "running": "●",
    "done": "✓",
    "failed": "✗",
    "cancelled": "■",
    "interrupted": "■",
    "skipped": "–",
}


class PlannedStep(Struct, frozen=True, omit_defaults=True):
    name: str
    role: str
    needs: tuple[str, ...] = ()
    digest: str = ""  # of all that defines it, but for the results of its needs
    kept: bool = False  # done in the run before, and so not run again
    was_tried: bool = False  # in a run before, which may have left changes


class WorkflowStarted(Stored, frozen=True, tag="workflow_started"):
    """Each step comes after its needs. The errand is all that it takes to resume."""

    errand: WorkflowErrand
    steps: tuple[PlannedStep, ...]


class WorkflowStepUpdated(Stored, frozen=True, tag="workflow_step_updated"):
    name: str
    status: StepStatus
    subagent: str | None = None
    detail: str = ""  # why it is not done
    result: str = ""


class StepState(Struct):
    plan: PlannedStep
    status: StepStatus = "waiting"
    subagent: str | None = None
    detail: str = ""
    started_at: int | None = None
    ended_at: int | None = None
    result_seq: int = 0  # results stay in the log

    @property
    def is_open(self) -> bool:
        return self.status in ("waiting", "queued", "running")


class WorkflowRun(Struct):
    name: str
    seq: int  # of its start
    started_at: int
    steps: dict[str, StepState]
    outcome: Outcome | None = None
    ended_at: int | None = None

    @property
    def done(self) -> int:
        return sum(step.status == "done" for step in self.steps.values())

    @property
    def can_resume(self) -> bool:
        return self.outcome is not None and self.done < len(self.steps)

    @property
    def tally(self) -> str:
        counts = Counter(step.status for step in self.steps.values())
        return ", ".join(f"{count} {status_word(status)}" for status, count in counts.items())


def status_word(status: StepStatus) -> str:
    return "stopped" if status == "cancelled" else status
