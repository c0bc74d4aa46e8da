"""The worker's end of its socket. It never waits for a client."""

import asyncio
import os
import socket
from collections import deque
from collections.abc import Callable, Iterable
from typing import NamedTuple

import msgspec

from zsx import __version__
from zsx.core import events as ev
from zsx.core.commands import Command
from zsx.core.errors import UsageError, ZsxError
from zsx.core.runtime import SessionRuntime
from zsx.sessions import json_lines
from zsx.sessions.workers import wire
from zsx.sessions.workers.sockets import peer_pid
from zsx.store.log import now_ms

# A client that is woken for each token spends its time on waking.
_SEND_EVERY_S = 0.02
_SEND_OFF_SCREEN_EVERY_S = 0.25
_BACKLOG_BYTES = 256 << 10  # a client with more unread is told nothing until it has read that
_READ_BYTES = 1 << 18
_commands: msgspec.json.Decoder[Command] = msgspec.json.Decoder(Command)


class _Client:
    def __init__(self, connection: socket.socket) -> None:
        self.connection = connection
        self.pid = peer_pid(connection)
        self.lines = json_lines.Lines()
        self.unsent = bytearray()
        self.is_greeted = False
        self.is_behind = True  # it has missed something, as a new one has
        self.is_deaf = False
        self.is_read = False
        self.sent_at = 0.0
        self.timer: asyncio.TimerHandle | None = None
        self._tokens: dict[tuple[str, int, bool], list[str]] = {}

    def gather(self, record: ev.Record, token: ev.StreamToken) -> None:
        self._tokens.setdefault((record.session, record.seq, token.reasoning), []).append(token.text)

    def add(self, line: bytes = b"") -> None:
        """First the tokens that have gathered, joined into one for each reply."""
        for (stream, seq, reasoning), texts in self._tokens.items():
            self.unsent += json_lines.line(
                wire.Shown(stream, seq, now_ms(), ev.StreamToken("".join(texts), reasoning))
            )
        self._tokens.clear()
        self.unsent += line
        self.is_behind |= len(self.unsent) > _BACKLOG_BYTES


class Order(NamedTuple):
    """A command, and who waits to hear of it."""

    command: Command
    id: int
    client: _Client


