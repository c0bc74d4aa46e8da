"""What passes between the agent and its tools."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from msgspec import Struct

from zsx.core.events import FileChanged, StoredEvent
from zsx.core.values import Halt, Image, LessonKind, ToolCall

EFFECT_UNKNOWN = "Whether it took effect is unknown."


def left_open(when: str) -> str:
    """In place of the result that a call never got."""
    return f"This call was open when {when}. {EFFECT_UNKNOWN}"


class ToolError(Exception):
    """A call cannot be carried out. The message goes to the model as an error result."""


class Denied(ToolError):
    """The user or a rule said no."""


class ToolOutcome(Struct, frozen=True):
    """The fields of a ToolResult that the tool itself knows."""

    output: str
    is_error: bool = False
    path: str | None = None
    diff: str | None = None
    exit_code: int | None = None
    subagent: str | None = None
    images: tuple[Image, ...] = ()
    halt: Halt | None = None


class AgentServices(Protocol):
    """The way from the tools back to the agent. May raise ToolError."""

    def record(self, event: StoredEvent) -> None: ...

    def record_change(self, change: FileChanged, contents: Mapping[str, bytes]) -> None: ...

    async def ask(self, call: ToolCall, question: str, options: Sequence[str]) -> ToolOutcome: ...

    async def task(self, prompt: str, role: str, background: bool) -> ToolOutcome: ...

    def remember(
        self, text: str, kind: LessonKind, cites: Sequence[str], replaces: str | None
    ) -> ToolOutcome: ...
