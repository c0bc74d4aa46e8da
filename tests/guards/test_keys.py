"""Made-up keys are planted wherever zsx takes one from, and then looked for in all that it wrote."""

import sqlite3
import stat
import sys
import zlib
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.acp import helpers as acp
from tests.mcp.helpers import call, toy
from tests.rewind.conftest import rewind
from tests.search.transcripts import Transcript
from tests.support.acp_agent import ScriptedAgent, say, shell
from tests.support.model_server import Call, Fail, Say
from zsx.config.credentials import learn_keys
from zsx.config.mcp_servers import McpServer
from zsx.config.settings import Settings
from zsx.core import keys
from zsx.remote.web.tokens import load_secrets
from zsx.sessions.outbox import Outbox
from zsx.sessions.worktrees.making import short_name
from zsx.store.chats import Asker, Chats, Thread

# None has a shape that would give it away.
PLACES = "provider other lark variable literal header query password argument agent"
KEYS = {place: f"plum{number}{place}7orchard" for number, place in enumerate(PLACES.split())}


@pytest.fixture
def planted(rig, monkeypatch):
    variables = {
        "MINE": "provider",
        "OPENAI_API_KEY": "other",
        "LARK_APP_SECRET": "lark",
        "GIVEN": "variable",
    }
    for name, place in variables.items():
        monkeypatch.setenv(name, KEYS[place])
    rig.use_key("MINE")
    far = {
        "url": f"http://me:{KEYS['password']}@127.0.0.1/mcp?api_key={KEYS['query']}",
        "headers": {"Authorization": f"Bearer {KEYS['header']}"},
        "enabled": False,
    }
    near = toy("--token", KEYS["argument"], env={"SECRET": "${GIVEN}", "API_TOKEN": KEYS["literal"]})
    rig.configure(
        mcp={"far": far, "toy": near}, agents={"x": {"command": "x", "env": {"KEY": KEYS["agent"]}}}
    )
    values = [*KEYS.values(), load_secrets(rig.folders, read_only=False).token]
    (rig.project / "notes").write_text("first\n" + "".join(f"{value}\n" for value in values))
    return values


def written(folders):
    """Each file's bytes, and what is compressed in its rows."""
    for path in folders.data.rglob("*"):
        if path.is_file() and path != folders.config_file and path.parent != folders.web:
            yield path.name, path.read_bytes()
        if path.suffix == ".db":
            with closing(sqlite3.connect(path)) as database:
                tables = database.execute("SELECT name FROM sqlite_master WHERE name IN ('blobs', 'texts')")
                for (table,) in tables.fetchall():
                    for row in database.execute(f"SELECT * FROM {table}"):
                        yield table, zlib.decompress(row[-1])


def leaks(rig, values, *printed):
    found = [*written(rig.folders), *(("printed", text.encode()) for text in printed)]
    return {(name, value) for name, content in found for value in values if value[:-3].encode() in content}


def test_no_key_is_stored_or_printed(rig, planted):
    key = KEYS["provider"]
    in_pieces = "head -c 12 notes; sleep 0.05; tail -c +13 notes; env; touch done"
    rig.turn(
        f"Look at @notes with {key}",
        Say(
            Call("read", path="notes"),
            Call("grep", pattern="."),
            Call("read", path=str(rig.folders.config_file)),
        ),
        Call("bash", command=in_pieces, background=True),
        Call("bash", command="cat notes; until [ -e done ]; do sleep 0.02; done"),
        Say(call("env"), call("die"), Call("edit", path="notes", old="first", new="second")),
        *[Fail(401, " ".join(planted))] * 2,
    )
    assert sum(output.count("[masked]") for output in rig.outputs()) > 3 * len(planted)
    assert not any(value in str(request.messages) for value in planted for request in rig.requests)
    rig.sessions.log.save_draft(rig.session, key)
    (outbox := Outbox(rig.folders)).keep("q0", rig.session, key)
    rig.zsx("attention", "--kind", "help", "--session", rig.session, f"{key} is refused")
    thread = Thread(0, *["chat"] * (len(Thread._fields) - 1))
    Chats(rig.sessions.log.database).keep(thread, "q1", Asker("m1", "ou_1"), key.encode())
    Chats(rig.sessions.log.database).revise("q1", key.encode())
    assert short_name(f"rotate {KEYS['lark']}") == "rotate-masked"
    watched = (
        Transcript("other").prompt(f"{'Try it with this one. ' * 2} {key}").call("Bash", key, command=key)
    )

    commands = [["config"], ["mcp", "--json"], ["search", "Try"], ["export", watched.id, "--no-mask"]]
    printed = [text for words in commands for text in rig.zsx(*words)]
    assert all("[masked]" in text for text in printed[::2])
    assert leaks(rig, planted, *printed) == set()
    outbox.drop(outbox.ids)

    mine = [path for path in rig.folders.data.rglob("*") if path != rig.folders.config_file]
    is_open = lambda path: stat.S_IMODE(path.stat().st_mode) & 0o077  # noqa: E731
    assert [path for path in mine if path.is_file() and is_open(path) and is_open(path.parent)] == []