class Server:
    """Lives on the worker's loop. `states` gives the session and its running subagents, once they are loaded."""

    def __init__(self, listener: socket.socket, wake: Callable[[], None]) -> None:
        self.orders: deque[Order] = deque()
        self.states: Callable[[], Iterable[SessionRuntime]] = tuple
        self._listener = listener
        self._wake = wake
        self._loop = asyncio.get_running_loop()
        self._clients: set[_Client] = set()
        self._rests_at: int | None = None
        listener.setblocking(False)
        self._loop.add_reader(listener, self._accept)

    @property
    def is_receiving(self) -> bool:
        """Whether part of a command has come."""
        return any(client.lines.unfinished for client in self._clients)

    def is_on_screen(self) -> bool:
        return any(client.is_read for client in self._clients)

    def look(self) -> None:
        """Take in all that has come, without waiting for the loop to."""
        self._accept()
        for client in list(self._clients):
            self._read(client)

    def publish(self, record: ev.Record) -> None:
        event = record.event
        if isinstance(event, ev.Stored):
            self._tell_all(wire.Head(record.session, record.seq))
            if isinstance(event, ev.AssistantMessage) and not event.tool_calls:  # last words do not wait
                for client in [client for client in self._clients if client.is_read]:
                    self._send(client)
        elif isinstance(event, ev.StreamToken):
            for client in self._clients:
                if not client.is_behind:
                    client.gather(record, event)
                    self._send_soon(client, is_urgent=False)
        else:
            self._tell_all(wire.Shown(record.session, record.seq, record.at, event))

    def rest(self, seq: int | None) -> None:
        """None while a turn runs."""
        if seq != self._rests_at:
            self._rests_at = seq
            if seq is not None:
                self._tell_all(wire.AtRest(seq))

    def taken(self, order: Order, seq: int) -> None:
        self._tell(order.client, wire.Taken(order.id, seq))

    def refused(self, order: Order, error: ZsxError) -> None:
        self._tell(order.client, wire.Refused(order.id, str(error), isinstance(error, UsageError)))

    def held_up(self, problem: str) -> None:
        for client in list(self._clients):
            if not client.unsent:
                self._tell(client, wire.HeldUp(problem))

    def close(self, failure: str | None) -> None:
        self._accept()
        self._loop.remove_reader(self._listener)
        for client in list(self._clients):
            self._tell(client, wire.Goodbye(failure))
            self._drop(client)

    def _accept(self) -> None:
        while True:
            try:
                connection, _ = self._listener.accept()
            except OSError:
                return
            connection.setblocking(False)
            self._clients.add(client := _Client(connection))
            self._loop.add_reader(connection, self._read, client)
            self._tell(client, wire.Hello(wire.PROTOCOL, __version__, os.getpid()))

    def _read(self, client: _Client) -> None:
        try:
            data = client.connection.recv(_READ_BYTES)
        except BlockingIOError:
            return
        except OSError:
            data = b""
        for line in client.lines.feed(data):
            self._hear(client, wire.from_client(line))
        if not data or len(client.lines.unfinished) > wire.MAX_LINE_BYTES:
            self._drop(client)
            self._wake()

    def _hear(self, client: _Client, message: wire.FromClient | None) -> None:
        if isinstance(message, wire.Hello):
            client.is_greeted = message.protocol == wire.PROTOCOL
            self._send(client)
        elif isinstance(message, wire.OnScreen):
            client.is_read = message.is_read
            self._send(client)
        elif message and client.is_greeted:
            try:
                self.orders.append(Order(_commands.decode(message.command), message.id, client))
            except json_lines.UNREADABLE:
                advice = "Wait until the session is idle, or end its worker with `zsx stop ID --jobs`."
                problem = f"This session's worker runs zsx {__version__}, which cannot do that. {advice}"
                self._tell(client, wire.Refused(message.id, problem))
            self._wake()

    def _tell(self, client: _Client, message: wire.FromWorker) -> None:
        client.add(json_lines.line(message))
        self._send(client)

    def _tell_all(self, message: wire.FromWorker) -> None:
        listening = [client for client in self._clients if not client.is_behind]
        line = json_lines.line(message) if listening else b""
        for client in listening:
            client.add(line)
            self._send_soon(client, is_urgent=not isinstance(message, wire.Shown))

    def _send_soon(self, client: _Client, is_urgent: bool) -> None:
        due = client.sent_at + (_SEND_EVERY_S if is_urgent or client.is_read else _SEND_OFF_SCREEN_EVERY_S)
        if client.timer is None or due < client.timer.when():
            if client.timer:
                client.timer.cancel()
            client.timer = self._loop.call_at(due, self._send_due, client)

    def _send_due(self, client: _Client) -> None:
        client.timer, client.sent_at = None, self._loop.time()
        self._send(client)

    def _send(self, client: _Client) -> None:
        if client not in self._clients:
            return
        client.add()
        self._write(client)
        if client.is_behind and client.is_greeted and not (client.unsent or client.is_deaf):
            client.unsent += b"".join(map(json_lines.line, self._catching_up()))
            client.is_behind = False
            self._write(client)
        if client.unsent:
            self._loop.add_writer(client.connection, self._send, client)
        else:
            self._loop.remove_writer(client.connection)

    def _write(self, client: _Client) -> None:
        try:
            del client.unsent[: client.connection.send(client.unsent) if client.unsent else 0]
        except BlockingIOError:
            pass
        except OSError:  # it has gone, but what it sent before is still to be read
            client.unsent.clear()
            client.is_deaf = client.is_behind = True

    def _catching_up(self) -> list[wire.FromWorker]:
        messages: list[wire.FromWorker] = []
        for state in self.states():
            live, reply = state.live, state.live.reply
            said = ("".join(reply.text), "".join(reply.reasoning), reply.calling) if reply else ("", "", None)
            messages.append(wire.Head(state.id, state.seq))
            if reply or live.tool_output or live.job_output:
                caught_up = ev.CaughtUp(*said, live.tool_output, live.job_output)
                messages.append(wire.Shown(state.id, state.seq, now_ms(), caught_up))
        return messages if self._rests_at is None else [*messages, wire.AtRest(self._rests_at)]

    def _drop(self, client: _Client) -> None:
        if client in self._clients:
            self._clients.remove(client)
            self._loop.remove_reader(client.connection)
            self._loop.remove_writer(client.connection)
            client.connection.close()
