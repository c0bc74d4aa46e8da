"""Textual's terminal driver, with an input thread that sleeps until there is input."""

import os
import select
import threading
import weakref
from codecs import getincrementaldecoder
from contextlib import suppress
from typing import Any

from textual._time import get_time
from textual._xterm_parser import XTermParser
from textual.app import App
from textual.drivers.linux_driver import LinuxDriver

_READ_AT_ONCE = 4096


class _StopSignal(threading.Event):
    """An event that `select` can wait for."""

    def __init__(self) -> None:
        super().__init__()
        self._bell, self._ringer = os.pipe()
        os.set_blocking(self._bell, False)
        for end in (self._bell, self._ringer):
            weakref.finalize(self, os.close, end)

    def fileno(self) -> int:
        return self._bell

    def set(self) -> None:
        super().set()
        os.write(self._ringer, b"!")

    def clear(self) -> None:
        super().clear()
        with suppress(BlockingIOError):
            os.read(self._bell, _READ_AT_ONCE)


class TerminalDriver(LinuxDriver):
    """Textual's own thread wakes ten times a second, to see whether it should stop. This serves macOS too."""

    def __init__(self, app: App[Any], **options: Any) -> None:
        super().__init__(app, **options)
        self.exit_event: _StopSignal = _StopSignal()

    def run_input_thread(self) -> None:
        parser, decode = XTermParser(self._debug), getincrementaldecoder("utf-8")("replace").decode
        sources = [self.fileno, self.exit_event.fileno()]
        while not self.exit_event.is_set():
            # Only a pause tells Esc from the start of a sequence.
            due = parser._timeout_time
            patience = None if due is None else max(0, due - get_time())
            # On macOS, only `select` works on a terminal.
            if self.fileno in select.select(sources, [], [], patience)[0]:
                if not (data := os.read(self.fileno, _READ_AT_ONCE)):
                    return  # it has hung up
                messages = parser.feed(text) if (text := decode(data)) else []
            else:
                messages = parser.tick()
            for message in messages:
                self.process_message(message)