def test_a_crash_report_holds_no_key(rig, planted):
    fault = "import zsx.cli.configuring as c, zsx.cli, os; c._value = lambda *_: {}[os.environ['MINE']]"
    process = rig.spawn("config", program=(sys.executable, "-c", f"{fault}; zsx.cli.main()"))
    printed = process.communicate(timeout=60)
    assert "KeyError: '[masked]'" in (rig.folders.data / "crash.txt").read_text()
    assert leaks(rig, planted, *printed) == set()


def test_what_a_driven_agent_says_holds_no_key(rig, planted):
    text = " ".join(planted)
    ScriptedAgent(rig).script(text[:4], {"stderr": text}, say(text), shell(f"echo {text}", output=text))
    acp.start(rig, "auto")
    acp.turn(rig, text[:4])
    acp.end_worker(rig)
    assert "[masked]" in acp.said(rig)[1]
    assert leaks(rig, planted) == set()


def test_a_file_keeps_its_keys_through_an_edit_and_a_rewind(rig, planted, monkeypatch):
    notes = rig.project / "notes"
    before = notes.read_text()
    calls = (
        Call("write", path="notes", content="[masked]\n"),
        Call("edit", path="notes", old="first", new="b"),
    )
    rig.turn("Tidy up", Say(*calls), "Done.")
    assert "stands for a key in notes" in rig.outputs()[0]
    assert notes.read_text() == before.replace("first", "b")
    rewind(rig, 1, "files")
    assert notes.read_text() == before


def test_a_call_that_spells_out_a_key_is_not_run_with_a_mask_in_its_place(rig, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", key := "token-abc123")  # as examples have it, so a model knows it
    calls = Call("write", path="a.py", content=f"KEY = '{key}'"), Call("bash", command=f"echo {key} >b")
    rig.turn("Write a client", Say(*calls, Call("write", path="c", content="[masked]")), "Done.")
    assert ["was not run" in output for output in rig.outputs()] == [True, True, False]
    assert [path.name for path in rig.project.iterdir()] == ["c"]


def test_a_secret_that_is_refused_as_a_lesson_is_not_kept_in_the_call(rig):
    rig.turn("Go", Call("remember", text="The staging password is quince81grove", kind="project"), "Done.")
    assert "nothing was saved" in rig.outputs()[0]
    assert leaks(rig, ["quince81grove"]) == set()


def test_what_is_no_key_is_left_alone(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "not-needed-here")
    monkeypatch.setenv("WORK", "/srv/project-2024/code")
    given = {"KEY_FILE": "keys-2024.json", "CREDENTIALS": "${WORK}", "MODEL": "large-2024-08-06"}
    given |= {
        "SONAR_PROJECT_KEY": "my-project-2024",
        "TOKENIZER": "sentence-transformers/all-MiniLM-L6-v2",
        "CASSANDRA_KEYSPACE": "orders_2024_prod",
        "AUTH0_DOMAIN": "shop-2024.example.com",
        "OAUTH_SERVER": "https://login.example.com/oauth2",
        "GOOGLE_APPLICATION_CREDENTIALS": "secrets/account-2024.json",
    }
    args = ("tokens", "package-1.2.3", "--no-auth", "@scope/server-2024", "--oauth", "--port=8080123")
    learn_keys(Settings(mcp={"a": McpServer("a", args, given)}))
    assert not keys.known()


@settings(max_examples=30)
@given(st.lists(st.sampled_from(["plum", "1orchard", "77", "p", " "])), st.integers(1, 9))
def test_a_key_is_found_wherever_its_text_is_cut(parts, size):
    keys.learn(["plum1orchard77"])
    text, filter = "".join([*parts, "plum1orchard77", *parts]), keys.KeyFilter()
    pieces = [filter.passed(text[at : at + size]) for at in range(0, len(text), size)]
    assert "".join(pieces) + filter.passed("", is_last=True) == text.replace("plum1orchard77", "[masked]")
