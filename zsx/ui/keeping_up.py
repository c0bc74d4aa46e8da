"""Loading something again, off the app's thread, whenever what it is made from has changed."""

import asyncio
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

from zsx.core.errors import ZsxError, explained

if TYPE_CHECKING:
    from textual.worker import Worker

    from zsx.ui.app import ZsxApp


class KeepingUp(ABC):
    def __init__(self, app: "ZsxApp") -> None:
        self.app = app
        self.problem = ""
        self.rest_s = 0.25  # between two loads
        self._stamp: object = None
        self._stale = asyncio.Event()
        self._worker: Worker[None] = app.run_worker(self._follow)

    def start(self) -> None:
        """Again, after `stop`."""
        if self._worker.is_cancelled:
            self._stamp, self._worker = None, self.app.run_worker(self._follow)

    @abstractmethod
    def stamp(self) -> object:
        """Differs from its last value when there is something new to load."""

    @abstractmethod
    async def load(self) -> None: ...

    def notice_changes(self) -> None:
        if self._stamp != (stamp := self.stamp()):
            self._stamp = stamp
            self._stale.set()

    def stop(self) -> None:
        self._worker.cancel()

    async def _follow(self) -> None:
        while await self._stale.wait():
            self._stale.clear()
            try:
                await self.load()
                self.problem = ""
            except (ZsxError, OSError) as error:
                self.problem = explained(error)
            self.app.redraw()
            await asyncio.sleep(self.rest_s)
