"""Any terminal program on a 120×40 pty, with the time at which each thing showed.

A thread only reads and stamps the output. It is emulated later, so the emulator's speed enters no figure.
"""

import codecs
import os
import re
import threading
import time
from collections import deque
from contextlib import suppress
from pathlib import Path
from time import monotonic

import pyte

from bench.content import TYPED
from bench.family import Family
from bench.terminal import COLUMNS, LINES, start_on_pty

# What programs ask a terminal at their start. Some wait for an answer.
_ANSWERS = {
    re.compile(rb"\x1b\[6n"): b"\x1b[1;1R",
    re.compile(rb"\x1b\](1[01]|4;\d+);\?"): rb"\033]\1;rgb:2020/2020/2020\033\\",
    re.compile(rb"\x1b\[\?2026\$p"): b"\x1b[?2026;2$y",
    re.compile(rb"\x1b\[0?c"): b"\x1b[?62;22c",
}
_QUESTION = re.compile(b"|".join(pattern.pattern for pattern in _ANSWERS))
# Styles, strings and private modes say nothing of the text, and pyte prints parts of some.
_NOT_TEXT = re.compile(
    r"\x1b(\[[\d;:]*m|\[[<=>][\d;]*\w|\[\?[\d;]*(\$p|[mnu])|\[\d* q|[\]P_].*?(\x07|\x1b\\))"
)
_CUT_OFF = re.compile(r"\x1b(\[[ -?]*|[\]P_][^\x07\x1b]*\x1b?)?\Z")
_KEYS = re.compile(f"{TYPED}+(?![a-z])")


class _Screen(pyte.Screen):
    """With the two scrolling sequences that Codex uses and pyte lacks."""

    def scroll_up(self, count: int = 1, **_: bool) -> None:
        self._scroll(count, is_up=True)

    def scroll_down(self, count: int = 1, **_: bool) -> None:
        self._scroll(count, is_up=False)

    def _scroll(self, count: int, *, is_up: bool) -> None:
        line, self.cursor.y = self.cursor.y, (self.margins or (0, LINES - 1))[is_up]
        for _ in range(max(1, count)):
            self.index() if is_up else self.reverse_index()
        self.cursor.y = line


class _Stream(pyte.Stream):
    csi = pyte.Stream.csi | {"S": "scroll_up", "T": "scroll_down"}
    events = pyte.Stream.events | set(csi.values())


class Recording:
    """The first key is pressed as soon as `ready` has been written."""

    def __init__(self, command: list[str], environment: dict[str, str], folder: Path, ready: str) -> None:
        self.family, self.ready = Family(), ready
        self.keys_shown: list[tuple[float, int]] = []  # when, and how many
        self._screen = _Screen(COLUMNS, LINES)
        self._stream, self._lines, self._rest = _Stream(self._screen), [""] * LINES, ""
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._output: deque[tuple[float, bytes]] = deque()
        self._emulated_to = self.started = monotonic()
        self._terminal, self._process = start_on_pty(command, environment, folder)
        self._reader = threading.Thread(target=self._read)
        self._reader.start()

    def __enter__(self) -> "Recording":
        return self

    def __exit__(self, *_: object) -> None:
        self.family.end()
        self._reader.join()
        os.close(self._terminal)

    @property
    def text(self) -> str:
        return "\n".join(self._lines)

    def press(self, keys: str) -> float:
        """Gives the time."""
        now = monotonic()
        os.write(self._terminal, keys.encode())
        return now

    def submit(self, prompt: str) -> None:
        """As slowly as a person, or it is taken for a paste."""
        for key in prompt:
            self.press(key)
            time.sleep(0.04)
        time.sleep(0.4)
        self.press("\r")

    def shown_at(self, text: str, patience: float = 60) -> float:
        deadline = monotonic() + patience
        while text not in self.text:
            if self._output:
                self._emulate(*self._output.popleft())
            elif monotonic() < deadline:
                time.sleep(0.005)
            else:
                raise TimeoutError(f"{text} never showed on:\n{self.text.strip()}")
        return self._emulated_to

    def catch_up(self) -> None:
        for _ in range(len(self._output)):
            self._emulate(*self._output.popleft())

    def _read(self) -> None:
        awaited, latest = self.ready.encode(), b""
        with suppress(OSError):  # the last process has let go of the terminal
            while data := os.read(self._terminal, 1 << 16):
                self._output.append((monotonic(), data))
                if awaited and awaited in (latest := latest[-len(awaited) :] + data):
                    awaited = b""
                    self.press(TYPED)
                for question in _QUESTION.finditer(data):
                    for pattern, answer in _ANSWERS.items():
                        if asked := pattern.fullmatch(question[0]):
                            os.write(self._terminal, asked.expand(answer))

    def _emulate(self, at: float, data: bytes) -> None:
        text = self._rest + self._decoder.decode(data)
        end = cut.start() if (cut := _CUT_OFF.search(text)) else len(text)
        self._stream.feed(_NOT_TEXT.sub("", text[:end]))
        self._rest, self._emulated_to = text[end:], at
        for y in self._screen.dirty.intersection(range(LINES)):
            cells = self._screen.buffer[y]
            self._lines[y] = "".join([cells[x].data for x in range(COLUMNS)]).rstrip()
        self._screen.dirty.clear()
        self.keys_shown.append((at, len("".join(_KEYS.findall(self.text)))))
