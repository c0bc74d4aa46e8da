import json
import subprocess
from threading import Event

import pytest

from tests.support.model_server import Say
from tests.support.rig import until
from tests.workflows.conftest import DIAMOND, asked, echo, statuses

COMMAND = ("workflow", "flow.toml", "--input", "topic=x")


@pytest.fixture(autouse=True)
def _file(rig):
    rig.server.default = echo
    (rig.project / "flow.toml").write_text(DIAMOND)


def kill_during_b(rig):
    rig.script(Say("half", hold=Event()), when="B: ")
    process, session = rig.spawn(*COMMAND), rig.adopt()
    rig.server.wait_for_requests(3)
    until(lambda: statuses(rig.sessions.runtime(session))["c"] == "done")
    process.kill()
    process.wait()
    return session


def test_the_same_command_resumes_a_killed_run_and_no_other(rig):
    session = kill_during_b(rig)
    out, err = rig.zsx(*COMMAND)
    assert f"killed in session {session[:8]}" in err and "✓ a done earlier\n" in err and "● d running" in err
    assert out.startswith("<D: <B: <A: x>") and [prompt[0] for prompt in asked(rig, 3)] == ["B", "D"]
    assert "may have left changes" in asked(rig, 3)[0]
    assert rig.json(*COMMAND)["id"] != session and len(asked(rig, 5)) == 4


def test_a_killed_run_resumes_without_its_file(rig):
    session = kill_during_b(rig)
    wanted = {"a": "done", "b": "interrupted", "c": "done", "d": "skipped"}
    assert statuses(rig.sessions.runtime(session)) == wanted
    assert rig.json(*COMMAND, "--fresh")["id"] != session
    (rig.project / "flow.toml").unlink()
    out, err = rig.zsx("workflow", "--resume", session, "--json")
    steps = json.loads(out)["workflow"]["steps"]
    assert [step["kept"] for step in steps] == [True, False, True, False] and "✓ d done" in err
    assert steps[0]["result"] == "<A: x>" and steps[0]["cost_usd"] > 0


def test_a_refusal_makes_no_session(rig):
    assert "--input topic=VALUE" in rig.zsx("workflow", "flow.toml", status=2)[1]
    (rig.project / "flow.toml").write_text(DIAMOND + 'model = "ollama/other"')
    rig.configure(providers={"ollama": {"base_url": rig.server.base_url()}})
    assert "sends your code to ollama/other. Give --yes" in rig.zsx(*COMMAND, status=2)[1]
    assert rig.sessions.own_runtimes() == [] and rig.requests == []
    assert rig.json(*COMMAND, "--yes")["usage"]["by_model"].keys() == {"local/scripted", "ollama/other"}


def test_the_shipped_workflows_run(rig):
    rig.server.default = "Fine."
    rig.configure(permissions={"deny": ["read(.env)"]})
    subprocess.run(["git", "init", "-q"], cwd=rig.project, check=True)
    (rig.project / "new.py").write_text("changed = 1\n")
    (rig.project / ".env").write_text("hidden = 1\n")
    assert "review: 5 done" in rig.zsx("workflow", "review")[0]
    assert sum("+changed = 1" in prompt for prompt in asked(rig)) == 4 and "hidden" not in str(asked(rig))
    assert "feature: 6 done" in rig.zsx("workflow", "feature", "--input", "task=Add a flag")[0]
    assert all("Add a flag" in prompt for prompt in asked(rig, 5))
