import os
import signal
import sys
from contextlib import closing

import pytest

from tests.mcp.helpers import call, pids, toy
from tests.support.rig import is_gone, until
from zsx.core.commands import Prompt
from zsx.sessions.following import wait_for_rest
from zsx.sessions.host import Sessions
from zsx.sessions.workers.locks import holder


def test_the_package_is_not_loaded_without_a_server(rig):
    rig.configure(mcp={"off": toy(enabled=False)})
    rig.script("Done.")
    _, imports = rig.spawn(
        "run", "go", program=(sys.executable, "-X", "importtime", "-m", "zsx")
    ).communicate()
    loaded = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert "zsx.tools.mcp.servers" in loaded and not loaded & {"mcp", "mcp_types", "zsx.tools.mcp.server"}


@pytest.mark.parametrize("ending", ["archive", "remove", "close", "time"])
def test_a_worker_stays_for_its_server_and_holds_nothing_up(rig, ending):
    rig.configure(mcp={"toy": toy(idle_timeout=0.3 if ending == "time" else 600)})
    rig.script("Done.")
    rig.start("go")
    state = rig.wait(lambda state: state.outcome and state)
    assert state.status == "idle" and not state.needs_worker
    with closing(Sessions(rig.folders)) as another:
        assert wait_for_rest(another, rig.session, None)
    (pid,) = pids(rig.project)
    if ending == "time":
        rig.settle()
    else:
        assert not is_gone(pid) and rig.sessions.hosts(rig.session)
        arguments = {"archive": [rig.session, "done"], "remove": [rig.session], "close": []}[ending]
        getattr(rig.sessions, ending)(*arguments)
    assert is_gone(pid)


@pytest.mark.detached
def test_a_detached_worker_keeps_its_server_for_commands_and_no_child_outlives_a_kill(rig):
    rig.configure(mcp={"toy": toy("stubborn", idle_timeout=600)})
    rig.script(call("count"), "One.", call("count"), "Two.")
    rig.sessions.send(rig.start(), Prompt("go")).wait()
    assert rig.zsx("wait", rig.session)[0] == "One.\n"
    assert rig.zsx("run", "--session", rig.session, "again")[0] == "Two.\n"
    assert rig.outputs() == ["1", "2"]
    os.kill(holder(rig.folders, rig.session), signal.SIGKILL)
    until(lambda: all(map(is_gone, pids(rig.project))))
    assert rig.sessions.runtime(rig.session).outcome == "success"


def test_a_foreground_run_exits_and_ends_its_server(rig):
    rig.configure(mcp={"toy": toy(idle_timeout=600)}, permissions={"allow": ["mcp(toy)"]})
    rig.script(call("count"), "Done.")
    assert rig.zsx("run", "go")[0] == "Done.\n"
    assert rig.outputs(rig.adopt()) == ["1"] and all(map(is_gone, pids(rig.project)))
