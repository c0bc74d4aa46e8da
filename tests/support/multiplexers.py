"""Private multiplexers. conftest.py points every test at a folder of its own for their sockets."""

import os
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil


def comes_true(condition, timeout_s):
    deadline = time.monotonic() + timeout_s
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.05)
    return True


def tmux(*arguments):
    """Runs a command on the test's own default server, which is also the one that zsx finds."""
    # Not the inherited environment, where readline has left LINES and COLUMNS.
    return subprocess.check_output(["tmux", "-u", *arguments], env=os.environ, text=True)


@contextmanager
def private_tmux():
    """Gives `tmux`. The server starts with the first session, and ends with the block, as does all under it."""
    try:
        yield tmux
    finally:
        end_multiplexers(Path(os.environ["TMUX_TMPDIR"]))


def socket_variables(folder):
    return {"TMUX_TMPDIR": folder, "ZELLIJ_SOCKET_DIR": folder / "zellij"}


def end_multiplexers(folder):
    """The servers whose sockets are in this folder, and all that ran in their panes, even what has left them."""
    if not any(folder.iterdir()):
        return
    marks = ("TMUX", "ZELLIJ_PANE_ID", "HERDR_PANE_ID")
    ours, since = [], psutil.Process().create_time()
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if process.create_time() < since:
                continue
            environment = process.environ()
            if environment.get("TMUX_TMPDIR") == str(folder) and (
                process.name().startswith(("tmux", "zellij")) or any(mark in environment for mark in marks)
            ):
                ours.append(process)
    for process in ours:
        with suppress(psutil.Error):
            process.kill()
