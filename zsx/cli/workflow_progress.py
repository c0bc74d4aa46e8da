"""A workflow's steps on stderr, as they change."""

from zsx.cli.output import note
from zsx.core import events as ev
from zsx.core.figures import plural
from zsx.core.workflows import STEP_GLYPHS, status_word


class WorkflowProgress:
    def __init__(self, session: str) -> None:
        self._session = session
        self._has_begun = False

    def tell(self, event: ev.TurnEvent) -> None:
        match event:
            case ev.WorkflowStarted(errand, steps):
                self._has_begun, kept = True, [step.name for step in steps if step.kept]
                note(f"Workflow {errand.name}: {plural(len(steps), 'step')}, in session {self._session[:8]}")
                for name in kept:
                    note(f"{STEP_GLYPHS['done']} {name} done earlier")
                if len(kept) == len(steps):
                    note("No step has changed. --fresh runs them all again.")
            case ev.WorkflowStepUpdated(name, status) if status != "queued":
                note(f"{STEP_GLYPHS[status]} {name} {status_word(status)}: {event.detail}".rstrip(": "))
            case ev.TurnEnded(outcome) if self._has_begun and outcome != "success":
                note(f"`zsx workflow --resume {self._session[:8]}` runs the steps that are not done.")
