"""The cap on subagents at work, and the queue behind it."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from zsx.agent.scope import Scope
from zsx.core.errors import UsageError

_LOOK_EVERY_S = 1


class Places:
    """Each depth has its own: with shared ones, parents could hold every place while they wait for children."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._lines: dict[int, list[asyncio.Event]] = defaultdict(list)  # those at work come first
        self._timer: asyncio.TimerHandle | None = None

    @asynccontextmanager
    async def take(self, depth: int) -> AsyncIterator[None]:
        self._lines[depth].append(admitted := asyncio.Event())
        try:
            self._admit()
            await admitted.wait()
            yield
        finally:
            self._lines[depth].remove(admitted)
            self._admit()

    def _admit(self) -> None:
        for line in self._lines.values():
            for admitted in line[: self._scope.settings.limits.max_subagents]:
                admitted.set()
        if not self._timer and any(line and not line[-1].is_set() for line in self._lines.values()):
            self._timer = asyncio.get_running_loop().call_later(_LOOK_EVERY_S, self._look_again)

    def _look_again(self) -> None:
        """Whoever sees a queue may raise the cap."""
        self._timer = None
        with suppress(UsageError):  # the next turn reports a broken config
            self._scope.reload_settings()
        self._admit()
