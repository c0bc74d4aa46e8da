"""One run of ssh with a relay at its far end."""

import os
import select
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import suppress

from zsx import __version__
from zsx.config.hosts import HostSettings
from zsx.core.errors import ZsxError
from zsx.sessions import json_lines
from zsx.sessions.children import own_environment
from zsx.sessions.machines import wire
from zsx.sessions.machines.ssh import cannot_run, failure, ssh_command

_TO_GREET_S = 25
_MOST_NOISE = 1 << 20
_SILENT_PULSES = 3
_READ_BYTES = 1 << 18


class HostDownError(ZsxError):
    """The machine cannot be had just now."""


class Connection:
    """`write` and `end` are for any thread, and never wait."""

    def __init__(self, name: str, host: HostSettings) -> None:
        self._name, self._host = name, host
        self._unsent, self._mutex = bytearray(), threading.Lock()
        try:
            self._stderr = tempfile.TemporaryFile()  # noqa: SIM115
            self._process = subprocess.Popen(
                ssh_command(name, host, ["relay"]),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._stderr,
                env=own_environment(),
                start_new_session=True,  # so that it cannot write to the terminal, or get its Ctrl+C
            )
            self._bell, self._bell_pull = os.pipe()
        except OSError as error:
            raise HostDownError(cannot_run(error)) from error
        assert self._process.stdin and self._process.stdout
        self._in, self._out = self._process.stdin.fileno(), self._process.stdout.fileno()
        for descriptor in (self._in, self._bell_pull):
            os.set_blocking(descriptor, False)
        self._is_ending = False
        self.has_lasted = False  # until a pulse

    def write(self, message: wire.FromClient) -> None:
        data = json_lines.line(message)
        with self._mutex:
            self._unsent += data
            if not self._is_ending:
                self._ring()

    def end(self) -> None:
        with self._mutex:
            was_ending, self._is_ending = self._is_ending, True  # first, as the bell may be heard at once
            if not was_ending:
                self._ring()

    def messages(self) -> Iterator[wire.FromRelay]:
        """The first is its Hello. Unless it is ended, this raises HostDownError in the end."""
        lines, is_greeted = json_lines.Lines(), False
        heard = time.time()  # that clock counts a laptop's sleep
        noise = 0
        try:
            while not self._is_ending:
                patience = _SILENT_PULSES * wire.PULSE_S if is_greeted else _TO_GREET_S
                if (data := self._exchange(is_greeted)) is None and time.time() - heard < patience:
                    continue
                if len(lines.unfinished) > wire.MAX_LINE_BYTES:
                    raise HostDownError(self._too_much(f"a line of over {wire.MAX_LINE_BYTES >> 20} MB"))
                if not is_greeted and (noise := noise + len(data or b"")) > _MOST_NOISE:
                    raise HostDownError(self._too_much(f"over {_MOST_NOISE >> 20} MB before zsx answered"))
                if not data:
                    raise HostDownError(self._why_over(is_greeted, has_ended=data == b""))
                heard = time.time() if is_greeted else heard
                for line in lines.feed(data):
                    message = wire.from_relay(line if is_greeted else line[max(0, line.rfind(b'{"type"')) :])
                    if isinstance(message, wire.Hello):
                        is_greeted, heard = self._accept(message), time.time()
                    if isinstance(message, wire.Pulse):
                        self.has_lasted = True
                        self.write(message)
                    elif message and is_greeted:
                        yield message
        finally:
            self._close()

    def _too_much(self, what: str) -> str:
        return f"{self._name} sent {what}. Check its login scripts, and hosts.{self._name}.command."

    def _accept(self, hello: wire.Hello) -> bool:
        if hello.protocol != wire.PROTOCOL:
            raise HostDownError(
                f"{self._name} runs zsx {hello.version[:20]}, which zsx {__version__} cannot talk to."
                " Upgrade the older one."
            )
        return True

    def _ring(self) -> None:
        with suppress(OSError):
            os.write(self._bell_pull, b".")

    def _exchange(self, may_write: bool) -> bytes | None:
        poll = select.poll()
        poll.register(self._out, select.POLLIN)
        poll.register(self._bell, select.POLLIN)
        if may_write and self._unsent:
            poll.register(self._in, select.POLLOUT)
        ready = dict(poll.poll(wire.PULSE_S * 1250))
        if self._bell in ready:
            os.read(self._bell, _READ_BYTES)
        if self._in in ready:
            with self._mutex:
                try:
                    del self._unsent[: os.write(self._in, self._unsent[:_READ_BYTES])]
                except BlockingIOError:
                    pass
                except OSError:  # reading finds the end
                    self._unsent.clear()
        return os.read(self._out, _READ_BYTES) if self._out in ready else None

    def _why_over(self, is_greeted: bool, *, has_ended: bool) -> str:
        if is_greeted:
            return f"The link to {self._name} {'has dropped' if has_ended else 'has gone silent'}."
        status = None
        with suppress(subprocess.TimeoutExpired):
            status = self._process.wait(1 if has_ended else 0)
        return failure(self._name, self._host, status, self._stderr)

    def _close(self) -> None:
        with self._mutex:
            self._is_ending = True
            os.close(self._bell)
            os.close(self._bell_pull)
        with self._process, self._stderr:
            self._process.kill()
