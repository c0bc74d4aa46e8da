"""Turn events: all that can happen in a session.

Tags and field names are the stored format. Add fields with defaults; never rename or remove one.
"""

from typing import final

from msgspec import Struct

from zsx.core.driven import DrivenEvent
from zsx.core.hive_events import HiveEvent
from zsx.core.lesson_events import LessonEvent
from zsx.core.lesson_events import LessonForgotten as LessonForgotten
from zsx.core.lesson_events import LessonSaved as LessonSaved
from zsx.core.lesson_events import LessonsCounted as LessonsCounted
from zsx.core.lesson_events import LessonsGiven as LessonsGiven
from zsx.core.lesson_events import LessonsUsed as LessonsUsed
from zsx.core.progress import CallStreaming as CallStreaming
from zsx.core.progress import CaughtUp as CaughtUp
from zsx.core.progress import JobOutput as JobOutput
from zsx.core.progress import StreamToken as StreamToken
from zsx.core.progress import ToolOutput as ToolOutput
from zsx.core.progress import Transient as Transient
from zsx.core.reviews import FindingsMarked as FindingsMarked
from zsx.core.reviews import ReviewEnded as ReviewEnded
from zsx.core.reviews import ReviewSkipped as ReviewSkipped
from zsx.core.rewrites import Compacted as Compacted
from zsx.core.rewrites import CompactionStarted as CompactionStarted
from zsx.core.rewrites import FileChanged as FileChanged
from zsx.core.rewrites import Forked as Forked
from zsx.core.rewrites import HistoryInherited as HistoryInherited
from zsx.core.rewrites import Pruned as Pruned
from zsx.core.rewrites import Repaired as Repaired
from zsx.core.rewrites import Rewound as Rewound
from zsx.core.rewrites import Rewrite
from zsx.core.rewrites import Stripped as Stripped
from zsx.core.rewrites import SystemPromptSet as SystemPromptSet
from zsx.core.rewrites import ToolsOffered as ToolsOffered
from zsx.core.stored import Stored as Stored
from zsx.core.usage import Tokens
from zsx.core.values import (
    Attachment,
    AttentionKind,
    Choice,
    Effort,
    Halt,
    Image,
    Mode,
    Outcome,
    Part,
    PlanItem,
    Reasoning,
    Request,
    StopReason,
    SubagentStatus,
    Terms,
    Text,
    ToolCall,
    Worktree,
)
from zsx.core.workflows import WorkflowStarted as WorkflowStarted
from zsx.core.workflows import WorkflowStepUpdated as WorkflowStepUpdated


class SessionStarted(Stored, frozen=True, tag="session_started"):
    cwd: str
    model: str
    mode: Mode = "ask"
    title: str = ""
    kind: str = "native"
    agent: str = "zsx"
    owner: str | None = None  # for a subagent, the session that it works for
    native_id: str | None = None  # another agent's own id for it
    parent: str | None = None  # the session that it was forked or imported from
    worktree: Worktree | None = None  # `cwd` is in it


class WorktreeSetUp(Stored, frozen=True, tag="worktree_set_up"):
    """Its set-up command has succeeded, or there was none, or the user went on after it failed."""


class WorktreeRemoved(Stored, frozen=True, tag="worktree_removed"):
    """From now on the session works in `cwd`."""

    cwd: str


class AttentionRaised(Stored, frozen=True, tag="attention_raised"):
    """The agent asks for the user, until their next message."""

    kind: AttentionKind
    reason: str


class AttentionCleared(Stored, frozen=True, tag="attention_cleared"):
    pass


class SessionRenamed(Stored, frozen=True, tag="session_renamed"):
    title: str


class SessionRead(Stored, frozen=True, tag="session_read"):
    """The user has seen everything before this. A watched session's own events are elsewhere, up to `to`."""

    to: int = 0


class SessionHidden(Stored, frozen=True, tag="session_hidden"):
    """What removing comes to for a watched session, whose files are not zsx's."""


class SessionEnded(Stored, frozen=True, tag="session_ended"):
    reason: str


