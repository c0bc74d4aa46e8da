"""What a long-lived process asks of the system as it starts. It imports little, as a caller waits for this."""

import os
import resource
import sys
from contextlib import suppress

_OPEN_FILES = 4096
_SYSTEM = sys.platform


def leave_parent() -> None:
    """For a process that was started in a new session: go on as nobody's child, which can get no terminal."""
    if os.getsid(0) != os.getpid():
        return
    if os.fork():
        os._exit(0)
    if (
        _SYSTEM == "darwin"
    ):  # its frameworks, which find proxies and certificates, may crash after a bare fork
        os.execv(sys.executable, [sys.executable, *sys.orig_argv[1:]])


def allow_more_files() -> None:
    """macOS starts a process with 256, and each session at work, subagent or pane takes several."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 < soft < _OPEN_FILES:
        with suppress(OSError, ValueError):
            resource.setrlimit(
                resource.RLIMIT_NOFILE, (hard if 0 < hard < _OPEN_FILES else _OPEN_FILES, hard)
            )
