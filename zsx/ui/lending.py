"""Lending the terminal to another program, such as the user's editor."""

import signal
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from textual.app import App


@contextmanager
def terminal_lent(app: App[Any]) -> Iterator[None]:
    """Meanwhile ctrl+c and ctrl+\\ are for that program alone."""
    stack = ExitStack()
    try:
        for number in (signal.SIGINT, signal.SIGQUIT):
            # Not SIG_IGN, which the program would inherit.
            stack.callback(signal.signal, number, signal.signal(number, lambda *_: None))
        stack.enter_context(app.suspend())
        yield
    finally:
        stack.close()  # as if all went well: Textual does not resume when an error passes through it
