"""What the agent needs of a model, whatever protocol it speaks."""

from collections.abc import Sequence
from typing import Any, Literal, Protocol

from msgspec import Struct

from zsx.core.events import AssistantMessage, ToolResult, UserMessage
from zsx.core.stretches import Stretch
from zsx.core.usage import Tokens
from zsx.core.values import Effort, Part, StopReason

HistoryItem = UserMessage | AssistantMessage | ToolResult
ErrorKind = Literal[
    "auth",
    "quota",
    "rate_limit",
    "context_overflow",
    "bad_image",  # these two go away once the history is without images, or without opaque data
    "bad_signature",
    "bad_request",
    "server",
    "connection",
    "stream_error",
]


class ToolSpec(Struct, frozen=True):
    name: str
    description: str
    parameters: dict[str, Any]  # JSON Schema


class ModelRequest(Struct, frozen=True):
    """`messages` is repaired: no text is blank, and each call is directly followed by its one result."""

    system: str
    messages: Sequence[HistoryItem]
    tools: Sequence[ToolSpec] = ()
    cache_key: str = ""
    effort: Effort | None = None  # None leaves it to the config
    settled: Sequence[Stretch] = ()  # of `messages`: what need not be encoded again


class CutOffCall(Struct, frozen=True):
    id: str
    name: str
    raw_arguments: str


class Reply(Struct, frozen=True):
    """`parts` holds only whole calls, each with an id of its own."""

    parts: tuple[Part, ...]
    stop_reason: StopReason
    raw_stop_reason: str | None = None
    tokens: Tokens | None = None
    billed_ticks: int | None = None  # the cost, where the provider states it
    cut_off: tuple[CutOffCall, ...] = ()
    response_id: str | None = None  # set when a later request may continue from it


class ModelError(Exception):
    """`partial` is what had arrived, when the request failed after its stream began."""

    def __init__(
        self,
        kind: ErrorKind,
        message: str,
        *,
        retryable: bool = False,
        retry_after_s: float | None = None,
        partial: Reply | None = None,
        is_over_byte_limit: bool = False,
    ) -> None:
        super().__init__(message)
        self.kind = kind
        self.message = message
        self.retryable = retryable
        self.retry_after_s = retry_after_s
        self.partial = partial
        self.is_over_byte_limit = is_over_byte_limit

    @property
    def is_limit(self) -> bool:
        return self.kind in ("rate_limit", "quota")


class StreamListener(Protocol):
    """Hears a reply while it streams, so that a cancelled one keeps its text and usage."""

    def is_on_screen(self) -> bool:
        """If not, the reply may be read in larger pieces."""

    def on_text(self, text: str) -> None: ...

    def on_reasoning(self, text: str) -> None: ...

    def on_call(self, name: str) -> None: ...

    def on_usage(self, tokens: Tokens) -> None:
        """The counts so far. They replace any earlier ones."""


class Model(Protocol):
    async def stream(self, request: ModelRequest, listener: StreamListener) -> Reply:
        """One attempt. Raises only ModelError; cancelling the task closes the connection."""

    async def close(self) -> None: ...
