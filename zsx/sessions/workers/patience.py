"""A worker that cannot log waits until it can, as it holds a reply or a result that is nowhere else."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from zsx.core import commands as cmd
from zsx.sessions.workers.server import Server
from zsx.store.database import StoreError

_TRY_EVERY_S = 0.25
_SAY_EVERY_S = 3


class Patience:
    """The worker's loop stands still meanwhile, so this answers its clients."""

    def __init__(self, server: Server, is_closing: Callable[[], bool]) -> None:
        self._server, self._is_closing = server, is_closing
        self._thread = threading.current_thread()
        self._is_set_aside = self._has_given_up = False
        self._say_at = 0.0

    @contextmanager
    def set_aside(self) -> Iterator[None]:
        """For a command, whose sender still has it."""
        self._is_set_aside = True
        try:
            yield
        finally:
            self._is_set_aside = False

    def wait(self, obstacle: StoreError) -> bool:
        """Whether to try again."""
        if self._is_set_aside or self._has_given_up or threading.current_thread() is not self._thread:
            return False
        server = self._server
        server.look()
        is_stopped = any(isinstance(order.command, cmd.Interrupt | cmd.Shutdown) for order in server.orders)
        if is_stopped or self._is_closing():
            self._has_given_up = True
            return False
        while server.orders:
            server.refused(server.orders.popleft(), obstacle)
        if time.monotonic() >= self._say_at:
            self._say_at = time.monotonic() + _SAY_EVERY_S
            server.held_up(f"{obstacle} The session waits, and then goes on by itself.")
        time.sleep(_TRY_EVERY_S)
        return True
