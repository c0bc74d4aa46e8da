import json
from contextlib import closing

import pytest

from tests.attention.conftest import all_quiet, heard  # noqa: F401
from tests.support.rig import protocol, rig  # noqa: F401
from tests.twins.helpers import Driver, delegate
from zsx.cli.commands import app
from zsx.sessions.host import Sessions


@pytest.fixture
def sessions(folders):
    with closing(Sessions(folders)) as sessions:
        yield sessions


@pytest.fixture
def driver(sessions, project):
    """Two turns: 330 tokens in the main agent, and 110 in a subagent of the second."""
    return Driver(sessions, project).turn("Say quince", "Quince.").turn("Audit it", during=delegate)


@pytest.fixture
def zsx(capfd, project, monkeypatch):
    """Runs a command in this process. With --json it gives the data, and else all that was printed."""
    monkeypatch.chdir(project)

    def run(*arguments):
        capfd.readouterr()
        app(list(map(str, arguments)), standalone_mode=False)
        out, err = capfd.readouterr()
        return json.loads(out) if "--json" in arguments else out + err

    return run
