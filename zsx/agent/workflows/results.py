"""A finished step's result, which stays in the log."""

from zsx.core.workflows import StepState, WorkflowStepUpdated
from zsx.store.log import Log


def result_of(log: Log, session: str, step: StepState) -> str:
    seq = step.result_seq
    events = (record.event for record in log.read(session, seq - 1, seq)) if seq else ()
    return next((event.result for event in events if isinstance(event, WorkflowStepUpdated)), "")
