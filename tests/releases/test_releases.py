"""What each release wrote still opens, whole, and what a script could ask of it is still answered."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import msgspec
import pytest

from tests.releases.surface import surface
from zsx import __version__
from zsx.config.settings import load_settings
from zsx.config.themes import configured_theme
from zsx.core import events as ev
from zsx.store.chats import Chats

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/zsx.db"))
OF_THE_MOMENT = {"lessons"}  # they go stale with time, and with their files


@pytest.fixture(params=RELEASES, ids=lambda release: release.name)
def release(request):
    return request.param


@pytest.fixture
def folders(folders, release):
    shutil.copytree(release, folders.data)
    return folders


def rows(release, query):
    with closing(sqlite3.connect(f"{(release / 'zsx.db').as_uri()}?immutable=1", uri=True)) as database:
        return database.execute(query).fetchall()


def differences(then, now, where=""):
    """Keys may have been added since."""
    if isinstance(then, dict) and isinstance(now, dict):
        pairs = [(key, then[key], now.get(key, "(no such key)")) for key in then.keys() - OF_THE_MOMENT]
    elif isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        pairs = [(at, *pair) for at, pair in enumerate(zip(then, now, strict=True))]
    else:
        return [] if then == now else [f"{where}: {then!r} is now {now!r}"]
    return [found for key, old, new in pairs for found in differences(old, new, f"{where}/{key}")]


def test_this_version_is_among_them():
    assert __version__ in [release.name for release in RELEASES], "see record.py"


def test_no_command_option_setting_action_or_stored_field_is_gone(release):
    assert sorted(set((release / "surface.txt").read_text().splitlines()) - set(surface())) == []


def test_every_event_picture_draft_and_thread_is_read_back(rig, release):
    log = rig.sessions.log
    for stream, seq, at, body in rows(release, "SELECT stream, seq, at, body FROM events"):
        (record,) = log.read(stream, seq - 1, seq)
        now = json.loads(msgspec.json.encode(record.event))
        assert (record.at, differences(json.loads(body), now)) == (at, [])
    blobs = rows(release, "SELECT digest FROM blobs")
    assert blobs and all(log.blob(digest) for (digest,) in blobs)
    ((session, draft),) = log.drafts().items()
    assert (draft, Chats(log.database).thread(1).session) == ("An unsent\ndraft", session)


@pytest.mark.parametrize("snapshots", ["kept", "dropped"])
def test_commands_answer_as_they_did(rig, release, snapshots):
    shutil.copy(release / "config.toml", rig.folders.config_file)
    answers = json.loads((release / "answers.json").read_text(encoding="utf-8"))
    if snapshots == "dropped":
        rig.sessions.log.database.rows("DELETE FROM snapshots")
        answers = {call: answer for call, answer in answers.items() if call.startswith("show")}
    assert differences(answers, {call: rig.json(*call.split()) for call in answers}) == []


def test_the_theme_the_workflow_the_lessons_and_the_export_are_read(rig, release):
    assert configured_theme(load_settings(release / "config.toml"), rig.folders).colors.accent == "#f0a468"
    rig.zsx("workflow", "diamond", "--check")
    lessons = rig.sessions.lessons(Path("/tmp/zsx-release/shop")).lessons()
    assert sorted(each.text for each in lessons) == ["Answer in short sentences.", "Counting starts at one."]
    imported = rig.json("import", str(release / "export.jsonl"))
    copy, original = (
        [each["text"] for each in rig.json("show", imported[key])["messages"] if each["role"] == "assistant"]
        for key in ("id", "parent")
    )
    assert "Up to ten." in copy and copy == original


def test_every_session_takes_another_turn(rig):
    rig.server.default = "Still here."
    for state in rig.sessions.own_runtimes():
        rig.session = state.id
        rig.sessions.log.append(state.id, [ev.WorktreeRemoved(str(rig.project))])  # its own folder is gone
        rig.turn("Go on")
        assert rig.outcomes()[-1] == "success"
    assert len(rig.requests) >= 4
