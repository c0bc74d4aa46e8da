"""The turn events that are shown and never logged. `events` offers them with the rest."""

from msgspec import Struct


class Transient(Struct, frozen=True, tag_field="type"):
    """Progress that is only shown. A stored event follows with the finished item."""


class StreamToken(Transient, frozen=True, tag="stream_token"):
    text: str
    reasoning: bool = False


class CallStreaming(Transient, frozen=True, tag="call_streaming"):
    """The model has begun to write a tool call."""

    name: str


class ToolOutput(Transient, frozen=True, tag="tool_output"):
    """The last lines that a running call has printed."""

    call_id: str
    tail: str


class JobOutput(Transient, frozen=True, tag="job_output"):
    id: str
    tail: str


class CaughtUp(Transient, frozen=True, tag="caught_up"):
    """What the other transient events have come to, for a client that joins late or fell behind."""

    text: str = ""
    reasoning: str = ""
    calling: str | None = None
    tool_output: dict[str, str] = {}
    job_output: dict[str, str] = {}
