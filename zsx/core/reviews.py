"""Reviews and their findings: the values, the stored events, and the words for them."""

import re
from collections.abc import Collection, Iterable
from typing import Literal

from msgspec import Struct

from zsx.core.stored import Stored

FindingState = Literal["open", "sent", "dismissed"]
SEVERITIES = ("high", "medium", "low")
MOST_FINDINGS = 20  # of one review
LONGEST_MESSAGE = 600
DIFF_LIMIT = 80_000  # characters, in one review
_MOST_SKIPPED = 8
_MENTION = re.compile(r"(?<![^\s(])@\S+")


class Finding(Struct, frozen=True):
    """The fold gives it its `id` and its `state`."""

    message: str
    file: str | None = None  # from the session's folder, or absolute
    line: int | None = None
    severity: str = "medium"
    id: str = ""
    state: FindingState = "open"

    @property
    def place(self) -> str:
        return f"{self.file}:{self.line}" if self.file and self.line else self.file or ""

    @property
    def gist(self) -> tuple[str, str]:
        """The same for one that a later review repeats."""
        return self.place, self.message

    @property
    def rank(self) -> int:
        return SEVERITIES.index(self.severity) if self.severity in SEVERITIES else 1

    @property
    def markdown(self) -> str:
        return f"- **{self.severity}** {f'`{self.place}` ' if self.file else ''}{self.message}"


class Reviews(Struct):
    count: int = 0
    consecutive_empty: int = 0
    attempts: int = 0  # of the automatic review, failed ones too
    skipped: int = 0  # since the last one
    reviewed_to: int = 0
    findings: list[Finding] = []  # the latest, oldest first
    found: int = 0  # in all, which numbers them

    @property
    def open(self) -> list[Finding]:
        """The most severe first."""
        return sorted((each for each in self.findings if each.state == "open"), key=lambda each: each.rank)

    @property
    def is_paused(self) -> bool:
        """Whether empty reviews have earned another skip."""
        return self.skipped < min((1 << min(self.consecutive_empty, _MOST_SKIPPED)) - 1, _MOST_SKIPPED)

    def named(self, ids: Collection[str]) -> list[Finding]:
        return sorted((each for each in self.findings if each.id in ids), key=lambda each: each.rank)


class ReviewSkipped(Stored, frozen=True, tag="review_skipped"):
    pass


class ReviewEnded(Stored, frozen=True, tag="review_ended"):
    reviewed_to: int  # the last seq whose edits it was given
    findings: tuple[Finding, ...] = ()
    failed: bool = False
    detail: str = ""  # why it failed, or what it was not shown
    is_asked_for: bool = False


class FindingsMarked(Stored, frozen=True, tag="findings_marked"):
    ids: tuple[str, ...]
    state: FindingState


def prompt_of(findings: Iterable[Finding]) -> str:
    """A reviewer's `@name` is quoted, or it would attach a file as the user's own does."""
    lines = "\n".join(_MENTION.sub(r"`\g<0>`", finding.markdown) for finding in findings)
    return f"A review of your changes found this. Check each point, fix what is real, and say why if it is not.\n\n{lines}"
