"""The turn-event queue: links to workers put, and one front end takes all that has gathered."""

import threading
from collections.abc import Callable
from typing import NamedTuple

from zsx.core.commands import Command
from zsx.core.events import Record
from zsx.core.runtime import SessionRuntime


class Moved(NamedTuple):
    """The log now ends at `head` for this session, which is None once it is removed."""

    session: str
    head: int | None
    kind: str = "session"  # of its stream
    ends_reply: bool = False  # one that was streaming on a screen


class Resting(NamedTuple):
    """At `seq` the session ran no turn, and none was about to start."""

    session: str
    seq: int
    is_gone: bool = False  # its worker
    problem: str | None = None  # why nothing more can be learnt


class Undelivered(NamedTuple):
    session: str
    command: Command
    message: str


class Seen(NamedTuple):
    """Watched sessions as they now stand, and those that are gone."""

    states: list[SessionRuntime]
    gone: list[str]


class Scanning(NamedTuple):
    """How many of the other agents' files have been read. `total` is 0 when no scan is under way."""

    done: int
    total: int


class Trouble(NamedTuple):
    message: str


class Relayed(NamedTuple):
    """From another machine. With no `news`, its link has come up or gone down."""

    host: str
    news: object


QueueItem = Record | Moved | Resting | Undelivered | Seen | Scanning | Trouble | Relayed


class TurnEventQueue:
    def __init__(self) -> None:
        self._items: list[QueueItem] = []
        self._ready = threading.Condition()
        # Called when the queue stops being empty: once a frame, however many tokens the frame brings.
        self.on_first: Callable[[], object] = lambda: None
        self.on_end_of_reply: Callable[[], object] = lambda: None

    def put(self, item: QueueItem) -> None:
        with self._ready:
            self._items.append(item)
            first = len(self._items) == 1
            self._ready.notify()
        if first:
            self.on_first()
        if isinstance(item, Moved) and item.ends_reply:
            self.on_end_of_reply()

    def drain(self, wait_s: float = 0) -> list[QueueItem]:
        with self._ready:
            if wait_s and not self._items:
                self._ready.wait(wait_s)
            items, self._items = self._items, []
        return items
