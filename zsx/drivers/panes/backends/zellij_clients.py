"""A zellij client that nobody sees. It gives a session its size, and before 0.44 a focused pane."""

import os
import subprocess
import termios
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from zsx.drivers.panes.backends.programs import TIMEOUT_S, Program, ProgramError


@contextmanager
def hidden_client(
    program: Program, session: str, size: tuple[int, int], has_arrived: Callable[[], bool]
) -> Iterator[None]:
    deadline = time.monotonic() + TIMEOUT_S
    with ExitStack() as stack:
        ours, theirs = os.openpty()
        stack.callback(os.close, ours)
        stack.callback(os.close, theirs)
        termios.tcsetwinsize(theirs, size[::-1])
        client = None
        while client is None or not has_arrived():
            if time.monotonic() > deadline:
                raise ProgramError(program.name, f"it would not attach to {session}")
            if client is None or client.poll() is not None:  # a busy session may turn one away
                client = subprocess.Popen(
                    [program.path, "attach", session],
                    stdin=theirs,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    env=program.environment,
                    start_new_session=True,
                )
                stack.callback(client.wait)
                stack.callback(client.kill)  # at any other signal, on_force_close may end the session
            time.sleep(0.05)
        yield
