"""The stored events that reshape what the model is sent, or go back in time. `events` offers them with the rest."""

from typing import Literal

from zsx.core.figures import short_count
from zsx.core.gaps import Gaps
from zsx.core.stored import Stored
from zsx.core.values import PlanItem

CompactionCause = Literal["full", "overflow", "asked"]
Writer = Literal["tool", "rewind", "undo"]


class SystemPromptSet(Stored, frozen=True, tag="system_prompt_set"):
    text: str


class ToolsOffered(Stored, frozen=True, tag="tools_offered"):
    """The tools differ from those of the last request."""

    digest: str
    tokens: dict[str, int]  # of each one's definition


class Pruned(Stored, frozen=True, tag="pruned"):
    """For the model, results that are so many prompts old are cut to their ends, or cleared."""

    trim_age: int
    clear_age: int
    trim_over: int  # characters
    keep: int  # characters, at each end
    tokens: int = 0  # the size that is left
    only_newest: bool = False  # the results since the model last spoke
    most_images: int | None = None  # in them


class Stripped(Stored, frozen=True, tag="stripped"):
    """A provider refused these, so the model's history goes on without them."""

    what: Literal["images", "signatures"]
    tokens: int = 0  # the size that is left


class Repaired(Stored, frozen=True, tag="repaired"):
    """The model's history now is what repair makes of it."""


class CompactionStarted(Stored, frozen=True, tag="compaction_started"):
    """A request for a summary goes out."""


class Compacted(Stored, frozen=True, tag="compacted"):
    """For the model, `summary` stands in for all but the last `kept` items of its history."""

    summary: str
    kept: int = 0
    keeps_prompt: bool = False  # the last prompt stays, though it is not among them
    live_state: str = ""  # edited files, jobs, subagents and the plan
    cause: CompactionCause | None = None
    tokens_before: int = 0
    tokens: int = 0

    @property
    def words(self) -> str:
        sizes = (
            f" · {short_count(self.tokens_before)} → {short_count(self.tokens)} tokens" if self.tokens else ""
        )
        return f"Earlier messages were summarised for the model{sizes}"


class HistoryInherited(Stored, frozen=True, tag="history_inherited"):
    """All before this happened in another session, and counts there."""


class Forked(Stored, frozen=True, tag="forked"):
    """A fork's first event of its own. Those before it are its parent's, and what they left open is not the fork's."""

    parent: str


class Rewound(Stored, frozen=True, tag="rewound"):
    """The conversation goes on from where it stood after event `to`. It carries what the fold cannot look back for."""

    to: int
    gaps: Gaps  # all of them, as they are from now on
    plan: tuple[PlanItem, ...] = ()
    tokens: int = 0
    files_only: bool = False  # `to` is then the event before this one
    files_to: int | None = None  # `paths` are as they were after this event
    paths: tuple[str, ...] = ()


class FileChanged(Stored, frozen=True, tag="file_changed"):
    """A tool of the session or of a subagent, or a rewind, is about to write a file.

    The digests name contents, and None is no file. The log's blobs hold `before`.
    """

    path: str  # absolute
    before: str | None
    after: str | None
    mode: int | None = None  # the permission bits that it had
    folders: int = 0  # so many of its nearest folders are made for it
    by: Writer = "tool"


Rewrite = (
    SystemPromptSet
    | ToolsOffered
    | Pruned
    | Stripped
    | Repaired
    | CompactionStarted
    | HistoryInherited
    | Forked
    | Rewound
    | FileChanged
)
