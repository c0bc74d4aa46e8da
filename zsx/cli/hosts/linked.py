"""The sessions of one other machine, for a command that stays with them through a dropped link."""

import time
from collections.abc import Callable, Iterator
from math import inf
from typing import Any, TypeVar

from zsx.cli.output import note
from zsx.core import commands as cmd
from zsx.core import events as ev
from zsx.core.errors import ZsxError
from zsx.core.runtime import SessionRuntime
from zsx.sessions.event_queue import Resting
from zsx.sessions.machines import calls, command_calls
from zsx.sessions.machines.connection import HostDownError
from zsx.sessions.machines.everywhere import Everywhere
from zsx.sessions.machines.machine import Machine
from zsx.sessions.machines.streams import Stream
from zsx.sessions.workers.delivery import Delivery
from zsx.store.log import END

_T = TypeVar("_T")
PATIENCE_S = 120
_LOOK_EVERY_S = 0.1
_TRY_EVERY_S = 5
_ONLY_ONCE = (cmd.RunShell, cmd.Steer)  # any other command may come twice


class Linked(Everywhere):
    """Every method waits, `send` too."""

    give_up_at = inf  # by the monotonic clock, if that comes before the patience ends
    masked = 0  # secrets, by the last export
    known = ""  # of the prompt, for when it gives up

    @property
    def machine(self) -> Machine:
        (machine,) = self.machines.values()
        return machine

    def machine_of(self, session: str) -> Machine:
        return self.machine

    def is_own(self, session: str) -> bool:
        return False

    def find(self, prefix: str, *, in_haste: bool = False) -> str:
        return self.ask(self.machine, calls.find, prefix)

    def logged_runtime(self, session: str, at: int = END) -> SessionRuntime:
        return self.runtime(session, at)

    def put_on_screen(self, session: str) -> None:
        """Its tail does that."""

    def ask(self, machine: Machine, call: Callable[..., _T], *arguments: object) -> _T:
        return self.persist(lambda: machine.call(call, *arguments))

    def send(self, session: str, command: cmd.Command) -> Delivery:
        delivery = Delivery(self.folders, session, command := self.fit_to_leave(command))
        if isinstance(command, _ONLY_ONCE):
            self.machine.send(delivery)
            delivery.wait()
            return delivery
        is_prompt, name = isinstance(command, cmd.Prompt), f"{self.machine.name}:{session[:8]}"
        if is_prompt:
            self.known = (
                f"The prompt may or may not have arrived. Look at `zsx show {name}` before you send it again."
            )
        delivery.seq = self.ask(self.machine, calls.send, session, command)
        if is_prompt:
            self.known = (
                f"The prompt has arrived, and the work goes on there. `zsx wait {name}` waits for it."
            )
        delivery.is_over.set()
        return delivery

    def wait_for_rest(self, session: str, timeout_s: float | None) -> bool:
        deadline = time.monotonic() + (1e9 if timeout_s is None else timeout_s)
        self.give_up_at = deadline + _TRY_EVERY_S
        return self.persist(
            lambda: self.machine.call(calls.rests_within, session, max(0, deadline - time.monotonic()), False)
        )

    def tail(self, session: str, after: int) -> "FarTail":
        return FarTail(self, session, after, command_calls.tail)

    def exported(self, session: str, format: str, masks: bool) -> Iterator[str]:
        for piece in self.machine.stream(command_calls.exported, session, format, masks):
            if isinstance(piece, str):
                yield piece
            else:
                self.masked = piece

    def follow(self, session: str) -> Iterator[ev.Record]:
        tail = FarTail(self, session, 0, command_calls.follow)
        while not tail.is_over:
            yield from (item for item in tail.take(1) if isinstance(item, ev.Record))

    def persist(self, work: Callable[[], _T]) -> _T:
        """Again, each time that the link drops under it."""
        while True:
            try:
                return work()
            except HostDownError as error:
                self._reconnect(error)

    def _reconnect(self, error: HostDownError) -> None:
        machine, now = self.machine, time.monotonic
        if not machine.version:  # it has never answered
            raise error
        note(f"\n{error} Reconnecting…")
        deadline, try_at = now() + PATIENCE_S, now() + _TRY_EVERY_S
        while not machine.wait_until_up(_LOOK_EVERY_S):
            if now() > min(deadline, self.give_up_at):
                raise ZsxError(f"{machine.problem} {self.known}".strip())
            if now() > try_at:
                try_at = now() + _TRY_EVERY_S
                machine.hurry()
        note(f"Reconnected to {machine.name}.")


class FarTail:
    """As `Tail`. After a dropped link it asks again, from the last event that it has given."""

    def __init__(self, sessions: Linked, session: str, seq: int, call: Callable[..., Iterator[Any]]) -> None:
        self._sessions, self._session, self._seq, self._call = sessions, session, seq, call
        self._stream: Stream[ev.Record | Resting] | None = None
        self.is_over = False

    def take(self, wait_s: float) -> Iterator[ev.Record | Resting]:
        for item in self._sessions.persist(lambda: self._next(wait_s)):
            if isinstance(item, ev.Record) and isinstance(item.event, ev.Stored):
                self._seq = item.seq
            yield item

    def _next(self, wait_s: float) -> list[ev.Record | Resting]:
        stream = self._stream or self._sessions.machine.stream(self._call, self._session, self._seq)
        self._stream = None
        items = stream.take(wait_s)
        self._stream, self.is_over = stream, stream.is_over
        return items
