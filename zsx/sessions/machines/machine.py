"""The link to one machine: a thread that connects, and connects again whenever it drops."""

import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from itertools import count
from typing import Any, Concatenate, Literal, ParamSpec, TypeVar, cast, get_args, get_type_hints

import msgspec

from zsx.config.hosts import HostSettings
from zsx.core import commands as cmd
from zsx.core.errors import Refusal, UsageError, ZsxError, explained
from zsx.core.runtime import SessionRuntime
from zsx.core.text import one_line
from zsx.sessions.event_queue import QueueItem, Relayed, Trouble, Undelivered
from zsx.sessions.host import Sessions
from zsx.sessions.json_lines import UNREADABLE
from zsx.sessions.machines import calls, wire
from zsx.sessions.machines.connection import Connection, HostDownError
from zsx.sessions.machines.streams import Stream
from zsx.sessions.machines.taking import Listing
from zsx.sessions.workers.delivery import Delivery

_P = ParamSpec("_P")
_T = TypeVar("_T")
_Outcome = msgspec.Raw | ZsxError
_RETRY_S = (0.2, 1, 2, 4, 8, 15, 30)
_UNSURE = " It may or may not have been done."
_ERRORS: dict[str, type[ZsxError]] = {"usage": UsageError, "refusal": Refusal}
_decoder: Callable[[Any], msgspec.json.Decoder[Any]] = cache(msgspec.json.Decoder)
_runtime = msgspec.json.Decoder(SessionRuntime)


class _Pending(msgspec.Struct):
    call: wire.Call
    settle: Callable[[_Outcome], None]
    delivery: Delivery | None = None
    stream: Stream[Any] | None = None
    is_written: bool = False

    @property
    def is_repeatable(self) -> bool:
        """A prompt's id keeps it from being taken twice."""
        return self.delivery is not None and isinstance(self.delivery.command, cmd.Prompt)


