"""The system clipboard, for terminals that ignore the escape sequence that sets it."""

import os
import shutil
import subprocess
import sys
from contextlib import suppress


def copy_with_program(text: str) -> None:
    for available, command in (
        (os.environ.get("TMUX"), ["tmux", "load-buffer", "-w", "-"]),
        (sys.platform == "darwin", ["pbcopy"]),
        (os.environ.get("WAYLAND_DISPLAY"), ["wl-copy"]),
        (os.environ.get("DISPLAY"), ["xclip", "-selection", "clipboard"]),
    ):
        if available and shutil.which(command[0]):
            with suppress(OSError, subprocess.TimeoutExpired):
                quiet = subprocess.DEVNULL
                subprocess.run(
                    command, input=text.encode(), stdout=quiet, stderr=quiet, timeout=2, check=False
                )
