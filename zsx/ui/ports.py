"""Jobs' ports for the screen. Only drawing them asks for a new look, so there is no timer to stop."""

import threading
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from zsx.core.runtime import Job, SessionRuntime
from zsx.sessions.ports import JobProcess, Ports, job_processes, listening_ports

if TYPE_CHECKING:
    from zsx.ui.desk import Desk

# A server opens its port soon after it starts, so the rest between looks grows with the youngest job's age.
_REST_PER_AGE = 1 / 20
_SHORTEST_REST_S = 0.9  # just under the app's clock
_LONGEST_REST_S = 10


class PortWatch:
    def __init__(self) -> None:
        self.on_change: Callable[[], object] | None = None  # without it, news waits for the app's clock
        self._found: dict[JobProcess, Ports] = {}
        self._due = 0.0
        self._is_looking = False

    def of(self, desk: "Desk", session: SessionRuntime, job: Job) -> str:
        """As last seen: ":3000 :9229", or nothing."""
        if session.host and desk.links:
            return " ".join(f":{port}" for port in desk.links.ports(session, job))
        if (process := JobProcess.of(session, job)) is None:
            return ""
        found = self._found.get(process)
        if not self._is_looking and (found is None or time.monotonic() >= self._due):
            jobs = job_processes(state for state in desk.board.sessions.values() if state.jobs) | {process}
            rest = (time.time() - max(each.latest for each in jobs)) * _REST_PER_AGE
            self._due = time.monotonic() + min(max(_SHORTEST_REST_S, rest), _LONGEST_REST_S)
            self._is_looking = True
            threading.Thread(target=self._look, args=(jobs,), name="zsx-ports", daemon=True).start()
        return " ".join(f":{port}" for port in found or ())

    def look_soon(self) -> None:
        self._due = 0.0

    def _look(self, jobs: set[JobProcess]) -> None:
        before = self._found
        try:
            self._found = listening_ports(jobs)
        finally:
            self._is_looking = False
        if self._found != before and (on_change := self.on_change):
            on_change()


PORTS = PortWatch()  # what it knows is about the machine, so one serves the whole process
