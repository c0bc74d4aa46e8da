"""Reviews and their findings: the values, the stored events, and the words for them."""

import re
from collections.abc import Collection, Iterable, Sequence
from typing import Literal

from msgspec import Struct

from zsx.core.stored import Stored
from zsx.core.text import clipped

FindingState = Literal["open", "sent", "dismissed"]
SEVERITIES = ("high", "medium", "low")
MOST_FINDINGS = 20  # of one review
LONGEST_MESSAGE = 600
_DIFF_LIMIT = 80_000  # characters, in one review
_MOST_DIFFS = 200
_TASK_LIMIT = 4000
_MOST_SKIPPED = 8
_REQUEST = "A review of your changes found this. Check each point: fix it, or say why it is no fault."
_MENTION = re.compile(r"(?<![^\s(])@")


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
    def text(self) -> str:
        """As compilers write it, so that editors can jump there."""
        return ": ".join(filter(None, (self.place, self.severity, self.message)))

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


class Change(Struct, frozen=True):
    """What a review is given."""

    task: str
    diff: str
    paths: tuple[str, ...]
    is_cut: bool = False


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


def reviewer_id(watched: str) -> str:
    """Of the session in which a watched one is reviewed."""
    return f"rv{watched[:10]}"


def change_of(prompts: Sequence[str], diffs: Sequence[tuple[str, str]]) -> Change | None:
    """`diffs` come with their paths. The longest are cut first, so that a generated file crowds nothing out."""
    kept = diffs[-_MOST_DIFFS:]
    room = share = _DIFF_LIMIT
    for done, size in enumerate(sorted(len(diff) for _, diff in kept)):
        if size > (share := room // (len(kept) - done)):
            break
        room -= size
    text = "\n".join(clipped(diff, share).rstrip("\n") for _, diff in kept)
    is_cut = len(kept) < len(diffs) or any(len(diff) > share for _, diff in kept)
    task = clipped("\n\n".join(prompts), _TASK_LIMIT)
    return Change(task, text, tuple(dict(kept)), is_cut) if kept else None


def prompt_of(findings: Iterable[Finding]) -> str:
    """A reviewer's `@name` is escaped, or it would attach a file as the user's own does."""
    lines = "\n".join(_MENTION.sub(r"\\@", f"- {finding.text}") for finding in findings)
    return f"{_REQUEST}\n\n{lines}"
