"""What a relay and its client say to each other: one JSON object a line.

The relay folds its own events and sends runtimes, so a message that comes twice changes nothing, and a new
link starts from what is true now. Each side skips messages and fields that it does not know.
"""

from functools import partial
from typing import Any

import msgspec
from msgspec import Struct

from zsx.core.runtime import SessionRuntime
from zsx.sessions.json_lines import decoded

PROTOCOL = 1
PULSE_S = 4.0
MAX_LINE_BYTES = 256 << 20


class _Message(Struct, frozen=True, tag_field="type"):
    pass


class Hello(_Message, frozen=True, tag="zsx-relay"):
    """The relay's first line, in every PROTOCOL. A login script may print before it."""

    protocol: int
    version: str


class Pulse(_Message, frozen=True, tag="pulse"):
    """The relay sends one every PULSE_S, and the client answers it."""


class Call(_Message, frozen=True, tag="call"):
    id: int
    name: str
    arguments: list[Any]


class Follow(_Message, frozen=True, tag="follow"):
    """Send every session, and then each change. `shown`, a session or a subagent, comes with its messages."""

    shown: str = ""


class Result(_Message, frozen=True, tag="result"):
    id: int
    value: msgspec.Raw


class Part(_Message, frozen=True, tag="part"):
    """One item of a call that gives an iterator. Its Result follows the last."""

    id: int
    value: msgspec.Raw


class Failed(_Message, frozen=True, tag="failed"):
    id: int
    message: str
    kind: str = ""  # "usage" or "refusal"


class Listed(_Message, frozen=True, tag="listed"):
    """Without their messages. Each is decoded apart, so that one which cannot be read spoils no other."""

    states: list[msgspec.Raw]
    gone: list[str] = []
    is_all: bool = False  # with those sent before it on this link


class Opened(_Message, frozen=True, tag="opened"):
    """What is shown, with those of its latest messages that come `after`. At 0, that is all of them."""

    state: SessionRuntime
    after: int = 0


class Streamed(_Message, frozen=True, tag="streamed"):
    """What is live in what is shown. The text adds to the reply so far, unless that `is_new`."""

    session: str
    is_new: bool = False
    text: str = ""
    reasoning: str = ""
    calling: str | None = None
    tool_output: dict[str, str] | None = None  # None: as before
    job_output: dict[str, str] | None = None


class Warned(_Message, frozen=True, tag="warned"):
    message: str


FromClient = Call | Follow | Pulse
FromRelay = Hello | Pulse | Result | Part | Failed | Listed | Opened | Streamed | Warned
_from_client: msgspec.json.Decoder[FromClient] = msgspec.json.Decoder(FromClient)
_from_relay: msgspec.json.Decoder[FromRelay] = msgspec.json.Decoder(FromRelay)
from_client, from_relay = partial(decoded, _from_client), partial(decoded, _from_relay)
