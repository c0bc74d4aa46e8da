"""The screen of a pane on another machine."""

import threading
from collections.abc import Callable

from zsx.core.errors import ZsxError
from zsx.sessions.machines import app_calls
from zsx.sessions.machines.machine import Machine

_FRAME_S = 0.1
_RETRY_S = 2


class RemoteScreen(threading.Thread):
    """As a LiveScreen."""

    def __init__(self, machine: Machine, session: str, on_screen: Callable[[str], None]) -> None:
        super().__init__(name="zsx-remote-screen", daemon=True)
        self._machine, self._session, self._on_screen = machine, session, on_screen
        self._is_over = threading.Event()

    def stop(self) -> None:
        self._is_over.set()

    def run(self) -> None:
        known, rest_s = -1, 0.0
        while not self._is_over.wait(rest_s):
            rest_s = _RETRY_S
            if self._machine.status == "down":
                continue
            try:
                screen = self._machine.call(app_calls.next_screen, self._session, known)
            except ZsxError:  # the session or the link says why
                continue
            rest_s = _FRAME_S
            if screen is not None:
                known = app_calls.checksum(screen)
                self._on_screen(screen)
