"""zsx as a real process on a pty, with an emulator reading its screen."""

import fcntl
import os
import re
import select
import struct
import subprocess
import sys
import termios
import time

import pyte

_PRIVATE = re.compile(rb"\x1b\[(?:[<>=][\d;]*[a-z]|\?[\d;]*\$p)")  # pyte misreads these
_TAKE_THE_TERMINAL = "import fcntl, termios; fcntl.ioctl(0, termios.TIOCSCTTY, 0)"


class Terminal:
    def __init__(self, cwd, *arguments, prelude="", python=sys.executable, **environment):
        self.master, self.slave = os.openpty()
        fcntl.ioctl(self.slave, termios.TIOCSWINSZ, struct.pack("4H", 36, 120, 0, 0))
        self.output = b""
        program = f"{_TAKE_THE_TERMINAL}\n{prelude}\nfrom zsx.cli import main\nmain()"
        self.process = subprocess.Popen(
            [python, "-c", program, *arguments],
            stdin=self.slave,
            stdout=self.slave,
            stderr=self.slave,
            cwd=cwd,
            env=os.environ | environment,
            start_new_session=True,
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        self.hang_up()
        os.close(self.slave)

    @property
    def text(self):
        screen = pyte.Screen(120, 36)
        pyte.ByteStream(screen).feed(_PRIVATE.sub(b"", self.output))
        return "\n".join("".join(screen.buffer[y][x].data for x in range(120)) for y in range(36))

    @property
    def echoes(self):
        return bool(termios.tcgetattr(self.master)[3] & termios.ECHO)

    def type(self, text):
        os.write(self.master, text.encode())

    def hang_up(self):
        if self.master is not None:
            os.close(self.master)
            self.master = None

    def until(self, condition, what):
        deadline = time.monotonic() + 30
        while not condition():
            assert time.monotonic() < deadline, f"never came to pass: {what}\n{self.text}"
            self._read()

    def see(self, text):
        self.until(lambda: text in self.text, text)

    def exit_status(self):
        self.until(lambda: self.process.poll() is not None, "the exit")
        self._read()
        return self.process.returncode

    def _read(self):
        while select.select([] if self.master is None else [self.master], [], [], 0.05)[0]:
            self.output += os.read(self.master, 1 << 16)
