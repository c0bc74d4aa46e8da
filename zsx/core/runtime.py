"""The state of one session, as the screen shows it. `fold.apply` is the only thing that changes it."""

import time

from msgspec import Struct, field

from zsx.core.driven import Driven, Pane
from zsx.core.events import Record, RetryScheduled
from zsx.core.gaps import Gaps, gap_with
from zsx.core.hive import Hive
from zsx.core.reviews import Reviews as Reviews
from zsx.core.usage import Ledger, Spend
from zsx.core.values import (
    AttentionKind,
    Effort,
    Execution,
    LessonCounts,
    Mode,
    Outcome,
    PlanItem,
    Request,
    Status,
    StopReason,
    SubagentStatus,
    Terms,
    ToolCall,
    Worktree,
)
from zsx.core.workflows import WorkflowRun

# Raise this whenever the fold or these types change: older checkpoints are then skipped and rebuilt.
RUNTIME_VERSION = 9
LATEST_MESSAGES = 50
SUBAGENT_NAME_LENGTH = 48
MAX_REASON = 500  # characters, of a call for attention


class PendingTool(Struct):
    """A call without a result yet."""

    call: ToolCall
    execution: Execution
    since: int
    started: bool = False


class OpenRequest(Struct):
    request: Request
    since: int


class Job(Struct):
    id: str
    command: str
    started_at: int
    pid: int
    output_path: str
    running: bool = True
    exit_code: int | None = None
    killed: bool = False
    ended_at: int | None = None
    process_started: float = 0.0
    orphaned: bool = False  # it outlived its worker

    @property
    def ending(self) -> str:
        """In a word or two, once it is over."""
        return "stopped" if self.killed else "ended" if self.exit_code is None else f"exit {self.exit_code}"


class Attention(Struct, frozen=True):
    kind: AttentionKind
    reason: str
    at: int


class Subagent(Struct):
    id: str
    name: str
    role: str
    status: SubagentStatus
    started_at: int
    ended_at: int | None = None
    tool_calls: int = 0
    usage: Spend = field(default_factory=Spend)
    model: str = ""
    parent: str | None = None  # the subagent that started it
    is_auto_review: bool = False

    @property
    def active(self) -> bool:
        return self.status in ("queued", "running")


class QueuedPrompt(Struct):
    id: str
    text: str
    steering: bool = False
    terms: Terms = Terms()
    is_passed_over: bool = False  # a later prompt has gone first, so it waits for the user to send it


class Retry(Struct):
    scheduled: RetryScheduled
    due_at: int


class Limit(Struct, frozen=True):
    reason: str
    resets_at: int
    continues: bool  # something waits for it, and goes on by itself
    subagent: str | None = None  # the one that hit it
    brief: bool = False  # an ordinary retry


class Context(Struct):
    tokens: int = 0
    window: int | None = None
    compactions: int = 0

    @property
    def fullness(self) -> float | None:
        return min(1.0, self.tokens / self.window) if self.window else None


class StreamingReply(Struct):
    """The reply in flight, as the pieces that have arrived. Each attempt gets a new one."""

    text: list[str] = []
    reasoning: list[str] = []
    calling: str | None = None


class Live(Struct):
    """What transient events have shown. It is never checkpointed."""

    reply: StreamingReply | None = None
    tool_output: dict[str, str] = {}  # by call id
    job_output: dict[str, str] = {}


class Overlay(Struct, frozen=True):
    """A driven session's twins have been laid over it. It is never checkpointed."""

    own: "SessionRuntime"  # the fields that they cover, as its log has them
    twins: tuple[str, ...]
    superseded_by: str | None