class ModelChanged(Stored, frozen=True, tag="model_changed"):
    model: str


class EffortChanged(Stored, frozen=True, tag="effort_changed"):
    effort: Effort | None  # None: as the config says


class ModeChanged(Stored, frozen=True, tag="mode_changed"):
    mode: Mode


class DataPut(Stored, frozen=True, tag="data_put"):
    key: str
    value: str


class DataDeleted(Stored, frozen=True, tag="data_deleted"):
    key: str


class PromptQueued(Stored, frozen=True, tag="prompt_queued"):
    id: str
    text: str
    terms: Terms = Terms()


class PromptUnqueued(Stored, frozen=True, tag="prompt_unqueued"):
    id: str


class QueueSteered(Stored, frozen=True, tag="queue_steered"):
    """What is queued joins the running turn at its next step."""


class TurnStarted(Stored, frozen=True, tag="turn_started"):
    prompt: str | None = None  # the id of the prompt that it answers
    only_compacts: bool = False


class UserMessage(Stored, frozen=True, tag="user_message"):
    text: str
    attachments: tuple[Attachment, ...] = ()
    queued_as: str | None = None
    images: tuple[Image, ...] = ()


class StepStarted(Stored, frozen=True, tag="step_started"):
    """A model request goes out, and its stream starts. A retry starts the same step again."""

    step: int
    tokens: int = 0  # the size of the request, as estimated


class RetryScheduled(Stored, frozen=True, tag="retry_scheduled"):
    attempt: int
    attempts: int
    delay_ms: int
    reason: str
    rate_limited: bool = False


class LimitReached(Stored, frozen=True, tag="limit_reached"):
    """The model cannot be had until `resets_at`. A subagent's is logged again in its owner, with `subagent` set."""

    reason: str
    resets_at: int  # milliseconds since the epoch
    continues: bool = False  # the turn waits, and goes on by itself
    subagent: str | None = None
    brief: bool = False  # a subagent's ordinary retry


class LimitLifted(Stored, frozen=True, tag="limit_lifted"):
    """The subagent waits no longer."""

    subagent: str


@final
class AssistantMessage(Stored, frozen=True, tag="assistant_message"):
    """A finished reply, or the text of one that was cut short. `model` is the origin of its opaque parts."""

    parts: tuple[Part, ...]
    model: str = ""
    stop_reason: StopReason = "end"
    response_id: str | None = None  # set when the provider keeps the conversation up to here

    @property
    def text(self) -> str:
        return "".join(part.text for part in self.parts if isinstance(part, Text))

    @property
    def reasoning(self) -> str:
        return "\n\n".join(part.text for part in self.parts if isinstance(part, Reasoning) and part.text)

    @property
    def tool_calls(self) -> list[ToolCall]:
        return [part for part in self.parts if isinstance(part, ToolCall)]


class UsageRecorded(Stored, frozen=True, tag="usage"):
    """One request's usage. A subagent's is logged again in its owner, with `subagent` set."""

    model: str
    tokens: Tokens
    cost_ticks: int | None = None
    api_ms: int = 0
    context_window: int | None = None
    incomplete: bool = False  # the provider did not report all of it
    subagent: str | None = None
    request: str | None = None  # names the request wherever a copy of it turns up, so that it counts once
    is_more: bool = False  # it adds to the request's earlier figures
    is_copy: bool = False  # when it was imported, another session here already counted it
    is_compaction: bool = False  # it says nothing of the conversation's size

    @property
    def is_counted(self) -> bool:
        """A request that reported nothing is only `incomplete`; it does not make the known cost unknown."""
        return not self.is_copy and bool(not self.incomplete or self.tokens.prompt or self.tokens.output)


class ToolStarted(Stored, frozen=True, tag="tool_started"):
    call_id: str


