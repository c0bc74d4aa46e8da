"""Keeps what this version writes and answers, in a folder of its own. Run it once, just before a release:

make test ARGS="tests/releases/record.py -n 0"
"""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path
from threading import Event

import pytest

from tests.hive.voters import MODELS, answer, cast
from tests.releases.surface import surface
from tests.reviews.helpers import REVIEW, TWO
from tests.support.model_server import Call, Say
from tests.support.pictures import png
from tests.workflows.conftest import DIAMOND, echo
from zsx import __version__
from zsx.config.folders import Folders
from zsx.core.commands import Answer, Interrupt, Prompt
from zsx.store.chats import Asker, Chats, Thread

KEPT = Path(__file__).with_name(__version__)
ROOT = Path("/tmp/zsx-release")  # the log names its folders
SETTINGS = {
    "theme": "dusk",
    "mode": "edit",
    "effort": "low",
    "permissions.allow": '["bash(pytest *)", "mcp(tracker/get_*)"]',
    "permissions.deny": '["bash(rm *)", "read(.env)"]',
    "limits.max_cost": "2.5",
    "keys.inbox": "ctrl+e",
    "notify.desktop": "off",
    "worktrees.setup": "npm ci",
    "agents.vibe.command": "vibe-acp",
    "roles.explore.model": "local/ann",
    "sources.pi.enabled": "false",
    "lark.language": "zh",
}
BY_HAND = """
# Both are off until they are needed.
[hosts.box]
ssh = "me@box.example"
enabled = false

[mcp.tracker]
url = "https://tracker.example/mcp"
enabled = false
"""


@pytest.fixture
def project():
    (ROOT / "shop").mkdir(parents=True)
    yield ROOT / "shop"
    shutil.rmtree(ROOT)


@pytest.fixture
def folders(project, monkeypatch):
    monkeypatch.setenv("ZSX_HOME", str(ROOT / "zsx"))
    return Folders.from_environment()


def work(rig):
    """Edits, a picture, a job, a subagent, a lesson, a review and a question; then every way to go back."""
    (rig.project / "logo.png").write_bytes(png())
    rig.configure(review={"enabled": True})
    rig.script(TWO, when=REVIEW)
    rig.script(Call("glob", pattern="*.py"), "It is in a.py.", when="Find the counter")
    rig.turn(
        "Count from one, as in @logo.png. 从一开始 👋",
        Say("Planning.", Call("plan", items=[{"text": "Count", "status": "done"}]), reasoning="Hm."),
        Say(Call("write", path="a.py", content="start = 0\r\nstray = 2\r\n"), Call("bash", command="exit 3")),
        Call("edit", path="a.py", old="start = 0", new="start = 1"),
        Call("task", prompt="Find the counter", role="explore"),
        Call("remember", text="Counting starts at one.", kind="project", cites=["a.py"]),
        Call("decide", summary="Keep CRLF", rationale="The file has it."),
        "It counts from **one**.",
    )
    rig.configure(review={"enabled": False})
    first = rig.session
    rig.zsx("send", first, "--shell", "echo built")
    rig.settle()
    rig.zsx("compact", first, "--no-model")
    rig.script(Call("ask", question="Up to?", options=["9", "10"]), "Up to ten.")
    rig.send(Prompt("How far?"))
    rig.send(Answer(rig.open_request().id, "reply", "10"))
    rig.settle()
    rig.turn("Start from two", Call("edit", path="a.py", old="start = 1", new="start = 2"), "Done.")
    rig.zsx("rewind", first, "--to", "3", "--files", "--yes")
    rig.zsx("rename", first, "Counting [from] one")
    rig.zsx("data", first, "ticket", "AB-7", "--once", "delivery-1")
    rig.session = rig.json("fork", first)["id"]
    rig.script(Say("Half a thou", hold=Event()))
    rig.send(Prompt("And in the fork?"))
    rig.streamed("Half a thou")
    rig.send(Prompt("This one stays queued."), Interrupt())
    rig.settle()
    return first


def delegate(rig):
    cast(rig.server, ann=[answer("yes")], bob=[answer("yes")], cy=[answer("no")])
    hive = rig.json("hive", "Is it safe?", *(word for model in MODELS for word in ("--model", model)))
    rig.zsx("archive", hive["id"], "--reason", "Settled")
    rig.server.default = echo
    (rig.folders.config / "workflows").mkdir()
    (rig.folders.config / "workflows" / "diamond.toml").write_text(DIAMOND)
    rig.zsx("workflow", "diamond", "--input", "topic=x")


def configure(rig):
    (rig.folders.config / "themes").mkdir()
    (rig.folders.config / "themes" / "dusk.toml").write_text(
        'extends = "zsx-dark"\ncolors.accent = "#f0a468"\n'
    )
    with rig.folders.config_file.open("a") as file:
        file.write(BY_HAND)
    for key, value in SETTINGS.items():
        rig.zsx("config", "set", key, value)


def test_record(rig):
    assert not KEPT.exists(), "what a release has written never changes"
    first = work(rig)
    delegate(rig)
    rig.zsx("lessons", "add", "Answer in short sentences.", "--kind", "user")
    rig.sessions.log.save_draft(first, "An unsent\ndraft")
    chats = Chats(rig.sessions.log.database)
    chats.bind(chats.keep(Thread(0, "app", "chat", "chat", "", "", ""), "p", Asker("m", "u"), b"{}"), first)
    configure(rig)

    sessions = [each["id"] for each in rig.json("ls", "--all")]
    calls = [
        "ls --all",
        "usage --by model",
        "config",
        "search counts",
        f"rewind {first}",
        f"branches {first}",
    ]
    calls += [f"{command} {session}" for session in sessions for command in ("show", "stats")]
    calls += [f"{command} {first}" for command in ("findings", "data", "jobs")]
    answers = {call: rig.json(*call.split()) for call in calls}

    KEPT.mkdir()
    for name in ("themes", "workflows"):
        shutil.copytree(rig.folders.config / name, KEPT / name)
    shutil.copy(rig.folders.config_file, KEPT)
    with closing(sqlite3.connect(rig.folders.database)) as database:
        database.execute("VACUUM INTO ?", (str(KEPT / "zsx.db"),))
    rig.zsx("export", first, "--format", "jsonl", "--output", str(KEPT / "export.jsonl"))
    (KEPT / "answers.json").write_text(json.dumps(answers, ensure_ascii=False, indent=0) + "\n")
    (KEPT / "surface.txt").write_text("\n".join(surface()) + "\n")
