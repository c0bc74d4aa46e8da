import os
import shutil
import signal
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.support.multiplexers import end_multiplexers, socket_variables
from zsx.config.folders import Folders
from zsx.sessions.workers.locks import holder

settings.register_profile(
    "zsx",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("zsx")

# In CI a missing program or sample is a failure, not a skip.
IN_CI = os.environ.get("CI") == "true"
SHARED = Path(__file__).parents[2] / "shared"


@pytest.fixture(autouse=True)
def scratch_environment(tmp_path, monkeypatch):
    """No test sees the keys, the home folder or the multiplexers of whoever runs it."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for name in list(os.environ):
        if not name.startswith(("PYTEST_", "ZSX_TEST_", "TEXTUAL_SNAPSHOT_")):
            monkeypatch.delenv(name)
    monkeypatch.setattr("zsx.core.keys._known", {})
    home = tmp_path / "home"
    home.mkdir()
    sockets = Path(tempfile.mkdtemp(prefix="zsx-", dir="/tmp")).resolve()  # a socket's path must be short
    for name, value in {
        "HOME": home,
        "ZSX_HOME": home / "zsx",
        "PATH": path,
        "LANG": "C.UTF-8",
        "TERM": "xterm-256color",
        "COLORTERM": "truecolor",
        "SHELL": "/bin/bash",
        **socket_variables(sockets),
    }.items():
        monkeypatch.setenv(name, str(value))
    yield
    _end_workers(home)
    end_multiplexers(sockets)
    shutil.rmtree(sockets, ignore_errors=True)


def _end_workers(home):
    """Detached ones would outlive the test."""
    for folders in {Folders.under(lock.parents[1]) for lock in home.parent.glob("home/**/locks/*.lock")}:
        for lock in folders.locks.glob("*.lock"):
            if (pid := holder(folders, lock.stem)) and pid != os.getpid():
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGTERM)
                    os.kill(pid, signal.SIGCONT)


@pytest.fixture
def folders(scratch_environment):
    return Folders.from_environment()


@pytest.fixture
def project(tmp_path):
    path = tmp_path / "project"
    path.mkdir()
    return path.resolve()


def _missing(reason):
    (pytest.fail if IN_CI else pytest.skip)(reason)


@pytest.fixture
def shared():
    """The reference folder beside the checkout, which holds recordings that cannot be redistributed."""
    if not SHARED.is_dir():
        _missing("needs the reference folder ../shared")
    return SHARED


@pytest.fixture
def need():
    """need("tmux") gives the program's path, or skips the test."""
    return lambda program: shutil.which(program) or _missing(f"needs {program}")
