"""The fold's rules for a hive. Only a session's latest is kept."""

from zsx.core.fold_table import rule
from zsx.core.gaps import gap_with
from zsx.core.hive import Hive, Vote
from zsx.core.hive_events import HiveEnded, HiveRoundStarted, HiveStarted, HiveVoted
from zsx.core.runtime import SessionRuntime


def standing_hive(state: SessionRuntime) -> Hive | None:
    """The latest, unless it was rewound."""
    return state.hive if state.hive and not gap_with(state.gaps, state.hive.seq) else None


@rule
def _started(state: SessionRuntime, event: HiveStarted, at: int) -> None:
    state.hive = Hive(event.question, event.models, event.max_rounds, state.seq, state.prompts)


@rule
def _round_started(state: SessionRuntime, event: HiveRoundStarted, at: int) -> None:
    if state.hive:
        state.hive.rounds.append([Vote(id, "pending" if id else "stopped") for id in event.subagents])


@rule
def _voted(state: SessionRuntime, event: HiveVoted, at: int) -> None:
    if hive := state.hive:
        for vote in hive.votes:
            if vote.subagent == event.subagent:
                vote.status, vote.label, vote.reasons = event.status, event.label, event.reasons
        if event.label:
            hive.answers.setdefault(event.label, event.answer)


@rule
def _ended(state: SessionRuntime, event: HiveEnded, at: int) -> None:
    if state.hive:
        state.hive.status = "converged" if state.hive.majority else "unresolved"
