"""The shapes of OpenCode's records. One struct serves all versions; "v2" marks what only version 2 writes."""

from typing import Any

from msgspec import Raw, Struct, field


class Times(Struct):
    created: float | None = None
    completed: float | None = None
    start: float | None = None
    end: float | None = None
    archived: float | None = None
    ran: float | None = None  # v2: a call's arguments were whole
    streamed: float | None = None  # v2: the model was done, though its calls might still run


NO_TIMES = Times()


class Cache(Struct):
    read: float | None = None
    write: float | None = None


class Counts(Struct):
    input: float | None = None
    output: float | None = None
    reasoning: float | None = None
    total: float | None = None
    cache: Cache | None = None


class Failure(Struct):
    name: str | None = None
    data: Any = None
    type: str | None = None  # v2
    message: str | None = None  # v2
    status: int | None = None  # v2

    @property
    def text(self) -> str:
        told = self.data.get("message") if isinstance(self.data, dict) else None
        return str(told or self.message or self.name or self.type or "")

    @property
    def is_abort(self) -> bool:
        return self.name == "MessageAbortedError" or self.type == "aborted"

    @property
    def is_refusal(self) -> bool:
        """The provider turned the request down, so it cost nothing."""
        return bool(self.status) or self.name in ("APIError", "ProviderAuthError", "ContextOverflowError")


class Piece(Struct):
    """Of a call's result, or a file that goes with a prompt."""

    text: str | None = None
    mime: str | None = None
    filename: str | None = None
    name: str | None = None  # v2

    @property
    def placeholder(self) -> str:
        kind = "image" if (self.mime or "").startswith("image/") else "file"
        return f"[{kind}: {name}]" if (name := self.filename or self.name) else f"[{kind}]"


class CallState(Struct):
    status: str | None = None
    input: Any = None
    output: Any = None
    error: Failure | str | None = None
    metadata: dict[str, Any] | None = None
    attachments: list[Piece] | None = None
    content: list[Piece] | None = None  # v2
    time: Times | None = None


class Part(Piece, rename={"call_id": "callID"}):
    type: str = ""
    id: str | None = None
    time: Times | None = None
    synthetic: bool | None = None
    ignored: bool | None = None
    tool: str | None = None
    call_id: str | None = None
    state: CallState | None = None
    tokens: Counts | None = None
    cost: float | None = None
    auto: bool | None = None
    overflow: bool | None = None
    command: str | None = None
    description: str | None = None


class Model(Struct, rename={"model_id": "modelID"}):
    model_id: str | None = None
    id: str | None = None  # v2


class Unread(Struct):
    """An object whose content does not matter, and may be large."""


class ShellOutput(Struct):
    output: str | None = None


class Message(Struct, rename={"model_id": "modelID", "provider_id": "providerID"}):
    role: str | None = None
    time: Times | None = None
    model_id: str | None = None
    provider_id: str | None = None
    model: Model | str | None = None
    tokens: Counts | None = None
    cost: float | None = None
    finish: str | None = None
    error: Failure | None = None
    summary: bool | str | Unread | None = None  # true for the reply that compacts; in v2, the summary
    parts: list[Unread] | None = None  # only in the first format, which is not read
    # v2
    text: str | None = None
    description: str | None = None
    files: list[Piece] | None = None
    content: list[Raw] | None = None
    metadata: dict[str, Any] | None = None
    status: str | None = None
    outcome: str | None = None
    command: str | None = None
    output: ShellOutput | None = None

    @property
    def model_name(self) -> str:
        model = self.model.model_id or self.model.id if isinstance(self.model, Model) else self.model
        return self.model_id or model or ""


class Location(Struct):
    directory: str | None = None


class Fork(Struct, rename={"session_id": "sessionID"}):
    session_id: str | None = None


class Session(Struct, rename={"parent_id": "parentID"}):
    id: str | None = None
    parent_id: str | None = None
    directory: str | None = None
    title: str | None = None
    version: str | None = None
    agent: str | None = None
    time: Times | None = None
    location: Location = field(default_factory=Location)  # v2
    fork: Fork = field(default_factory=Fork)  # v2


class Row(Struct):
    """With none of the first three, the end. The others are what a table or a file's name adds."""

    session: Session | None = None
    message: Message | None = None
    part: Part | None = None
    id: str | None = None
    type: str | None = None
    created: float | None = None
    cwd: str | None = None