class Machine:
    def __init__(self, name: str, host: HostSettings, put: Callable[[QueueItem], None]) -> None:
        self.name, self.host, self._put = name, host, put
        self.status: Literal["connecting", "up", "down"] = "connecting"
        self.problem = ""  # why it is down
        self.version = ""
        self.has: set[str] = set()  # its sessions and their subagents, as far as they have been seen
        self._rows: set[str] = set()
        self._follow: wire.Follow | None = None
        self._connection: Connection | None = None
        self._pending: dict[int, _Pending] = {}
        self._ids = count(1)
        self._changed = threading.Condition()
        self._is_closing = self._is_hurried = False
        self._thread = threading.Thread(target=self._run, name=f"zsx-host-{name}", daemon=True)

    def follow(self, shown: str = "") -> None:
        """From now on its sessions come on the queue."""
        with self._changed:
            if self._follow != (follow := wire.Follow(shown)):
                self._follow = follow
                if self.status == "up" and self._connection:
                    self._connection.write(follow)
            self._start()

    def call(
        self, function: Callable[Concatenate[Sessions, _P], _T], *arguments: _P.args, **by_name: _P.kwargs
    ) -> _T:
        """One of `calls`, with its arguments in order. It waits, but raises HostDownError while the link is down."""
        assert not by_name
        outcomes: list[_Outcome] = []
        is_over = threading.Event()

        def settle(outcome: _Outcome) -> None:
            outcomes.append(outcome)
            is_over.set()

        self._offer(function.__name__, list(arguments), settle)
        is_over.wait()
        if isinstance(outcome := outcomes[0], ZsxError):
            raise outcome
        return cast(_T, self._decoded(outcome, get_type_hints(function)["return"]))

    def stream(self, function: Callable[..., Iterator[_T]], *arguments: object) -> Stream[_T]:
        """For a call that gives an iterator. It does not wait, and nothing but the link's end stops it."""
        (kind,) = get_args(get_type_hints(function)["return"])
        stream: Stream[_T] = Stream(lambda part: self._decoded(part, kind))
        self._offer(function.__name__, list(arguments), stream.end, stream=stream)
        return stream

    def _decoded(self, value: msgspec.Raw, kind: Any) -> Any:
        try:
            return _decoder(kind).decode(value)
        except UNREADABLE as error:
            raise ZsxError(self._unreadable(error)) from error

    def send(self, delivery: Delivery) -> None:
        def settle(outcome: _Outcome) -> None:
            if isinstance(outcome, ZsxError):
                delivery.error = outcome
                self._put(Undelivered(delivery.session, delivery.command, str(outcome)))
            else:
                with suppress(*UNREADABLE):
                    delivery.seq = msgspec.json.decode(outcome, type=int)
            delivery.is_over.set()

        with self._changed:
            if self.status == "down" and self._follow:  # the app shows the cause already
                self.hurry()
                settle(HostDownError(f"Not sent: {self.name} is offline."))
            else:
                self._offer(calls.send.__name__, [delivery.session, delivery.command], settle, delivery)

    @property
    def on_their_way(self) -> list[Delivery]:
        with self._changed:
            return [each.delivery for each in self._pending.values() if each.delivery]

    def wait_until_up(self, timeout_s: float | None) -> bool:
        with self._changed:
            self._start()
            return self._changed.wait_for(lambda: self.status == "up", timeout_s)

    def hurry(self) -> None:
        """Try again now."""
        with self._changed:
            self._is_hurried = True
            self._changed.notify_all()

    def note(self, state: SessionRuntime) -> SessionRuntime:
        """For each runtime that comes from it."""
        state.host = self.name
        self.has.add(state.id)
        self.has.update(state.subagents)
        return state

    def close(self) -> None:
        """Its rows leave the board. It does not wait: `join` does."""
        with self._changed:
            self._is_closing = True
            self._changed.notify_all()
            if self._connection:
                self._connection.end()

    def give_up(self) -> None:
        """Close it while the app goes on, and so hand back the prompts that wait for it."""
        with self._changed:
            self.close()
            for id in list(self._pending):
                self._settle(id, HostDownError(f"The link to {self.name} is closed.{_UNSURE}"))

    def join(self) -> None:
        if self._thread.is_alive():
            self._thread.join()

    def _start(self) -> None:
        if self._thread.ident is None:
            self._thread.start()

    def _offer(
        self,
        name: str,
        arguments: list[Any],
        settle: Callable[[_Outcome], None],
        delivery: Delivery | None = None,
        stream: Stream[Any] | None = None,
    ) -> None:
        with self._changed:
            if self.status == "down" or self._is_closing:
                self.hurry()
                settle(HostDownError(self.problem or f"The link to {self.name} is closed."))
                return
            call = wire.Call(next(self._ids), name, arguments)
            self._pending[call.id] = _Pending(call, settle, delivery, stream)
            self._start()
            self._write_pending()

    def _write_pending(self) -> None:
        if self.status == "up" and self._connection:
            for each in self._pending.values():
                if not each.is_written:
                    self._connection.write(each.call)
                    each.is_written = True

    def _run(self) -> None:
        delays = iter(_RETRY_S)
        while (
            not self._is_closing or self.status == "connecting"
        ):  # or a call made by now would wait for ever
            problem = f"The link to {self.name} is closed."
            try:
                connection = Connection(self.name, self.host)
                with self._changed:
                    self._connection, self._is_hurried = connection, False
                    if self._is_closing:
                        connection.end()
                listed: set[str] = set()
                for message in connection.messages():
                    self._hear(message, listed)
            except Exception as error:
                problem = explained(error)
            with self._changed:
                if self.status == "up" and self._connection and self._connection.has_lasted:
                    delays = iter(_RETRY_S)
                self._go_down(problem)
                delay_s = next(delays, _RETRY_S[-1])
                self._changed.wait_for(lambda: self._is_closing or self._is_hurried, delay_s)
        self._put(Relayed(self.name, Listing([], list(self._rows))))

    def _go_down(self, problem: str) -> None:
        was_up, is_news = self.status == "up", (self.status, self.problem) != ("down", problem)
        is_first_try = self.status == "connecting"
        self.status, self.problem, self._connection = "down", problem, None
        for id, each in list(self._pending.items()):
            if each.is_repeatable and not is_first_try:
                each.is_written = False
            else:
                del self._pending[id]
                each.settle(HostDownError(problem + _UNSURE * (was_up and bool(each.delivery))))
        if is_news:
            self._put(Relayed(self.name, None))

    def _hear(self, message: wire.FromRelay, listed: set[str]) -> None:
        match message:
            case wire.Hello(version=version):
                with self._changed:
                    self.status, self.problem, self.version = "up", "", one_line(version, 20)
                    if self._follow and self._connection:
                        self._connection.write(self._follow)
                    self._write_pending()
                    self._changed.notify_all()
                self._put(Relayed(self.name, None))
            case wire.Result(id, value):
                self._settle(id, value.copy())
            case wire.Part(id, value):
                if (pending := self._pending.get(id)) and pending.stream:
                    pending.stream.add(value.copy())
            case wire.Failed(id, problem, kind):
                self._settle(id, _ERRORS.get(kind, ZsxError)(f"{self.name}: {problem}"))
            case wire.Listed():
                self._take_list(message, listed)
            case wire.Opened(state):
                self.note(state)
                self._put(Relayed(self.name, message))
            case wire.Streamed():
                self._put(Relayed(self.name, message))
            case wire.Warned(problem):
                self._put(Trouble(f"{self.name}: {problem}"))

    def _settle(self, id: int, outcome: _Outcome) -> None:
        with self._changed:
            pending = self._pending.pop(id, None)
        if pending:
            pending.settle(outcome)

    def _take_list(self, message: wire.Listed, listed: set[str]) -> None:
        states = []
        for raw in message.states:
            try:
                states.append(self.note(_runtime.decode(raw)))
            except UNREADABLE as error:
                self._put(Trouble(self._unreadable(error)))
        listed.update(state.id for state in states)
        gone = {*message.gone, *(self._rows - listed if message.is_all else ())}
        self._rows = self._rows.union(state.id for state in states) - gone
        self._put(Relayed(self.name, Listing(states, list(gone))))

    def _unreadable(self, error: Exception) -> str:
        return (
            f"{self.name} runs zsx {self.version}, and sent what this one cannot read ({error}). Upgrade it."
        )
