"""A hive's state, and how its votes are counted."""

import re
import unicodedata
from collections import Counter
from typing import Literal

from msgspec import Struct

from zsx.core.hive_events import Cast

HiveStatus = Literal["running", "converged", "unresolved", "interrupted"]
_FLAG = re.compile(r"(?<![\w-])-[a-zA-Z]+")  # its case counts: -D is not -d
_WRAPPED = re.compile(r"""(\*\*|["'`])(.+)\1""")


class Vote(Struct):
    subagent: str
    status: Cast | Literal["pending"] = "pending"
    label: str = ""
    reasons: str = ""


class Hive(Struct):
    question: str
    models: tuple[str, ...]
    max_rounds: int
    seq: int
    prompt: int  # which of the session's prompts asked it
    status: HiveStatus = "running"
    rounds: list[list[Vote]] = []  # each has a vote for every member
    answers: dict[str, str] = {}  # by label, as first worded

    @property
    def needed(self) -> int:
        """A strict majority of all members, whether they voted or not."""
        return len(self.models) // 2 + 1

    @property
    def votes(self) -> list[Vote]:
        return self.rounds[-1] if self.rounds else []

    @property
    def majority(self) -> str | None:
        return next((label for label, count in tally(self.votes) if count >= self.needed), None)

    @property
    def winner(self) -> str | None:
        """A majority in a round that was cut short is none."""
        return self.majority if self.status == "converged" else None

    def label_for(self, answer: str) -> str:
        """That of an answer that differs only in form, or else the next."""
        same = (label for label, known in self.answers.items() if normalised(known) == normalised(answer))
        return next(same, f"A{len(self.answers) + 1}")

    def cut_short(self) -> None:
        if self.status == "running":
            self.status = "interrupted"
            for vote in self.votes:
                if vote.status == "pending":
                    vote.status = "stopped"


def tally(votes: list[Vote]) -> list[tuple[str, int]]:
    """Labels with their counts: the most held first, and of equals the older."""
    counts = Counter(vote.label for vote in votes if vote.label)
    return sorted(counts.items(), key=lambda each: (-each[1], len(each[0]), each[0]))


def normalised(answer: str) -> str:
    """Case, spacing, quotes and a last full stop go. Other signs stay: -1 is not 1, nor is C++ C."""
    answer = _FLAG.sub(lambda flag: re.sub("[A-Z]", r"^\g<0>", flag[0]), answer)
    text, before = " ".join(unicodedata.normalize("NFC", answer.casefold()).split()), ""
    while text != before:
        before = text
        text = wrapped[2].strip() if (wrapped := _WRAPPED.fullmatch(text)) else text
        text = text[:-1] if text.endswith(".") and text.strip(". ") and text[-2] != "." else text
    return text.strip()
