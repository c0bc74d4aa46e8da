"""Starting, adopting and attaching to panes. Each call waits for a multiplexer."""

import asyncio
import os
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from zsx.core import commands as cmd
from zsx.core import events as ev
from zsx.core.driven import Pane, PaneOpened
from zsx.core.errors import UsageError, ZsxError
from zsx.core.runtime import SessionRuntime
from zsx.core.text import one_line
from zsx.drivers.panes.activity import Activity
from zsx.drivers.panes.backends import BACKENDS, backend
from zsx.drivers.panes.backends.backend import Attachment
from zsx.drivers.panes.occupants import depth_in, is_at_shell, with_occupant
from zsx.drivers.panes.opening import open_pane
from zsx.drivers.panes.pacing import rest_after
from zsx.drivers.panes.processes import is_alive, ticks_of
from zsx.drivers.panes.screens.commands import agent_of
from zsx.sessions.children import own_environment
from zsx.sessions.host import Sessions
from zsx.sessions.inputs import project_folder
from zsx.store.journal import new_id

_FRAME_S = 0.1
_FOR_A_SCRIPT_S = 0.6


class Adoptable(NamedTuple):
    pane: Pane
    agent: str | None

    @property
    def target(self) -> str:
        return self.pane.label or self.pane.id


def start_pane(
    sessions: Sessions,
    command: Sequence[str],
    cwd: Path,
    title: str = "",
    *,
    kind: str | None = None,
    slice: str | None = None,
) -> str:
    """`kind` names the backend. It and `slice` override the settings."""
    if not command or not command[0].strip():
        raise UsageError("There is no command. Give the agent's own, as in `zsx pane start -- claude`.")
    settings, session = sessions.settings(cwd := project_folder(cwd)).panes, new_id()
    kind, slice = kind or settings.backend, settings.slice if slice is None else slice
    pane = open_pane(session, kind, command, str(cwd), slice, own_environment())
    try:
        _begin(sessions, session, pane, agent_of(command) or _started_by(pane), title)
    except ZsxError:
        if not sessions.is_own(session):
            backend(kind, os.environ).close(pane)
        raise
    return session


def adoptable(sessions: Sessions) -> list[Adoptable]:
    """Agents first. A pane with only a shell in it, or with this zsx, is none."""
    taken = _taken(sessions)
    panes = (pane for name in BACKENDS for pane in backend(name, os.environ).panes())
    found = [Adoptable(*with_occupant(pane)) for pane in panes if pane.pid not in taken]
    free = [each for each in found if each.pane.pid not in taken]
    fit = [each for each in free if not (is_at_shell(each.pane) or depth_in(each.pane, os.getpid()))]
    return sorted(fit, key=lambda each: each.agent is None)


def find_pane(sessions: Sessions, target: str, kind: str | None = None) -> Pane:
    return backend(kind or sessions.settings().panes.backend, os.environ).find(target)


def adopt(sessions: Sessions, pane: Pane, title: str = "") -> str:
    taken, outer = _taken(sessions), pane.pid
    pane, agent = with_occupant(pane)
    name = one_line(pane.label or pane.id, 60)
    if session := taken.get(outer) or taken.get(pane.pid):
        raise UsageError(
            f"The pane {name} is session {session[:8]} already. `zsx open {session[:8]}` shows it."
        )
    if depth_in(pane, os.getpid()):
        raise UsageError(f"The pane {name} is the one that this zsx runs in. Name the agent's.")
    if is_at_shell(pane) or not is_alive(pane):
        raise UsageError(f"No agent runs in the pane {name}. Start one there, or use `zsx pane start`.")
    _begin(
        sessions,
        session := new_id(),
        replace(pane, is_adopted=True, process_ticks=ticks_of(pane.pid)),
        agent,
        title,
    )
    return session


def revive(sessions: Sessions, state: SessionRuntime) -> Pane:
    """A living one is left as it is."""
    _require_pane(state)
    seq = sessions.send(state.id, cmd.FollowPane(revives=True)).wait()
    pane = sessions.runtime(state.id, seq).driven.pane
    assert pane
    return pane


def attachment(sessions: Sessions, state: SessionRuntime) -> Attachment:
    pane = revive(sessions, state)
    return backend(pane.backend, os.environ).attachment(pane)


def screen_of(state: SessionRuntime) -> str:
    _require_pane(state)
    if (pane := state.open_pane) is None:
        raise ZsxError(f"Its pane is closed. `zsx pane revive {state.id[:8]}` starts it again.")
    return backend(pane.backend, os.environ).capture(pane)


class LiveScreen:
    """Calls back, on a thread of its own, with the pane's screen: at once, and whenever it changes."""

    def __init__(self, pane: Pane, on_screen: Callable[[str], None]) -> None:
        self._pane, self._on_screen = pane, on_screen
        self._loop = asyncio.new_event_loop()
        self._task = self._loop.create_task(self._follow())

    def start(self) -> None:
        threading.Thread(target=self._run, name="zsx-live-screen", daemon=True).start()

    def stop(self) -> None:
        with suppress(RuntimeError):  # it has ended with the pane
            self._loop.call_soon_threadsafe(self._task.cancel)

    def _run(self) -> None:
        with closing(self._loop), suppress(asyncio.CancelledError):
            self._loop.run_until_complete(self._task)

    async def _follow(self) -> None:
        pane, shown = self._pane, None
        with closing(Activity(pane)) as activity:
            multiplexer = backend(pane.backend, os.environ)
            while is_alive(pane):
                began = time.monotonic()
                with suppress(ZsxError):  # the session says why
                    if (screen := multiplexer.capture(pane)) != shown:
                        self._on_screen(shown := screen)
                await asyncio.sleep(rest_after(began, _FRAME_S))
                await activity.wait(60)


def _started_by(pane: Pane) -> str | None:
    """The agent that a script of the user's starts."""
    deadline = time.monotonic() + _FOR_A_SCRIPT_S
    while not (agent := with_occupant(pane)[1]) and is_alive(pane) and time.monotonic() < deadline:
        time.sleep(_FRAME_S / 2)
    return agent


def _require_pane(state: SessionRuntime) -> None:
    if state.kind != "pane":
        raise UsageError(f"Session {state.id[:8]} has no pane. `zsx open {state.id[:8]}` shows it.")


def _taken(sessions: Sessions) -> dict[int, str]:
    return {pane.pid: state.id for state in sessions.own_runtimes() if (pane := state.open_pane)}


def _begin(sessions: Sessions, session: str, pane: Pane, agent: str | None, title: str) -> None:
    name = agent or one_line(Path(pane.command[0] if pane.command else "pane").name, 24)
    opening = ev.SessionStarted(pane.cwd, "", title=one_line(title, 200), kind="pane", agent=name)
    for record in sessions.log.append(session, [opening, PaneOpened(pane)], durable=True):
        sessions.queue.put(record)
    sessions.send(session, cmd.FollowPane()).wait()
