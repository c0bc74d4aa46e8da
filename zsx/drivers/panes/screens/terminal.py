"""One pane, looked at and typed at from the event loop."""

import asyncio
from collections.abc import Callable
from typing import TypeVar

from zsx.core.driven import Pane
from zsx.drivers.panes.backends.backend import Backend, Key, PaneGoneError
from zsx.drivers.panes.screens.reading import Sight, read_screen
from zsx.drivers.panes.screens.rules import rules_for
from zsx.store.log import now_ms

_T = TypeVar("_T")
_GLANCE_S = 0.03


class Terminal:
    def __init__(self, backend: Backend, pane: Pane, agent: str | None) -> None:
        self._backend, self._pane, self._agent = backend, pane, agent
        self.rules = rules_for(agent)

    async def look(self) -> Sight:
        ansi = await _finished(lambda: self._backend.capture(self._pane))
        return read_screen(self._agent, ansi, now_ms())

    async def watch(self, is_awaited: Callable[[Sight], object], timeout_s: float) -> Sight:
        """The first sight that is awaited, or else the last."""
        deadline = self.now() + timeout_s
        while not is_awaited(sight := await self.look()) and self.now() < deadline:
            await asyncio.sleep(_GLANCE_S)
        return sight

    async def press(self, *keys: Key) -> None:
        await _finished(lambda: self._backend.press(self._pane, *keys))

    async def confirm(self, key: Key, has_left: Callable[[Sight], bool], timeout_s: float) -> Sight:
        """Press a key that may also end the agent, which then shows nothing."""
        await self.press(key)
        try:
            return await self.watch(has_left, timeout_s)
        except PaneGoneError:
            return Sight(None, None, None, "")

    async def paste(self, text: str) -> None:
        await _finished(lambda: self._backend.paste(self._pane, text))

    async def type(self, text: str) -> None:
        await _finished(lambda: self._backend.type(self._pane, text))

    def now(self) -> float:
        return asyncio.get_running_loop().time()


async def _finished(call: Callable[[], _T]) -> _T:
    """Even when cancelled, so that no key arrives after the next ones."""
    task = asyncio.ensure_future(asyncio.to_thread(call))
    try:
        return await asyncio.shield(task)
    except asyncio.CancelledError:
        await asyncio.gather(task, return_exceptions=True)
        raise
