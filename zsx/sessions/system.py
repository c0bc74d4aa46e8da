"""What a process of zsx asks of the system. It imports little, as every start waits for it."""

import os
import resource
import sys
import time
from contextlib import suppress

_OPEN_FILES = 4096
_SYSTEM = sys.platform
_STARTED = time.time()
REPLACED = "zsx was upgraded while it ran. Your sessions are saved; start it again."


def leave_parent() -> None:
    """For a process that was started in a new session: go on as nobody's child, which can get no terminal."""
    if os.getsid(0) != os.getpid():
        return
    if os.fork():
        os._exit(0)
    # macOS's frameworks, which find proxies and certificates, may crash after a bare fork.
    if _SYSTEM == "darwin":
        os.execv(sys.executable, [sys.executable, *sys.orig_argv[1:]])


def was_replaced() -> bool:
    """Modules load when they are first needed, so after an upgrade new ones meet old ones."""
    from pathlib import Path

    try:
        files = [Path(__file__), *Path(__file__).parents[1].rglob("*.py")]
        return any(file.stat().st_ctime > _STARTED for file in files)
    except OSError:
        return True


def allow_more_files() -> None:
    """macOS starts a process with 256, and each session at work, subagent or pane takes several."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 < soft < _OPEN_FILES:
        with suppress(OSError, ValueError):
            resource.setrlimit(
                resource.RLIMIT_NOFILE, (hard if 0 < hard < _OPEN_FILES else _OPEN_FILES, hard)
            )
