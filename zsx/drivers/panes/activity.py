"""Tells when a pane draws, from its terminal device: so an idle pane costs nothing, in any multiplexer."""

import asyncio
import os
import select
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from typing import Protocol

from zsx.core.driven import Pane
from zsx.drivers.panes.processes import is_alive, terminal_of

_POLL_S = 0.5


class _Sensor(Protocol):
    descriptor: int | None  # readable after a write; None if it must be polled

    def has_drawn(self) -> bool:
        """Since it was last asked."""


class _Notified:
    """The kernel folds a run of writes into one event, so a flood costs nothing while nobody waits."""

    def __init__(self, terminal: str, stack: ExitStack) -> None:
        from inotify_simple import INotify, flags

        self._inotify = stack.enter_context(INotify())
        self._inotify.add_watch(terminal, flags.MODIFY)
        self.descriptor: int | None = self._inotify.fileno()

    def has_drawn(self) -> bool:
        return bool(self._inotify.read(timeout=0))


class _Dated:
    descriptor: int | None = None

    def __init__(self, terminal: str, stack: ExitStack) -> None:
        self._terminal = Path(terminal)
        self._written = self._terminal.stat().st_mtime_ns

    def has_drawn(self) -> bool:
        before = self._written
        try:
            self._written = self._terminal.stat().st_mtime_ns
        except OSError:
            return True
        return self._written != before


class _Blind:
    descriptor: int | None = None

    def __init__(self) -> None:
        self._told = time.monotonic()

    def has_drawn(self) -> bool:
        if is_due := time.monotonic() - self._told >= _POLL_S * 0.9:
            self._told = time.monotonic()
        return is_due


_Kind = Callable[[str, ExitStack], _Sensor]
_KINDS: tuple[_Kind, ...] = (_Notified, _Dated) if sys.platform == "linux" else (_Dated,)


@cache
def _works(kind: _Kind) -> bool:
    """Tried on a terminal of our own: some kernels send no event, and Linux dates writes only every 8 s."""
    with ExitStack() as stack:
        ours, theirs = os.openpty()
        stack.callback(os.close, ours)
        stack.callback(os.close, theirs)
        sensor = kind(os.ttyname(theirs), stack)
        for _ in range(2):
            if sensor.descriptor is None:
                time.sleep(0.02)  # past a tick of the clock
            os.write(theirs, b".")
            if not sensor.has_drawn():
                return False
    return True


class Activity:
    """It notices what is drawn from the moment it is made: make it first, and then capture."""

    def __init__(self, pane: Pane) -> None:
        self._pane = pane
        self._stack = ExitStack()
        self._sensor = self._best_sensor(terminal_of(pane.pid))
        self._exit: int | None = None
        if sys.platform == "linux":
            with suppress(OSError, AttributeError):  # an old kernel, or a Python built for one
                self._exit = os.pidfd_open(pane.pid)
                self._stack.callback(os.close, self._exit)
        self._has_ended = not is_alive(pane)

    def _best_sensor(self, terminal: str | None) -> _Sensor:
        for kind in _KINDS:
            with suppress(OSError):
                if terminal and _works(kind):
                    return kind(terminal, self._stack)
        return _Blind()

    async def wait(self, timeout_s: float) -> bool:
        """True when it has drawn since the last wait, or may have, or its process has ended."""
        descriptors = [each for each in (self._sensor.descriptor, self._exit) if each is not None]
        longest_s = timeout_s if len(descriptors) == 2 else _POLL_S
        deadline = time.monotonic() + timeout_s
        await asyncio.sleep(0)  # or a flood would starve the loop's other tasks
        while not (self._ended() or self._sensor.has_drawn()):
            if (left_s := deadline - time.monotonic()) <= 0:
                return False
            await _until_readable(descriptors, min(left_s, longest_s))
        return True

    def _ended(self) -> bool:
        if self._has_ended:
            return True
        if self._exit is None:
            return not is_alive(self._pane)
        poll = select.poll()
        poll.register(self._exit)
        return bool(poll.poll(0))

    def close(self) -> None:
        """Not while a wait is under way."""
        self._has_ended = True
        self._stack.close()


async def _until_readable(descriptors: list[int], timeout_s: float) -> None:
    loop, readable = asyncio.get_running_loop(), asyncio.Event()
    for descriptor in descriptors:
        loop.add_reader(descriptor, readable.set)
    timer = loop.call_later(timeout_s, readable.set)
    try:
        await readable.wait()
    finally:
        timer.cancel()
        for descriptor in descriptors:
            loop.remove_reader(descriptor)
