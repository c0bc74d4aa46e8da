import json
import os
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from tests.support.rig import protocol, rig, until  # noqa: F401


class Heard:
    """What the user's command has been given."""

    def __init__(self, path):
        self.path = path
        self.command = f"cat >> {path}"

    @property
    def notices(self):
        lines = self.path.read_text().splitlines(keepends=True) if self.path.exists() else []
        return [json.loads(line) for line in lines if line.endswith("\n")]

    @property
    def events(self):
        return [notice["event"] for notice in self.notices]

    def wait(self, count):
        return until(lambda: self.notices[count - 1 :])[0]


@pytest.fixture
def heard(rig, tmp_path):  # noqa: F811
    heard = Heard(tmp_path / "heard")
    rig.configure(notify={"command": heard.command})
    return heard


@pytest.fixture
def all_quiet(folders):
    """Waits until every worker and courier has left, and with them all that they had to say."""

    def is_ours(process):
        with suppress(psutil.Error):
            return str(folders.data) in process.cmdline()

    # Two looks, as one misses a process that forks and exits meanwhile.
    return lambda: until(lambda: not any(is_ours(each) for _ in range(2) for each in psutil.process_iter()))


@pytest.fixture
def desktop(tmp_path, monkeypatch):
    """Gives the arguments of each call of a stand-in for the system's notifier."""
    (folder := tmp_path / "bin").mkdir()
    calls = tmp_path / "notified"
    calls.touch()
    for name in ("notify-send", "osascript"):
        (folder / name).write_text(f"#!/bin/sh\n(IFS='\t'; printf '%s\\n' \"$*\") >> {calls}\n")
        (folder / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("DISPLAY", ":77")
    return lambda: [line.split("\t") for line in calls.read_text().splitlines()]


@pytest.fixture
def tmux(need):
    """A server with tmux's defaults. The path of its socket has to be short."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        program = [need("tmux"), "-u", "-S", str(Path(folder) / "tmux"), "-f", "/dev/null"]

        def run(*arguments):
            return subprocess.run([*program, *arguments], capture_output=True, text=True).stdout.strip()

        run.program = program
        yield run
        run("kill-server")
