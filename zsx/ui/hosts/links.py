"""The app's links to other machines. Its thread never waits for one: a clerk for each does, or `Answers`."""

import asyncio
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from zsx.core.errors import UsageError, ZsxError
from zsx.core.runtime import Job, SessionRuntime
from zsx.sessions.board import Frame
from zsx.sessions.machines import app_calls, calls
from zsx.sessions.machines.everywhere import Everywhere
from zsx.sessions.machines.machine import Machine
from zsx.sessions.opening import wanted_hosts
from zsx.store.log import END, now_ms
from zsx.ui.clerk import Clerk
from zsx.ui.hosts.answers import Answers
from zsx.ui.hosts.paging import RemotePager
from zsx.ui.hosts.screens import RemoteScreen

if TYPE_CHECKING:
    from zsx.sessions.changes.comments import Comment
    from zsx.sessions.changes.values import ChangeSet, Scope
    from zsx.sessions.searching.finding import Hit
    from zsx.sessions.watching.spending import Spending
    from zsx.ui.app import ZsxApp

_T = TypeVar("_T")
_AFTER_PAINT_S = 0.1
_PAGERS_KEPT = 8
_LIVE_S = 0.4  # under the app's clock
_PORTS_S = 4
_SPENDING_S = 10
_SEARCH_S = 30


class Outage(NamedTuple):
    since: int
    problem: str
    was_up: bool


