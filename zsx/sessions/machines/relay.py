"""`zsx relay`: this machine's sessions, served to the one client on stdin and stdout."""

import os
import select
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from typing import get_type_hints

import msgspec

from zsx import __version__
from zsx.agent.options import WorkerOptions
from zsx.config.folders import Folders
from zsx.core.errors import Refusal, UsageError, explained
from zsx.sessions import json_lines
from zsx.sessions.host import Sessions
from zsx.sessions.machines import (  # noqa: F401 - they add to CALLS
    app_calls,
    command_calls,
    spending,
    wire,
)
from zsx.sessions.machines.calls import CALLS
from zsx.sessions.machines.feed import Feed

_ABANDONED_S = 120  # a link that has died can leave stdin open for hours
_READ_BYTES = 1 << 18
_OPTIONS = WorkerOptions(is_detached=True)


class Relay:
    def __init__(self, folders: Folders, source: int, sink: int) -> None:
        self._folders, self._source, self._sink = folders, source, sink
        self._writing = threading.Lock()
        self._feed: Feed | None = None
        self._latest: dict[str, threading.Thread] = {}  # of the commands for each session
        self._is_over = threading.Event()

    def serve(self) -> None:
        """Until the client has gone. A command that has come whole is still delivered."""
        self._tell(wire.Hello(wire.PROTOCOL, __version__))
        threading.Thread(target=self._pulse, daemon=True).start()
        lines = json_lines.Lines()
        try:
            while select.select([self._source], [], [], _ABANDONED_S)[0]:
                if (
                    not (data := os.read(self._source, _READ_BYTES))
                    or len(lines.unfinished) > wire.MAX_LINE_BYTES
                ):
                    break
                for line in lines.feed(data):
                    self._hear(wire.from_client(line))
        finally:
            self._is_over.set()
            for thread in self._latest.values():
                thread.join()
            if self._feed:
                self._feed.stop()

    def _pulse(self) -> None:
        while not self._is_over.wait(wire.PULSE_S):
            self._tell(wire.Pulse())

    def _tell(self, message: wire.FromRelay) -> None:
        data = memoryview(json_lines.line(message))
        with self._writing, suppress(OSError):
            while data and not self._is_over.is_set():
                data = data[os.write(self._sink, data) :]

    def _hear(self, message: wire.FromClient | None) -> None:
        if isinstance(message, wire.Follow):
            self._feed = self._feed or Feed(lambda: Sessions(self._folders, _OPTIONS), self._tell)
            self._feed.show(message.shown)
        elif isinstance(message, wire.Call):
            session = str(message.arguments[:1]) if message.name == "send" else None
            before = self._latest.get(session) if session else None
            thread = threading.Thread(target=self._answer, args=(message, before), daemon=True)
            self._latest |= {session: thread} if session else {}
            thread.start()

    def _answer(self, call: wire.Call, before: threading.Thread | None) -> None:
        if before:
            before.join()
        try:
            function, arguments = _decoded(call)
            with closing(Sessions(self._folders, _OPTIONS)) as sessions:
                sessions.is_monitored = self._feed is not None
                if isinstance(result := function(sessions, *arguments), Iterator):
                    for item in result:
                        self._tell(wire.Part(call.id, msgspec.Raw(json_lines.encode(item))))
                    result = None
                self._tell(wire.Result(call.id, msgspec.Raw(json_lines.encode(result))))
        except Exception as error:
            kind = (
                "usage" if isinstance(error, UsageError) else "refusal" if isinstance(error, Refusal) else ""
            )
            self._tell(wire.Failed(call.id, explained(error), kind))


def _decoded(call: wire.Call) -> tuple[Callable[..., object], list[object]]:
    with suppress(KeyError, ValueError):
        hints = list(get_type_hints(function := CALLS[call.name]).values())[1:-1]
        if len(call.arguments) <= len(hints):
            return function, [msgspec.convert(*each) for each in zip(call.arguments, hints, strict=False)]
    raise Refusal(f"Its zsx {__version__} cannot do that. Upgrade zsx there.")
