"""Textual's terminal driver, with an input thread that sleeps until there is input."""

import asyncio
import os
import select
import signal
import termios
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
        self._event_loop = asyncio.get_running_loop()
        self._raw_mode: list[Any] | None = None  # while it has the terminal

    def start_application_mode(self) -> None:
        super().start_application_mode()  # type: ignore[no-untyped-call]
        with suppress(termios.error):
            if self._key_thread and self._key_thread.is_alive():  # not after `bg`
                self._raw_mode = termios.tcgetattr(self.fileno)

    def stop_application_mode(self) -> None:
        self._raw_mode = None
        super().stop_application_mode()

    def _sigcont_application(self, *_: object) -> None:
        with suppress(RuntimeError):  # the app has ended
            self._event_loop.call_soon_threadsafe(self._take_terminal_back)

    def _take_terminal_back(self) -> None:
        """Textual's own paints nothing, and after SIGSTOP, which it cannot hear, starts a second input thread."""
        if not (self._auto_restart and self._app.is_running):
            return
        if self._raw_mode is None:
            self.resume_application_mode()
        else:
            with suppress(termios.error):
                termios.tcsetattr(self.fileno, termios.TCSANOW, self._raw_mode)
            self.write("\x1b[?25l")  # the shell has shown the cursor
            self._enable_bracketed_paste()
            self._disable_line_wrap()
            signal.raise_signal(signal.SIGWINCH)  # any resize meanwhile was told to the shell
        self._app.refresh(layout=True)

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
