"""zsx as users install it, away from the checkout. `.ci/install` makes the environments."""

import json
import os
import shlex
import subprocess
from pathlib import Path

import pytest

from tests.mcp.helpers import call, toy
from tests.sources import opencode_data as opencode
from tests.support.acp_agent import ScriptedAgent, say
from tests.support.claude_session import ClaudeSession
from tests.support.model_server import Call
from tests.ui.terminal import Terminal
from tests.web.pages import client, log_in, opened

FOLDER = os.environ.get("ZSX_TEST_INSTALLED")
ENVIRONMENTS = sorted(Path(FOLDER).iterdir()) if FOLDER else []
THEMES = sorted(path.stem for path in (Path(__file__).parents[2] / "themes").glob("*.toml"))
pytestmark = pytest.mark.skipif(
    not FOLDER, reason="needs ZSX_TEST_INSTALLED: a folder that .ci/install has filled"
)


@pytest.fixture(params=ENVIRONMENTS or [None], ids=lambda path: path and path.name)
def venv(request):
    return request.param


@pytest.fixture
def zsx(rig, venv):
    return lambda *arguments, **options: rig.zsx(*arguments, program=[venv / "bin" / "zsx"], **options)


def test_the_demo_plays_up_to_its_approval_and_is_searched(venv, project):
    with Terminal(project, "demo", python=venv / "bin" / "python") as demo:
        demo.see("./reset-db")
        demo.type("\x12navbar")  # Ctrl+R
        demo.see(" hits")
        demo.process.terminate()
        demo.exit_status()
        assert b"Traceback" not in demo.output


def test_a_detached_turn_edits_runs_a_command_and_calls_an_mcp_tool(rig, zsx):
    rig.configure(permissions={"allow": ["bash(cat *)", "mcp(toy/*)"]}, mcp={"toy": toy()})
    rig.script(
        Call("write", path="a.txt", content="written\n"),
        Call("bash", command="cat a.txt && cat a.txt"),
        call("reply", content=[{"type": "text", "text": "echoed"}]),
        "Done.",
    )
    session = zsx("run", "--detach", "--mode", "edit", "Go")[0].strip()
    assert zsx("wait", session)[0] == "Done.\n"
    assert [output.split() for output in rig.outputs(session)[1:]] == [["written", "written"], ["echoed"]]


def test_another_agent_is_driven_watched_and_searched(rig, zsx):
    ScriptedAgent(rig).script("Go", say("Driven."))
    assert zsx("run", "--agent", "fake", "Go")[0] == "Driven.\n"
    ClaudeSession(rig.project).prompt("Mend the sprocket").reply("Mended.")
    opencode.save(Path.home(), opencode.user(0, opencode.text("Oil the sprocket")))
    assert sorted(hit["agent"] for hit in json.loads(zsx("search", "sprocket", "--json")[0])) == [
        "claude",
        "opencode",
    ]


def test_the_themes_and_workflows_are_there(zsx):
    for theme in THEMES:
        zsx("config", "set", "theme", theme)
    assert len(THEMES) >= 8 and "no-such" in zsx("config", "set", "theme", "no-such", status=2)[1]
    zsx("workflow", "review", "--check")


@pytest.mark.parametrize(
    ("extra", "command", "package"), [("web", "serve", "textual-serve"), ("lark", "lark", "lark-oapi")]
)
def test_a_missing_extra_says_how_to_add_it(zsx, venv, extra, command, package):
    if extra in venv.name:
        pytest.skip("it is installed")
    python, *words, wanted = shlex.split(zsx(command, status=2)[1].partition("Add it with: ")[2])
    assert (Path(python).parent, words, wanted[: len(package)]) == (
        venv / "bin",
        ["-m", "pip", "install"],
        package,
    )


async def test_the_extras_load(rig, venv):
    if not ("web" in venv.name and "lark" in venv.name):
        pytest.skip("they are not installed")
    server = rig.spawn("serve", "--port", "0", "--json", program=[venv / "bin" / "zsx"])
    served = json.loads(server.stdout.readline())
    async with client(served) as http, opened(http, await log_in(http, served)) as page:
        assert (await http.get("/static/page.js")).status == 200
        await page.see("scripted")
    subprocess.run([venv / "bin" / "python", "-c", "import zsx.remote.lark.sdk"], cwd=rig.project, check=True)
