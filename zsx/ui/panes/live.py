"""The open pane's screen. It is followed only while it is on show."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TYPE_CHECKING

from zsx.core.driven import Pane

if TYPE_CHECKING:
    from zsx.sessions.panes import LiveScreen
    from zsx.ui.hosts.screens import RemoteScreen

Opener = Callable[[Callable[[str], None]], "LiveScreen | RemoteScreen"]
_KEPT = 32


class Screens:
    """`on_change` is called from another thread."""

    def __init__(self, on_change: Callable[[], object]) -> None:
        self._on_change = on_change
        self._followed: Pane | None = None
        self._live: LiveScreen | RemoteScreen | None = None
        self._latest: dict[Pane, str] = {}  # so that none is blank on the way back
        self._switcher = ThreadPoolExecutor(1, "zsx-screens")

    def of(self, pane: Pane) -> str | None:
        return self._latest.get(pane)

    def follow(self, pane: Pane | None, elsewhere: Opener | None = None) -> None:
        if pane != self._followed:
            self._followed = pane
            self._switcher.submit(self._switch, pane, elsewhere)

    def _switch(self, pane: Pane | None, elsewhere: Opener | None) -> None:
        from zsx.sessions.panes import LiveScreen

        if self._live:
            self._live.stop()
            self._live = None
        if pane and pane == self._followed:  # the user may only have passed through
            for old in list(self._latest)[:-_KEPT]:
                del self._latest[old]
            self._live = (elsewhere or partial(LiveScreen, pane))(partial(self._seen, pane))
            self._live.start()

    def _seen(self, pane: Pane, ansi: str) -> None:
        if ansi != self._latest.get(pane):
            self._latest[pane] = ansi
            self._on_change()
