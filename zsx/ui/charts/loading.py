"""Keeping every agent's usage loaded, off the app's thread."""

import asyncio
import time
from collections.abc import Callable
from contextlib import closing
from typing import TYPE_CHECKING

from zsx.core.errors import ZsxError
from zsx.sessions.host import Sessions
from zsx.sessions.usage_report import Usage
from zsx.store.log import now_ms

if TYPE_CHECKING:
    from textual.worker import Worker

    from zsx.ui.app import ZsxApp

_HOURS_KEPT_MS = 26 * 3600 * 1000  # the longest that today can be
_SHORTEST_REST_S = 0.5
_LONGEST_REST_S = 10
_REST_FOR_WORK = 20  # so that following a busy agent takes a twentieth of a core at most


class Loader:
    """`prepare` is given each new usage on the loading thread, to make the sums that drawing will ask for."""

    def __init__(self, app: "ZsxApp", prepare: Callable[[Usage], object]) -> None:
        self._app, self._prepare = app, prepare
        self.usage: Usage | None = None
        self.problem = ""
        self._stamp: object = None
        self._stale = asyncio.Event()
        self._worker: Worker[None] = app.run_worker(self._follow)

    def notice_changes(self) -> None:
        """Most of what redraws the app spends nothing, and so loads nothing."""
        desk = self._app.desk
        sums = 0
        for state in desk.board.sessions.values():
            main, subagent = state.usage.main, state.usage.subagent
            sums += main.calls + main.output + main.cost_ticks + state.usage.incomplete
            sums += subagent.calls + subagent.output + subagent.cost_ticks
        if self._stamp != (stamp := (sums, desk.board.scanning, desk.settings)):
            self._stamp = stamp
            self._stale.set()

    def stop(self) -> None:
        self._worker.cancel()

    async def _follow(self) -> None:
        while await self._stale.wait():
            self._stale.clear()
            took = 0.0
            try:
                self.usage, took = await asyncio.to_thread(self._load)
                self.problem = ""
            except ZsxError as error:
                self.problem = str(error)
            self._app.redraw()
            await asyncio.sleep(min(max(_SHORTEST_REST_S, took * _REST_FOR_WORK), _LONGEST_REST_S))

    def _load(self) -> tuple[Usage, float]:
        """On connections of its own, so that the app never waits for one."""
        began, shared = time.thread_time(), self._app.desk.sessions
        with closing(Sessions(shared.folders)) as sessions:
            sessions.is_monitored = shared.is_monitored
            usage = Usage(sessions.spending()).in_whole_days(now_ms() - _HOURS_KEPT_MS)
        self._prepare(usage)
        return usage, time.thread_time() - began
