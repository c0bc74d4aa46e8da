"""A workflow's run as JSON."""

from collections.abc import Mapping
from typing import Any

from zsx.core.runtime import SessionRuntime


def workflow(state: SessionRuntime, results: Mapping[int, str]) -> dict[str, Any] | None:
    """`results` are by the seq that logged them."""
    if (run := state.workflow) is None:
        return None
    steps = []
    for name, step in run.steps.items():
        subagent = state.subagents.get(step.subagent or "")
        steps.append(
            {
                "name": name,
                "role": step.plan.role,
                "needs": list(step.plan.needs),
                "status": step.status,
                "kept": step.plan.kept,
                "subagent": step.subagent,
                "duration_ms": step.ended_at - step.started_at if step.ended_at and step.started_at else None,
                "cost_usd": subagent.usage.cost_usd if subagent else None,
                "detail": step.detail,
                "result": results.get(step.result_seq),
            }
        )
    return {"name": run.name, "outcome": run.outcome, "steps": steps}
