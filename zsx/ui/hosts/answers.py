"""What machines last answered, for drawing from. Looking at a stale answer asks again, on a thread."""

import threading
import time
from collections.abc import Callable, Hashable
from typing import TypeVar, cast

from zsx.core.errors import ZsxError
from zsx.sessions.machines.machine import Machine

_T = TypeVar("_T")
_KEPT = 256
_AFTER_A_FAILURE_S = 2


class Answers:
    def __init__(self, on_its_thread: Callable[[Callable[[], object]], object], redraw: Callable[[], object]):
        self._hand_over, self._redraw = on_its_thread, redraw
        self._known: dict[Hashable, tuple[float, object]] = {}  # the oldest first
        self._asking: dict[Hashable, Hashable] = {}  # the last that was wanted meanwhile

    def get(
        self, machine: Machine, key: tuple[Hashable, ...], ask: Callable[[Machine], _T], fresh_s: float
    ) -> _T | ZsxError | None:
        """None until there is one. A machine is asked one question of a kind at a time: that is `key[0]`."""
        kind, key = (machine.name, key[0]), (machine.name, *key)
        at, known = self._known.get(key, (0.0, None))
        if machine.status == "down":
            return cast("_T | ZsxError", ZsxError(machine.problem) if known is None else known)
        fresh_s = min(fresh_s, _AFTER_A_FAILURE_S) if isinstance(known, ZsxError) else fresh_s
        if known is None or time.monotonic() - at > fresh_s:
            if kind not in self._asking:
                threading.Thread(target=self._ask, args=(machine, kind, key, ask), daemon=True).start()
            self._asking[kind] = key
        return cast("_T | ZsxError | None", known)

    def forget(self, kind: str) -> None:
        self._known = {key: it for key, it in self._known.items() if cast("tuple[str, str]", key)[1] != kind}

    def _ask(self, machine: Machine, kind: Hashable, key: Hashable, ask: Callable[[Machine], object]) -> None:
        try:
            answer = ask(machine)
        except ZsxError as error:
            answer = error

        def keep() -> None:
            _, before = self._known.pop(key, (0, None))
            self._known[key] = time.monotonic(), before if (is_same := answer == before) else answer
            if len(self._known) > _KEPT:
                del self._known[next(iter(self._known))]
            if self._asking.pop(kind) != key or not is_same:
                self._redraw()

        self._hand_over(keep)
