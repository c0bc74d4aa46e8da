"""What a worker and its clients say to each other: one JSON object a line.

Stored events are not among it. A client is told how far the log has come, and reads it.
Each side skips messages and fields that it does not know, so adding one needs no new PROTOCOL.
"""

from functools import partial

import msgspec
from msgspec import Struct

from zsx.core.events import TransientEvent
from zsx.sessions.json_lines import decoded

PROTOCOL = 1
MAX_LINE_BYTES = 16 << 20  # the longest prompt, with every character escaped


class _Message(Struct, frozen=True, tag_field="type"):
    pass


class Hello(_Message, frozen=True, tag="hello"):
    """The first line of both sides, in every PROTOCOL."""

    protocol: int
    version: str
    pid: int


class Send(_Message, frozen=True, tag="send"):
    """The command is decoded apart, so that one which the worker does not know can be refused."""

    id: int
    command: msgspec.Raw


class OnScreen(_Message, frozen=True, tag="on_screen"):
    """Whether someone is reading the client's tokens as they come. If not, they are sent less often."""

    is_read: bool


class Taken(_Message, frozen=True, tag="taken"):
    """What the command logs at once is in the log, up to `seq`."""

    id: int
    seq: int


class Refused(_Message, frozen=True, tag="refused"):
    id: int
    message: str
    is_wrong_call: bool = False


class Head(_Message, frozen=True, tag="head"):
    stream: str
    seq: int


class Shown(_Message, frozen=True, tag="shown"):
    stream: str
    seq: int
    at: int
    event: TransientEvent


class AtRest(_Message, frozen=True, tag="at_rest"):
    """No turn runs, and none is about to start. Jobs and a review may go on."""

    seq: int


class HeldUp(_Message, frozen=True, tag="held_up"):
    """Repeated for as long as the worker waits to log something."""

    problem: str


class Goodbye(_Message, frozen=True, tag="goodbye"):
    """The worker leaves. Without a `failure`, a command that it has not answered was not taken."""

    failure: str | None = None  # what it could not log, as when the disk is full


FromClient = Hello | Send | OnScreen
FromWorker = Hello | Taken | Refused | Head | Shown | AtRest | HeldUp | Goodbye
_from_client: msgspec.json.Decoder[FromClient] = msgspec.json.Decoder(FromClient)
_from_worker: msgspec.json.Decoder[FromWorker] = msgspec.json.Decoder(FromWorker)
from_client, from_worker = partial(decoded, _from_client), partial(decoded, _from_worker)
