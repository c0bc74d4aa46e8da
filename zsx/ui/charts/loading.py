"""Keeping every agent's usage loaded, off the app's thread."""

import asyncio
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from zsx.sessions.usage_report import Usage
from zsx.sessions.watching.spending import Spending
from zsx.store.log import now_ms
from zsx.ui.keeping_up import KeepingUp

if TYPE_CHECKING:
    from zsx.ui.app import ZsxApp

_HOURS_KEPT_MS = 26 * 3600 * 1000  # the longest that today can be
_SHORTEST_REST_S = 0.5
_LONGEST_REST_S = 10
_REST_FOR_WORK = 20  # so that following a busy agent takes a twentieth of a core at most


class Loader(KeepingUp):
    """`prepare` is given each new usage on the loading thread, to make the sums that drawing will ask for."""

    def __init__(self, app: "ZsxApp", prepare: Callable[[Usage], object]) -> None:
        super().__init__(app)
        self._prepare = prepare
        self.usage: Usage | None = None
        self.lacking = ""  # the machines that have not answered
        self._elsewhere: list[list[Spending]] = []

    def stamp(self) -> object:
        """Most of what redraws the app spends nothing, and so loads nothing."""
        desk = self.app.desk
        sums = 0
        for state in desk.board.sessions.values():
            main, subagent = state.usage.main, state.usage.subagent
            sums += main.calls + main.output + main.cost_ticks + state.usage.incomplete
            sums += subagent.calls + subagent.output + subagent.cost_ticks
        if desk.links:
            self._elsewhere, self.lacking = desk.links.spending()
        return sums, desk.board.scanning, desk.settings, list(map(id, self._elsewhere))

    async def load(self) -> None:
        self.usage, took = await asyncio.to_thread(self._load)
        self.rest_s = min(max(_SHORTEST_REST_S, took * _REST_FOR_WORK), _LONGEST_REST_S)

    def _load(self) -> tuple[Usage, float]:
        began = time.thread_time()
        with self.app.desk.sessions.apart() as sessions:
            spent = sessions.spending()
        for more in self._elsewhere:  # machines that share a home folder have the same sessions
            counted = {each.session for each in spent}
            spent += [each for each in more if each.session not in counted]
        usage = Usage(spent).in_whole_days(now_ms() - _HOURS_KEPT_MS)
        self._prepare(usage)
        return usage, time.thread_time() - began
