"""The API of front ends, for the sessions of this machine and of others alike."""

import time
from collections.abc import Callable, Collection, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property
from types import MappingProxyType
from typing import TypeVar, cast

from zsx.agent.options import WorkerOptions
from zsx.config.folders import Folders
from zsx.config.hosts import HostSettings
from zsx.core import commands as cmd
from zsx.core import events as ev
from zsx.core.errors import UsageError, ZsxError
from zsx.core.runtime import SessionRuntime
from zsx.sessions.host import Sessions
from zsx.sessions.inputs import checked
from zsx.sessions.machines import calls
from zsx.sessions.machines.machine import Machine
from zsx.sessions.trusting import is_the_user
from zsx.sessions.workers.delivery import Delivery
from zsx.store.log import END

_T = TypeVar("_T")
_PAGE = 1000
_SENDING_PATIENCE_S = 0.5


class Everywhere(Sessions):
    """What concerns one session goes to its machine, and waits for it: all but `send` and `put_on_screen`.

    Lists stay this machine's; `start_asking` gets the others'.
    """

    machines: Mapping[str, Machine] = MappingProxyType({})

    def __init__(
        self,
        folders: Folders,
        options: WorkerOptions | None = None,
        hosts: Mapping[str, HostSettings] | None = None,
    ) -> None:
        super().__init__(folders, options)
        self._begin(hosts or {})

    @classmethod
    def made_of(cls, sessions: Sessions) -> "Everywhere":
        """The very same object, for a running app that is given its first host: its threads hold it."""
        if not isinstance(sessions, cls):
            assert type(sessions) is Sessions
            sessions.__class__ = cls
            cast(Everywhere, sessions)._begin({})
        return cast(Everywhere, sessions)

    def _begin(self, hosts: Mapping[str, HostSettings]) -> None:
        self._is_following = self._is_borrowed = False
        self._shown = ""
        self.link_to(hosts)

    def link_to(self, hosts: Mapping[str, HostSettings]) -> None:
        """These, and no others. None is connected to until it is followed or asked."""
        kept = {name: each for name, each in self.machines.items() if hosts.get(name) == each.host}
        for name in self.machines.keys() - kept.keys():
            self.machines[name].give_up()
        self.machines = {
            name: kept.get(name) or Machine(name, host, self.queue.put) for name, host in hosts.items()
        }
        if self._is_following:
            self.follow_machines()

    def follow_machines(self) -> None:
        self._is_following, showing = True, self.machine_of(self._shown)
        for machine in self.machines.values():
            machine.follow(self._shown if machine is showing else "")

    def machine_of(self, session: str) -> Machine | None:
        """None for one of this machine's, and for one that no other has been seen to have."""
        machine = next((each for each in self.machines.values() if session in each.has), None)
        is_here = machine and (self.is_own(session) or self.watched.ids_starting_with(session))
        return None if is_here else machine

    def host_of(self, session: str) -> str | None:
        return machine.name if (machine := self.machine_of(session)) else None

    def start_asking(self, ask: Callable[[Machine], _T]) -> dict[str, Future[_T | ZsxError]]:
        """All machines at once. The answers are by their names."""

        def answer(machine: Machine) -> _T | ZsxError:
            try:
                return ask(machine)
            except ZsxError as error:
                return error

        pool = ThreadPoolExecutor(max(1, len(machines := self.machines)))
        futures = {name: pool.submit(answer, machine) for name, machine in machines.items()}
        pool.shutdown(wait=False)
        return futures

    def ask(self, machine: Machine, call: Callable[..., _T], *arguments: object) -> _T:
        return machine.call(call, *arguments)

    def _another(self) -> Sessions:
        other = Everywhere(self.folders)
        other.machines, other._is_borrowed = self.machines, True
        return other

    def send(self, session: str, command: cmd.Command) -> Delivery:
        if (machine := self.machine_of(session)) is None:
            return super().send(session, command)
        machine.send(delivery := Delivery(self.folders, session, self.fit_to_leave(command)))
        return delivery

    def fit_to_leave(self, command: cmd.Command) -> cmd.Command:
        """The other machine cannot tell who gave it."""
        if isinstance(command, cmd.ONLY_FROM_THE_USER) and not self._is_the_user:
            raise UsageError(cmd.NOT_THE_USER)
        return checked(command)

    @cached_property
    def _is_the_user(self) -> bool:
        return is_the_user(self.folders)

    def on_their_way(self, session: str) -> list[cmd.Command]:
        if (machine := self.machine_of(session)) is None:
            return super().on_their_way(session)
        return [each.command for each in machine.on_their_way if each.session == session]

    def finish_sending(self) -> list[Delivery]:
        deadline = time.monotonic() + _SENDING_PATIENCE_S
        waiting = [
            each
            for machine in self.machines.values()
            if machine.status == "up"
            for each in machine.on_their_way
        ]
        for each in waiting:
            each.is_over.wait(deadline - time.monotonic())
        left = [each for machine in self.machines.values() for each in machine.on_their_way]
        return [*super().finish_sending(), *left]

    def put_on_screen(self, session: str) -> None:
        """For another machine's, it may be a subagent."""
        self._shown = session
        super().put_on_screen(session)
        if self._is_following:
            self.follow_machines()

    def check_ready(self, state: SessionRuntime, model: str = "") -> None:
        if not state.host:  # another machine checks when the prompt comes
            super().check_ready(state, model)

    def shut_down(self, sessions: Collection[str]) -> None:
        places = {session: self.machine_of(session) for session in sessions}
        super().shut_down([session for session, machine in places.items() if machine is None])
        for machine in filter(None, set(places.values())):
            machine.call(calls.shut_down, [session for session in sessions if places[session] is machine])

    def runtime(self, session: str, at: int = END) -> SessionRuntime:
        if machine := self.machine_of(session):
            return machine.note(self.ask(machine, calls.runtime, session, at))
        return super().runtime(session, at)

    def read(self, session: str, after: int = 0, to: int = END) -> Iterator[ev.Record]:
        machine = self.machine_of(session)
        return self._pages(machine, session, after, to) if machine else super().read(session, after, to)

    def messages_before(self, session: str, seq: int, limit: int) -> list[ev.Record]:
        return self._on_its_machine(calls.messages_before, session, seq, limit)

    def messages_after(self, session: str, seq: int, limit: int) -> list[ev.Record]:
        return self._on_its_machine(calls.messages_after, session, seq, limit)

    def rename(self, session: str, title: str) -> None:
        self._on_its_machine(calls.rename, session, title)

    def mark_read(self, session: str, to: int = 0) -> None:
        self._on_its_machine(calls.mark_read, session, to)

    def set_attention(self, session: str, event: ev.AttentionRaised | ev.AttentionCleared) -> None:
        self._on_its_machine(calls.set_attention, session, event)

    def archive(self, session: str, reason: str) -> None:
        self._on_its_machine(calls.archive, session, reason)

    def remove(self, session: str) -> None:
        self._on_its_machine(calls.remove, session)

    def bring_up_to_date(self, state: SessionRuntime) -> None:
        if not state.host:
            super().bring_up_to_date(state)

    def count_lessons(self, state: SessionRuntime) -> None:
        if not state.host:
            super().count_lessons(state)

    def close(self) -> None:
        for step in () if self._is_borrowed else (Machine.close, Machine.join):
            for machine in self.machines.values():
                step(machine)
        super().close()

    def _on_its_machine(self, call: Callable[..., _T], session: str, *arguments: object) -> _T:
        """The call has the name of the method that does it here."""
        if machine := self.machine_of(session):
            return self.ask(machine, call, session, *arguments)
        here: _T = getattr(super(), call.__name__)(session, *arguments)
        return here

    def _pages(self, machine: Machine, session: str, after: int, to: int) -> Iterator[ev.Record]:
        while page := self.ask(machine, calls.read, session, after, to, _PAGE):
            yield from page
            if len(page) < _PAGE:
                return
            after = page[-1].seq
