"""A program on a 120×40 pty, and what it and its children cost."""

import os
import pty
import re
import select
import termios
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import cycle
from pathlib import Path
from random import Random

import psutil

COLUMNS, LINES = 120, 40
_PATIENCE_S = 60
_STYLE = re.compile(rb"\x1b\[[0-9;]*m")
_LETTERS = "αβγδεζηθικλμνξπρστυφχψω"  # nothing else on the screen has them


def start_on_pty(
    command: list[str], environment: dict[str, str], folder: Path | None = None
) -> tuple[int, psutil.Popen]:
    terminal, child = pty.openpty()
    termios.tcsetwinsize(child, (LINES, COLUMNS))
    process = psutil.Popen(
        ["setsid", "--ctty", *command], env=environment, cwd=folder, stdin=child, stdout=child, stderr=child
    )
    os.close(child)
    return terminal, process


class App:
    def __init__(self, command: list[str], environment: dict[str, str]) -> None:
        self._started = time.perf_counter()
        self._terminal, self._process = start_on_pty(command, environment)
        self._letters, self._pauses = cycle(_LETTERS), Random(1)
        self._latest = b""

    def __enter__(self) -> "App":
        return self

    def __exit__(self, *_: object) -> None:
        self._process.terminate()
        while self._process.poll() is None:
            with suppress(OSError):
                self.drain(0.05)
        os.close(self._terminal)

    @property
    def age(self) -> float:
        return time.perf_counter() - self._started

    def send(self, keys: str) -> None:
        os.write(self._terminal, keys.encode())

    def wait_for(self, text: str, *, across_styles: bool = False) -> float:
        """Gives its age by then."""
        seen = b""
        while text.encode() not in seen:
            if not select.select([self._terminal], [], [], _PATIENCE_S)[0]:
                raise TimeoutError(f"{text} never showed")
            seen = seen[-200:] + self._read()
            seen = _STYLE.sub(b"", seen) if across_styles else seen
        return self.age

    def time_until(self, text: str) -> float:
        start = self.age
        return self.wait_for(text) - start

    def drain(self, seconds: float) -> None:
        end = self.age + seconds
        while select.select([self._terminal], [], [], max(0, end - self.age))[0] and self.age < end:
            self._read()

    def has_shown(self, text: str) -> bool:
        """Lately."""
        return text.encode() in self._latest

    def _read(self) -> bytes:
        data = os.read(self._terminal, 1 << 16)
        self._latest = self._latest[-(1 << 16) :] + data
        return data

    def echo(self) -> float:
        """Types a letter and takes it back. Gives the milliseconds until it showed."""
        start = self.age
        self.send(letter := next(self._letters))
        shown = self.wait_for(letter)
        self.send("\x7f")
        return (shown - start) * 1000

    def presses(self, press: Callable[[], float], count: int) -> list[float]:
        """With a typist's pauses."""
        delays = []
        for _ in range(count):
            delays.append(press())
            self.drain(self._pauses.uniform(0.05, 0.15))
        return delays

    def type_while_indexing(self) -> tuple[list[float], float]:
        """Each key's echo in milliseconds, and the most memory, for as long as it has a child."""
        echoes, peak = [], 0.0
        while len(echoes) < 5 or self._process.children():
            echoes.append(self.echo())
            self.drain(0.2)
            peak = max(peak, self.megabytes())
        return echoes, peak

    def megabytes(self) -> float:
        total = 0
        for process in (self._process, *self._process.children(recursive=True)):
            with suppress(psutil.Error):
                total += process.memory_full_info().pss
        return total / 1e6

    def bytes_read(self) -> int:
        return self._process.io_counters().read_chars

    def cpu_seconds(self) -> float:
        return sum(self._process.cpu_times()[:2])
