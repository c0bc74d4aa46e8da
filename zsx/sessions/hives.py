"""A hive as the JSON that scripts rely on."""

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