class ToolResult(Stored, frozen=True, tag="tool_result"):
    """It repeats the call's name and subject, so that a page of the transcript can be drawn alone."""

    call_id: str
    name: str
    output: str
    is_error: bool = False
    subject: str = ""
    path: str | None = None
    diff: str | None = None  # unified; set when the call changed the file at `path`
    exit_code: int | None = None  # set when a foreground command ran to its end
    duration_ms: int = 0
    subagent: str | None = None  # the subagent that a `task` call started
    images: tuple[Image, ...] = ()
    halt: Halt | None = None  # the model is told of it as of any error

    @property
    def has_failed(self) -> bool:
        return self.is_error and not self.halt

    @property
    def glyph(self) -> str:
        return "■" if self.halt else "✗" if self.is_error else "✓"


class RequestOpened(Stored, frozen=True, tag="request_opened"):
    request: Request


class RequestClosed(Stored, frozen=True, tag="request_closed"):
    """`choice` is None when the request was withdrawn."""

    id: str
    choice: Choice | None = None
    text: str = ""


class JobStarted(Stored, frozen=True, tag="job_started"):
    id: str
    command: str
    pid: int
    output_path: str
    process_started: float = 0.0  # with the pid, tells this process from a later one


class JobOrphaned(Stored, frozen=True, tag="job_orphaned"):
    """Its worker has died, and it runs on."""

    id: str


class JobEnded(Stored, frozen=True, tag="job_ended"):
    """`exit_code` is None when nobody was there to learn it."""

    id: str
    exit_code: int | None
    killed: bool = False
    tail: str = ""


class SubagentUpdated(Stored, frozen=True, tag="subagent_updated"):
    id: str
    name: str
    status: SubagentStatus
    role: str = "general"
    tool_calls: int = 0
    model: str = ""
    parent: str | None = None  # the subagent that started it. This and the next are said once, at its start
    is_asked_for: bool = False  # by an agent or the user, who waits for it

    @property
    def is_auto_review(self) -> bool:
        return self.role == "review" and not self.is_asked_for


class SubagentEdited(Stored, frozen=True, tag="subagent_edited"):
    subagent: str
    path: str
    diff: str


class SystemNote(Stored, frozen=True, tag="system_note"):
    """A note in the transcript. `kind` is error, warning, stopped, job, shell, subagent, review, lesson…

    The model reads one that is `for_model` at its next step; `wakes` says that it should take that step.
    """

    kind: str
    message: str
    detail: str = ""
    for_model: bool = False
    wakes: bool = False


class Decision(Stored, frozen=True, tag="decision"):
    summary: str
    rationale: str


class PlanUpdated(Stored, frozen=True, tag="plan_updated"):
    items: tuple[PlanItem, ...]


class TurnEnded(Stored, frozen=True, tag="turn_ended"):
    outcome: Outcome
    detail: str = ""


Message = UserMessage | AssistantMessage | ToolResult | SystemNote | Decision | Compacted
StoredEvent = (
    Message
    | SessionStarted
    | WorktreeSetUp
    | WorktreeRemoved
    | AttentionRaised
    | AttentionCleared
    | SessionRenamed
    | SessionRead
    | SessionHidden
    | Rewrite
    | DataPut
    | DataDeleted
    | SessionEnded
    | ModelChanged
    | ModeChanged
    | EffortChanged
    | PromptQueued
    | PromptUnqueued
    | QueueSteered
    | TurnStarted
    | StepStarted
    | RetryScheduled
    | LimitReached
    | LimitLifted
    | UsageRecorded
    | ToolStarted
    | RequestOpened
    | RequestClosed
    | JobStarted
    | JobOrphaned
    | JobEnded
    | SubagentUpdated
    | SubagentEdited
    | HiveEvent
    | DrivenEvent
    | PlanUpdated
    | WorkflowStarted
    | WorkflowStepUpdated
    | ReviewSkipped
    | ReviewEnded
    | FindingsMarked
    | LessonEvent
    | TurnEnded
)
TransientEvent = StreamToken | CallStreaming | ToolOutput | JobOutput | CaughtUp
TurnEvent = StoredEvent | TransientEvent


class Record(Struct, frozen=True, gc=False):
    """An event in its place. Stored events count from 1; a transient one carries the seq that it follows."""

    session: str
    seq: int
    at: int  # milliseconds since the epoch
    event: TurnEvent
