"""The small values that events and commands are made of."""

from typing import Any, Literal

from msgspec import Struct

from zsx.core.errands import Errand
from zsx.core.text import one_line, revealed_line

Mode = Literal["ask", "edit", "plan", "auto"]
MODES: tuple[Mode, ...] = ("ask", "edit", "plan", "auto")
Effort = Literal["off", "low", "medium", "high", "max"]
EFFORTS: tuple[Effort, ...] = ("off", "low", "medium", "high", "max")
Execution = Literal["inline", "deferred", "async"]
Status = Literal["working", "waiting", "limited", "idle", "failed", "ended"]
Outcome = Literal[
    "success",
    "no_action",
    "step_limit",
    "budget_limit",
    "loop_detected",
    "cancelled",
    "interrupted",
    "failed",
]
StopReason = Literal["end", "tool_calls", "length", "refusal", "pause", "error", "cancelled", "interrupted"]
Halt = Literal["stopped", "denied"]  # why a call came to nothing, through no fault of its own
SubagentStatus = Literal["queued", "running", "done", "failed", "cancelled", "interrupted"]
Choice = Literal["allow", "always", "deny", "reply"]
CallKind = Literal["shell", "question", "other"]
AttentionKind = Literal["authz", "decision", "blocked", "help"]
LessonKind = Literal["user", "feedback", "project", "reference"]
LESSON_KINDS: tuple[LessonKind, ...] = ("user", "feedback", "project", "reference")
LessonStatus = Literal["active", "stale", "contradicted"]
LessonTrust = Literal["human", "verified", "unverified"]
LessonSource = Literal["remember", "review", "correction", "user"]


def strictest(*modes: Mode) -> Mode:
    return min(modes, key=("plan", "ask", "edit", "auto").index)


class Text(Struct, frozen=True, tag_field="type", tag="text", omit_defaults=True):
    text: str
    opaque: dict[str, Any] | None = None


class Reasoning(Struct, frozen=True, tag_field="type", tag="reasoning"):
    """`opaque` is whatever the provider needs back unchanged, such as a signed block."""

    text: str
    opaque: dict[str, Any] | None = None


class ToolCall(Struct, frozen=True, tag_field="type", tag="tool_call"):
    """`malformed` holds arguments that arrived whole but were no JSON object. Such a call never runs."""

    id: str
    name: str
    arguments: dict[str, Any]
    malformed: str | None = None
    opaque: dict[str, Any] | None = None
    # Other agents name their tools and arguments as they like, so their sources say these two outright.
    about: str | None = None
    kind: CallKind | None = None

    @property
    def is_shell(self) -> bool:
        return self.kind == "shell" if self.kind else self.name == "bash"

    @property
    def is_question(self) -> bool:
        return self.kind == "question" if self.kind else self.name == "ask"

    @property
    def subject(self) -> str:
        """The argument that says what the call is about: its command, pattern, path or question."""
        if self.about is not None:
            return self.about
        if self.name.startswith("mcp__"):
            return " ".join(f"{key}={value}" for key, value in self.arguments.items())[:400]
        for key in ("command", "pattern", "path", "question", "summary", "prompt", "text", "id"):
            if isinstance(value := self.arguments.get(key), str):
                return value
        items = self.arguments.get("items")  # a plan is about the step in hand
        steps = [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []
        return next((str(step.get("text", "")) for step in steps if step.get("status") == "in_progress"), "")

    @property
    def execution(self) -> Execution:
        """How the call runs when it needs no approval."""
        if self.is_question:
            return "deferred"
        return "async" if self.arguments.get("background") is True else "inline"


Part = Text | Reasoning | ToolCall


class Attachment(Struct, frozen=True):
    """A file that a prompt named with `@`, as it was then."""

    path: str
    text: str


class Image(Struct, frozen=True, omit_defaults=True):
    """The log's blobs hold its bytes, under `digest`. `data` has them only on the way there, and in a request."""

    name: str
    media_type: str
    digest: str
    width: int = 0
    height: int = 0
    data: bytes = b""


class Terms(Struct, frozen=True, omit_defaults=True):
    """What whoever sends a prompt decides about its turn."""

    can_ask: bool = True  # false: nobody is there, so what would be asked is denied
    can_wait: bool = True  # false: a quota that resets much later ends the turn
    max_steps: int | None = None  # these two override the config
    max_cost: float | None = None
    errand: Errand | None = None


class Worktree(Struct, frozen=True):
    """A git worktree that was made for one session."""

    path: str
    branch: str
    base: str  # the commit that the branch began at
    repository: str  # the checkout that it was made from


class PlanItem(Struct, frozen=True):
    text: str
    status: Literal["pending", "in_progress", "done"] = "pending"


class Request(Struct, frozen=True):
    """Something that a session waits on the user for."""

    id: str
    kind: Literal["approval", "question"]
    call_id: str
    tool: str
    subject: str  # the whole command, path or question
    reason: str = ""  # why it is asked
    diff: str | None = None
    always: tuple[str, ...] = ()  # the rules that "always" would allow; none when it cannot be offered
    options: tuple[str, ...] = ()
    subagent: str | None = None  # the id of the subagent that asks
    multiple: bool = False  # several options may be chosen; the answer then has one on each line

    @property
    def attention_kind(self) -> AttentionKind:
        return "authz" if self.kind == "approval" else "decision"

    def in_brief(self, limit: int, folder: str = "") -> str:
        """One line that marks a cut, and hides no character. A path is given from `folder`."""
        subject = self.subject.removeprefix(f"{folder}/") if folder else self.subject
        shorten = revealed_line if self.kind == "approval" else one_line
        return shorten(self.with_tool(subject), limit)

    def with_tool(self, subject: str) -> str:
        """A command or a question speaks for itself; a path needs its verb."""
        return subject if self.tool in ("bash", "ask", "") else f"{self.tool} {subject}"

    def meant_by(self, answer: str) -> str:
        """A number stands for that option, and where several may be chosen, so does each of a list."""
        numbered = {str(number): option for number, option in enumerate(self.options, 1)}
        words = answer.replace(",", " ").split() if self.multiple else [answer]
        return "\n".join(map(numbered.__getitem__, words)) if numbered.keys() >= set(words) else answer


class Lesson(Struct, frozen=True):
    id: str
    text: str
    kind: LessonKind
    repository: str
    session: str | None = None  # where it came from
    status: LessonStatus = "active"
    trust: LessonTrust = "unverified"
    cites: dict[str, str] = {}  # path in the repository -> digest of its content
    replaced_by: str | None = None
    source: LessonSource = "remember"
    created_at: int = 0
    used_at: int = 0  # when it was last given to a model or vouched for, to within half a day
    why_stale: Literal["changed", "unused", "retired"] | None = None
    reason: str = ""  # why it is not active, as a sentence
    verified_by: Literal["user", "review"] | None = None
    repeats: int = 0  # how many near-duplicates merged into it
    held_for: tuple[str, ...] = ()  # digests that its files had earlier, as another branch may still
    changed_in: dict[str, str] = {}  # checkout -> a cited file that differs there, which makes it stale there

    @property
    def follows_user(self) -> bool:
        """Only on the user's own word, so that one repository cannot plant text in all."""
        return self.kind == "user" and self.trust != "unverified" and self.verified_by != "review"


class LessonCounts(Struct, frozen=True):
    """The kinds, the statuses and the trusts each sum to the total."""

    total: int = 0
    user: int = 0
    feedback: int = 0
    project: int = 0
    reference: int = 0
    active: int = 0
    stale: int = 0
    contradicted: int = 0
    human: int = 0
    verified: int = 0
    unverified: int = 0
