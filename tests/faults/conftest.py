import os
import shutil
import signal
import subprocess
from contextlib import suppress
from functools import partial
from pathlib import Path

import pytest

from tests.support.rig import ZSX, protocol, rig
from tests.ui.conftest import server, start
from zsx.config.folders import Folders
from zsx.sessions.workers.locks import holder

__all__ = ["protocol", "rig", "server", "start"]


class Disk:
    """A small file system of its own, which only the processes started through `inside` see."""

    def __init__(self, path, pid):
        self.path = path
        self.inside = ("nsenter", f"--target={pid}", "--user", "--mount", "--preserve-credentials")
        self.from_outside = Path(f"/proc/{pid}/root{path}")

    def zsx(self, cwd):
        return (*self.inside, "env", "-C", str(cwd), *ZSX)

    def fill(self):
        with pytest.raises(OSError, match="No space"), (self.from_outside / "filler").open("ab", 0) as file:
            while True:
                file.write(bytes(4096))

    def free(self):
        (self.from_outside / "filler").unlink()

    def remount(self, option):
        subprocess.run([*self.inside, "mount", "-o", f"remount,bind,{option}", self.path], check=True)


@pytest.fixture
def disk(tmp_path):
    (path := tmp_path / "disk").mkdir()
    if not (shutil.which("unshare") and shutil.which("nsenter")):
        pytest.skip("needs Linux's unshare and nsenter")
    script = 'mount -t tmpfs -o size=4m small "$0" && echo mounted && exec cat'
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as mounter:
        if not mounter.stdout.readline():
            pytest.skip("needs the right to mount in a user namespace")
        yield Disk(path, mounter.pid)


@pytest.fixture
def on_disk(disk, rig, monkeypatch):
    """Runs a command whose data and cache are on the small disk."""
    shutil.copy(rig.folders.config_file, disk.from_outside)
    monkeypatch.setenv("ZSX_HOME", str(disk.path))
    run = partial(rig.zsx, program=disk.zsx(rig.project))
    yield run
    for lock in disk.from_outside.glob("locks/*.lock"):
        if pid := holder(Folders.under(disk.from_outside), lock.stem):
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGTERM)