class SessionRuntime(Struct):
    id: str
    seq: int = 0  # the last stored event folded in
    kind: str = "native"
    agent: str = "zsx"
    host: str | None = None  # the other machine that it is on; no fold sets this
    owner: str | None = None
    native_id: str | None = None
    parent: str | None = None
    forked_at: int = 0  # the last seq that it shares with its parent, if it copied nothing
    title: str = ""
    is_named: bool = False  # or else the title is a prompt
    cwd: str = ""
    worktree: Worktree | None = None
    shared_worktree: Worktree | None = None  # an ancestor's, in which this fork works
    worktree_is_set_up: bool = False
    model: str = ""
    effort: Effort | None = None
    mode: Mode = "ask"
    started_at: int = 0
    updated_at: int = 0
    prompted_at: int = 0
    ended_reason: str | None = None
    agent_open: bool = False  # the process of a watched session's agent is alive
    epoch: int = 0  # changes when a watched session's files are rewritten, and its seqs with them

    messages: list[Record] = []  # the latest, tool results among them; older ones are paged from the log
    message_count: int = 0
    gaps: Gaps = ()  # what was rewound: still in the log, and no longer in the conversation
    rewound_at: int = 0  # `messages` holds none from before it
    read_seq: int = 0
    unread: bool = False
    raised: Attention | None = None  # by the agent itself

    turn_started_at: int | None = None
    turn_ended_at: int = 0
    steps: int = 0  # since the last prompt that began a turn
    step_open: bool = False  # a request is out, and its usage is not yet recorded
    reply_after: int = 0  # the seq that last began or ended a reply: tokens from before it are stale
    compacting: bool = False
    only_compacts: bool = False  # the running turn, which then leaves the last one's outcome standing
    retry: Retry | None = None
    limits: list[Limit] = []  # as recorded, lapsed ones too; `limit` gives the one that holds
    outcome: Outcome | None = None
    outcome_detail: str = ""
    stop_reason: StopReason | None = None
    queue: list[QueuedPrompt] = []
    prompt_ids: list[str] = []  # the last few, so that one that is sent again is taken once
    news: bool = False  # a note that should wake the model has not been sent yet

    pending_tools: list[PendingTool] = []
    last_result_at: int = 0
    requests: list[OpenRequest] = []
    allowed: list[str] = []  # rules that "always" added
    jobs: dict[str, Job] = {}
    subagents: dict[str, Subagent] = {}
    dropped_reviews: int = 0  # old ones, which `subagents` no longer lists
    dropped_review_calls: int = 0
    plan: tuple[PlanItem, ...] = ()
    in_chat: bool = False  # it began as a chat thread
    data: dict[str, str] = {}  # what scripts keep with the session

    prompts: int = 0
    tool_calls: int = 0
    edit_count: int = 0
    modified_files: dict[str, int] = {}  # when each was last edited
    written_folders: list[str] = []  # by the open turn or rewind: a crash may leave a draft in them
    warnings: list[str] = []  # the last few
    turn_durations_ms: list[int] = []
    usage: Ledger = field(default_factory=Ledger)
    context: Context = field(default_factory=Context)
    lessons: LessonCounts = field(default_factory=LessonCounts)
    lessons_given: tuple[str, ...] = ()  # the ids of those that the model has
    reviews: Reviews = field(default_factory=Reviews)
    hive: Hive | None = None  # the latest
    hive_mind_converged: bool = False
    last_workflow: WorkflowRun | None = None
    driven: Driven = field(default_factory=Driven)
    overlay: Overlay | None = None

    live: Live = field(default_factory=Live)

    @property
    def is_watched(self) -> bool:
        return self.kind == "watched"

    @property
    def is_native(self) -> bool:
        return self.kind == "native"

    @property
    def is_driven(self) -> bool:
        return self.kind in ("acp", "pane")

    @property
    def twins(self) -> tuple[str, ...]:
        return self.overlay.twins if self.overlay else ()

    @property
    def superseded_by(self) -> str | None:
        return self.overlay.superseded_by if self.overlay else None

    @property
    def own_work(self) -> "SessionRuntime":
        """For the jobs and subagents that its worker answers for, without those of its twins."""
        return self.overlay.own if self.overlay else self

    @property
    def open_pane(self) -> Pane | None:
        return self.driven.pane if self.driven.pane_closed_at is None else None

    @property
    def in_turn(self) -> bool:
        return self.turn_started_at is not None

    @property
    def workflow(self) -> WorkflowRun | None:
        """The last run, unless it was rewound or is a parent's."""
        run = self.last_workflow
        return run if run and run.seq > self.forked_at and not gap_with(self.gaps, run.seq) else None

    @property
    def is_queue_due(self) -> bool:
        """Whether a queued prompt will run by itself."""
        goes_on = self.in_turn or self.outcome == "success"
        return goes_on and not all(prompt.is_passed_over for prompt in self.queue)

    def pending(self, call_id: str) -> PendingTool | None:
        for tool in self.pending_tools:
            if tool.call.id == call_id:
                return tool
        return None

    @property
    def running_jobs(self) -> list[Job]:
        return [job for job in self.jobs.values() if job.running]

    @property
    def active_subagents(self) -> list[Subagent]:
        return [subagent for subagent in self.subagents.values() if subagent.active]

    @property
    def helpers(self) -> list[Subagent]:
        """The active subagents but for a review, which runs off the user's path."""
        return [subagent for subagent in self.active_subagents if not subagent.is_auto_review]

    @property
    def subagent_queue(self) -> int:
        return sum(subagent.status == "queued" for subagent in self.subagents.values())

    @property
    def needs_worker(self) -> bool:
        """Whether something is open that only a living worker can finish."""
        own = self.own_work
        has_jobs = own.jobs and any(job.running and not job.orphaned for job in own.jobs.values())
        return bool(self.in_turn or self.requests or has_jobs or (own.subagents and own.active_subagents))

    @property
    def orphans(self) -> list[Job]:
        return [job for job in self.running_jobs if job.orphaned]

    @property
    def attention(self) -> Attention | None:
        """Why the session needs the user: its oldest request, or else what its agent has raised."""
        if not self.requests:
            return self.raised
        request, since = self.requests[0].request, self.requests[0].since
        return Attention(request.attention_kind, request.subject[:MAX_REASON], since)

    @property
    def held_by(self) -> Limit | None:
        """What makes the session `limited`, be it only a short retry. Of several, the last to reset.

        No event marks the end of a limit that nothing waits for, so this asks the clock, which the fold never does.
        """
        if not self.limits and not self.retry:
            return None
        now, is_ours = time.time() * 1000, not self.is_watched
        holding = [limit for limit in self.limits if (limit.continues and is_ours) or limit.resets_at > now]
        if self.retry and self.retry.scheduled.rate_limited:
            holding.append(Limit(self.retry.scheduled.reason, self.retry.due_at, True, brief=True))
        return max(holding, key=lambda limit: (not limit.brief, limit.resets_at), default=None)

    @property
    def limit(self) -> Limit | None:
        """A limit that is worth telling the user of: not an ordinary short retry."""
        limit = self.held_by
        return limit if limit and not limit.brief else None

    @property
    def status(self) -> Status:
        if self.requests:
            return "waiting"
        if (self.limits or self.retry) and self.held_by:
            return "limited"
        if self.in_turn or (self.subagents and self.helpers):
            return "working"
        if self.ended_reason is not None:
            return "ended"
        return "failed" if self.outcome in ("failed", "interrupted") else "idle"
