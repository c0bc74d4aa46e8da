"""Keeping the open session's statistics loaded, off the app's thread."""

import asyncio
from contextlib import closing
from copy import deepcopy
from typing import TYPE_CHECKING

from msgspec.structs import replace

from zsx.core.errors import ZsxError
from zsx.core.runtime import SessionRuntime
from zsx.sessions.host import Sessions
from zsx.sessions.statistics.gathering import Gatherer, Statistics

if TYPE_CHECKING:
    from textual.worker import Worker

    from zsx.ui.app import ZsxApp

_REST_S = 0.25


class Follower:
    def __init__(self, app: "ZsxApp") -> None:
        self._app = app
        self._gatherer = Gatherer(app.desk.settings.limits.repeat_window)
        self.statistics: Statistics | None = None
        self.problem = ""
        self._stamp: object = None
        self._stale = asyncio.Event()
        self._worker: Worker[None] = app.run_worker(self._follow)

    def notice_changes(self) -> None:
        """A watched session's subagents and its agent's exit change it without an event."""
        state = self._app.desk.viewed.shown
        stamp = (state.id, state.epoch, state.seq, state.in_turn, state.usage.total)
        if stamp != self._stamp:
            self._stamp = stamp
            self._stale.set()

    def stop(self) -> None:
        self._worker.cancel()

    async def _follow(self) -> None:
        while await self._stale.wait():
            self._stale.clear()
            try:
                self.statistics = await asyncio.to_thread(
                    self._load, _held_still(self._app.desk.viewed.shown)
                )
                self.problem = ""
            except ZsxError as error:
                self.problem = str(error)
            self._app.redraw()
            await asyncio.sleep(_REST_S)

    def _load(self, state: SessionRuntime) -> Statistics:
        """On connections of its own, so that the app never waits for one."""
        shared = self._app.desk.sessions
        with closing(Sessions(shared.folders)) as sessions:
            sessions.is_monitored, sessions.started_in = shared.is_monitored, shared.started_in
            return self._gatherer.gather(sessions, state)


def _held_still(state: SessionRuntime) -> SessionRuntime:
    """The app goes on folding events into its own."""
    return replace(
        state,
        usage=deepcopy(state.usage),
        subagents=dict(state.subagents),
        messages=list(state.messages),
        modified_files=dict(state.modified_files),
    )
