"""A hive and a workflow's run, as the JSON that scripts rely on."""

from collections.abc import Mapping
from typing import Any

from zsx.core.fold_hive import standing_hive
from zsx.core.hive import Hive, Vote
from zsx.core.runtime import SessionRuntime


def hive_view(state: SessionRuntime) -> dict[str, Any] | None:
    if (hive := standing_hive(state)) is None:
        return None
    rounds = [
        [_vote(state, hive, number, index, vote) for index, vote in enumerate(votes)]
        for number, votes in enumerate(hive.rounds, 1)
    ]
    winner = hive.winner
    return {
        "question": hive.question,
        "status": hive.status,
        "converged": hive.status == "converged",
        "answer": hive.answers[winner] if winner else None,
        "models": list(hive.models),
        "rounds": len(hive.rounds),
        "max_rounds": hive.max_rounds,
        "votes": [vote for votes in rounds for vote in votes],
        "dissent": [vote for votes in rounds[-1:] for vote in votes if vote["label"] not in (None, winner)],
    }


def _vote(state: SessionRuntime, hive: Hive, number: int, index: int, vote: Vote) -> dict[str, Any]:
    subagent = state.subagents.get(vote.subagent)
    return {
        "round": number,
        "member": index + 1,
        "model": hive.models[index],
        "subagent": vote.subagent or None,
        "status": vote.status,
        "label": vote.label or None,
        "answer": hive.answers.get(vote.label),
        "reasons": vote.reasons,
        "cost_usd": subagent.usage.cost_usd if subagent else None,
    }


def workflow_view(state: SessionRuntime, results: Mapping[int, str]) -> dict[str, Any] | None:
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
