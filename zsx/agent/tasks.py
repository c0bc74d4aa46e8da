"""Stopping the task of a turn, and telling how it ended."""

import asyncio
from typing import Any
from weakref import WeakSet

from zsx.core import events as ev
from zsx.core.errors import explained

# `Task.cancelling` cannot tell: it also counts a timeout inside the task that has just fired.
_cancelled: "WeakSet[asyncio.Task[Any]]" = WeakSet()


def ending_of(turn: "asyncio.Task[ev.TurnEnded]", cancelled: str) -> ev.TurnEnded:
    if turn.cancelled():
        return ev.TurnEnded("cancelled", cancelled)
    error = turn.exception()
    if error is None:
        return turn.result()
    return ev.TurnEnded("failed", explained(error))


def cancel_once(task: "asyncio.Task[Any]") -> None:
    """A second cancel would break off the clean-up that the first one began."""
    if not is_stopping(task):
        _cancelled.add(task)
        task.cancel()


def is_stopping(task: "asyncio.Task[Any]") -> bool:
    return task in _cancelled
