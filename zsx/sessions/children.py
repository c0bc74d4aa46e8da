"""What is common to the processes that zsx starts for its own ends."""

import os
from typing import IO

from zsx.core.text import one_line

_STDERR_READ = 2000
_OF_A_TOOL = ("ZSX_SESSION", "ZSX_JOB")


def own_environment() -> dict[str, str]:
    """Even if a session's tool has started this process, its child is no part of that tool's work."""
    return {name: value for name, value in os.environ.items() if name not in _OF_A_TOOL}


def last_line(stderr: IO[bytes] | str) -> str:
    if not isinstance(stderr, str):
        stderr.seek(max(0, stderr.seek(0, os.SEEK_END) - _STDERR_READ))
        stderr = stderr.read().decode(errors="replace")
    return one_line(stderr.strip().rpartition("\n")[2], 300)


def last_words(stderr: IO[bytes] | str) -> str:
    """Its last line, in brackets after a space; nothing if it is empty."""
    return f" ({said})" if (said := last_line(stderr).rstrip(".")) else ""
