"""Work that runs side by side for different keys, and in order for each."""

import threading
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

from zsx.core.errors import explained

_Key = TypeVar("_Key", bound=Hashable)
_AFTER_FAILURE_S = 30


class Lanes(Generic[_Key]):
    """`work` gives the seconds after which it wants to run again, if it does. A lane is a thread until then."""

    def __init__(self, work: Callable[[_Key], float | None], report: Callable[[str], None]) -> None:
        self._work, self._report = work, report
        self._lanes: dict[_Key, tuple[threading.Thread, threading.Event]] = {}
        self._mutex = threading.Lock()
        self._is_closed = False

    def wake(self, key: _Key) -> None:
        with self._mutex:
            if key in self._lanes:
                self._lanes[key][1].set()
            elif not self._is_closed:
                bell = threading.Event()
                self._lanes[key] = threading.Thread(target=self._run, args=(key, bell), daemon=True), bell
                self._lanes[key][0].start()

    def close(self) -> None:
        with self._mutex:
            self._is_closed, lanes = True, list(self._lanes.values())
        for thread, bell in lanes:
            bell.set()
            thread.join()

    def _run(self, key: _Key, bell: threading.Event) -> None:
        while not self._is_closed:
            bell.clear()
            try:
                pause = self._work(key)
            except Exception as error:
                self._report(f"{explained(error)} Trying again in {_AFTER_FAILURE_S} s.")
                pause = _AFTER_FAILURE_S
            with self._mutex:
                if pause is None and not bell.is_set():
                    del self._lanes[key]
                    return
            if not self._is_closed:
                bell.wait(pause)
