"""What the tests of the backends share."""

import json
import os
import shlex
import sys
from pathlib import Path

from tests.support.multiplexers import comes_true
from zsx.drivers.panes.backends.backend import Launch

HERE = Path(__file__).parent
RECORDER = [sys.executable, "-IS", str(HERE / "recorder.py")]


def put_in_path(monkeypatch, name, script):
    program = Path.home() / "bin" / name
    program.parent.mkdir(exist_ok=True)
    program.write_text(f"#!/bin/sh\n{script}\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{program.parent}{os.pathsep}{os.environ['PATH']}")


def stand_in(monkeypatch, name):
    put_in_path(
        monkeypatch, name, f'exec {shlex.join([sys.executable, "-IS", str(HERE / "stand_in.py"), name])} "$@"'
    )


def launch(folder, *command, name="test", **variables):
    return Launch(name, command, str(folder), {**os.environ, **variables})


def eventually(condition):
    assert comes_true(condition, 20)


class Recorded:
    """recorder.py, running in a pane."""

    def __init__(self, backend, folder, *arguments, **options):
        folder.mkdir(exist_ok=True)
        self._folder = folder
        self.pane = backend.start(launch(folder, *RECORDER, *arguments, **options))
        eventually(lambda: "ready" in backend.capture(self.pane))
        self.started = json.loads((folder / "started").read_text())

    def received(self, ending):
        """All of it, once this has come."""
        path = self._folder / "received"
        eventually(lambda: path.read_bytes().endswith(ending.encode()))
        return path.read_bytes().decode()
