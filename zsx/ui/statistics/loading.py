"""Keeping the open session's statistics loaded, off the app's thread."""

import asyncio
from copy import deepcopy
from typing import TYPE_CHECKING

from msgspec.structs import replace

from zsx.core.runtime import SessionRuntime
from zsx.sessions.statistics.gathering import Gatherer, Statistics
from zsx.ui.keeping_up import KeepingUp

if TYPE_CHECKING:
    from zsx.ui.app import ZsxApp


class Follower(KeepingUp):
    def __init__(self, app: "ZsxApp") -> None:
        super().__init__(app)
        self._gatherer = Gatherer(app.desk.settings.limits.repeat_window)
        self.statistics: Statistics | None = None

    def stamp(self) -> object:
        """A watched session's subagents and its agent's exit change it without an event."""
        state = self.app.desk.viewed.shown
        return state.id, state.epoch, state.seq, state.in_turn, state.usage.total

    async def load(self) -> None:
        self.statistics = await asyncio.to_thread(self._load, _held_still(self.app.desk.viewed.shown))

    def _load(self, state: SessionRuntime) -> Statistics:
        with self.app.desk.sessions.apart() as sessions:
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