class Links:
    def __init__(self, app: "ZsxApp") -> None:
        self._app, self._desk = app, app.desk
        self.sessions = Everywhere.made_of(app.desk.sessions)
        self.down: dict[str, Outage] = {}
        self.hand_over = app.hand_over
        self.answers = Answers(self.hand_over, self.redraw)
        self._clerks: dict[str, Clerk] = {}
        self._pagers: dict[str, tuple[SessionRuntime, RemotePager]] = {}
        self._is_redraw_due = False
        app.transcript.pager_of = self.pager_of
        app.call_after_refresh(app.set_timer, _AFTER_PAINT_S, self.sessions.follow_machines)

    def follow_settings(self) -> None:
        desk = self._desk
        self.sessions.link_to(wanted_hosts(desk.settings, desk.launch.hosts))
        desk.roster.hosts = list(self.sessions.machines)
        self._note_outages()
        if desk.blank.host and desk.blank.host not in self.sessions.machines:
            self._app.handlers.do_new()

    def close(self) -> None:
        """Whatever waits for a machine fails at once."""
        for machine in self.sessions.machines.values():
            machine.close()

    def take(self, frame: Frame) -> None:
        if frame.hosts:
            before = self.down
            self._note_outages()
            for _, pager in self._pagers.values():
                pager.try_again()
            back = [name for name in before if name in self.sessions.machines and name not in self.down]
            if back and not self._desk.flash:  # that may say what did not get there
                self._desk.say(f"Linked to {', '.join(back)}")

    def _note_outages(self) -> None:
        machines, before, self.down = self.sessions.machines, self.down, {}
        for name, machine in machines.items():
            status, problem = machine.status, machine.problem
            if status == "down":
                since = before[name].since if name in before else now_ms()
                self.down[name] = Outage(since, problem, bool(machine.version))
        self._desk.board.cut_off(frozenset(self.down))

    def machine(self, host: str) -> Machine:
        if (machine := self.sessions.machines.get(host)) is None:
            raise UsageError(f"There is no host {host}. /hosts lists them.")
        return machine

    def clerk(self, host: str) -> Clerk:
        if host not in self._clerks:
            self._clerks[host] = Clerk(self._app, host)
        return self._clerks[host]

    def do(
        self,
        host: str,
        work: Callable[[Machine], _T],
        then: Callable[[_T], object],
        doing: str,
        *,
        if_failed: Callable[[], object] | None = None,
    ) -> None:
        machine = self.machine(host)
        self.clerk(host).do(lambda: work(machine), then, doing, if_failed=if_failed)

    async def waiting_for(self, work: Callable[[], _T]) -> _T:
        """Not on the loop's few threads, which a frozen link would use up."""
        pool = ThreadPoolExecutor(1, "zsx-asking")
        try:
            return await asyncio.wrap_future(pool.submit(work))
        finally:
            pool.shutdown(wait=False)

    def redraw(self) -> None:
        """Once, for all the answers that have come together."""

        def now() -> None:
            self._is_redraw_due = False
            self._app.redraw()

        if not self._is_redraw_due:
            self._is_redraw_due = True
            self._app.call_later(now)

    def pager_of(self, state: SessionRuntime) -> RemotePager | None:
        """It outlives a layout, so that what was loaded stays while the link is down."""
        if not state.host:
            return None
        of, pager = self._pagers.pop(state.id, (None, None))
        pager = pager if pager and of is state else RemotePager(state, self)
        self._pagers = dict([*self._pagers.items(), (state.id, (state, pager))][-_PAGERS_KEPT:])
        pager.try_again()
        return pager

    def answer(
        self, host: str | None, key: tuple[Hashable, ...], ask: Callable[[Machine], _T], fresh_s: float
    ) -> _T | ZsxError | None:
        machine = self.sessions.machines.get(host or "")
        return self.answers.get(machine, key, ask, fresh_s) if machine else None

    def save_rules(self, host: str, rules: tuple[str, ...], then: Callable[[None], object]) -> None:
        self.do(host, lambda it: it.call(app_calls.save_rules, rules), then, "Saving")

    def files(self, host: str, cwd: str, most: int) -> list[str]:
        """This and `changes` wait, and so are for a thread."""
        with suppress(ZsxError):
            return self.machine(host).call(app_calls.project_files, cwd, most)
        return []

    def changes(self, host: str, session: str, scope: "Scope") -> "ChangeSet":
        return self.machine(host).call(app_calls.change_set, session, scope)

    def word_comments(
        self, state: SessionRuntime, comments: "list[Comment]", then: Callable[[str], object]
    ) -> None:
        """Its own rules say which files may be quoted."""
        self.do(
            state.host or "",
            lambda it: it.call(app_calls.comments_as_prompt, state.cwd, comments),
            then,
            "Sending",
        )

    def screen_of(self, state: SessionRuntime, on_screen: Callable[[str], None]) -> RemoteScreen:
        return RemoteScreen(self.machine(state.host or ""), state.id, on_screen)

    def ports(self, state: SessionRuntime, job: Job) -> tuple[int, ...]:
        if not job.running:
            return ()
        key = "ports", state.id
        found = self.answer(state.host, key, lambda it: it.call(app_calls.job_ports, state.id), _PORTS_S)
        return found.get(job.id, ()) if isinstance(found, dict) else ()

    def log_tail(self, state: SessionRuntime, job: Job) -> tuple[str, bool]:
        key = "output", state.id, job.id, job.running
        found = self.answer(
            state.host, key, lambda it: it.call(app_calls.job_tail, state.id, job.id), _LIVE_S
        )
        return found if isinstance(found, tuple) else (str(found or "Loading…"), False)

    def subagent(self, state: SessionRuntime, id: str) -> SessionRuntime | None:
        """As it lately stood. Only the one that is open streams."""

        def ask(machine: Machine) -> SessionRuntime:
            found = machine.note(machine.call(calls.runtime, id, END))
            found.messages = found.messages or machine.call(calls.messages_before, id, found.seq + 1, 20)
            return found

        found = self.answer(state.host, (f"subagent {id}",), ask, 2 * _LIVE_S)
        return found if isinstance(found, SessionRuntime) else None

    def spending(self) -> "tuple[list[list[Spending]], str]":
        def ask(machine: Machine) -> "list[Spending]":
            found = machine.call(calls.spending, 0, END)
            return [each._replace(cwd=f"{machine.name}:{each.cwd}") for each in found]

        return self._of_all(("spending",), ask, _SPENDING_S)

    def hits(self, text: str, limit: int) -> "tuple[list[list[Hit]], str]":
        from zsx.sessions.machines.searching import search_on

        if not text:
            return [], ""
        return self._of_all(("search", text, limit), lambda it: search_on(it, text, limit), _SEARCH_S)

    def _of_all(
        self, key: tuple[Hashable, ...], ask: Callable[[Machine], _T], fresh_s: float
    ) -> tuple[list[_T], str]:
        """The answers that there are, and words for those that are lacking."""
        answers = {name: self.answer(name, key, ask, fresh_s) for name in self.sessions.machines}
        awaited = [name for name, answer in answers.items() if answer is None]
        failed = [name for name, answer in answers.items() if isinstance(answer, ZsxError)]
        parts = (("asking", awaited), ("without", failed))
        lacking = " · ".join(f"{words} {', '.join(names)}" for words, names in parts if names)
        return [it for it in answers.values() if not (it is None or isinstance(it, ZsxError))], lacking
