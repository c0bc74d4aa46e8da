"""The events of a hive. Its members are subagents, a new one each in every round."""

from typing import Literal

from zsx.core.stored import Stored

Cast = Literal["voted", "failed", "stopped"]


class HiveStarted(Stored, frozen=True, tag="hive_started"):
    question: str
    models: tuple[str, ...]  # one for each member
    max_rounds: int


class HiveRoundStarted(Stored, frozen=True, tag="hive_round_started"):
    subagents: tuple[str, ...]  # by member; empty for one that was stopped earlier


class HiveVoted(Stored, frozen=True, tag="hive_voted"):
    """Without a vote there is no label, and `reasons` says what went wrong."""

    subagent: str
    status: Cast
    label: str = ""
    answer: str = ""
    reasons: str = ""


class HiveEnded(Stored, frozen=True, tag="hive_ended"):
    """Its last round is counted. A hive that was cut short has none."""


HiveEvent = HiveStarted | HiveRoundStarted | HiveVoted | HiveEnded
