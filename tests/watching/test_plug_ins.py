"""The manual's plug-in, as it stands there and with a newcomer's slips."""

import json
import re
import sys
from pathlib import Path

import pytest

from tests.support.claude_session import ClaudeSession
from zsx.config.settings import Settings
from zsx.sources.registry import Registry

MANUAL = (Path(__file__).parents[2] / "docs/agents.md").read_text("utf-8")
PLUG_IN = re.search("```python(.*?)```", MANUAL, re.S)[1]
NOTE = {"chat": "n1", "folder": "/w", "time": "2025-06-01T12:00:00Z", "asked": "Why?", "answered": "Because."}


@pytest.fixture
def install(tmp_path, monkeypatch):
    def install(code, more=""):
        (info := tmp_path / "site" / "zsx_notes-1.0.dist-info").mkdir(parents=True)
        (info / "METADATA").write_text("Name: zsx-notes\nVersion: 1.0\n")
        (info / "entry_points.txt").write_text(f"[zsx.sources]\nnotes = zsx_notes:NotesSource\n{more}")
        (info.parent / "zsx_notes.py").write_text(code)
        monkeypatch.setenv("PYTHONPATH", str(info.parent))
        monkeypatch.syspath_prepend(info.parent)
        (Path.home() / ".notes").mkdir()
        (Path.home() / ".notes" / "a.jsonl").write_text(f"\ufeff{json.dumps(NOTE)}\r\n\r\n{{}}\n", "utf-8")

    yield install
    sys.modules.pop("zsx_notes", None)


def test_a_package_adds_a_source_and_a_broken_one_harms_no_other(rig, install):
    install(PLUG_IN, "broken = nowhere:Source\n")
    shown = rig.json("show", "n1")
    assert (shown["agent"], shown["title"], shown["usage"]["main"]["output"]) == ("notes", "Why?", 7)
    out, _ = rig.zsx("doctor", status=1)
    assert "The source broken" in out and "a.jsonl:3: the record makes no sense" in out
    assert "a.jsonl:2" not in out


@pytest.mark.parametrize(
    ("slip", "said"),
    [
        ("NotesSource.roots = lambda *_: 'notes'", "roots must be a list"),
        ("NotesSource.places = lambda _, root: [root]", "a list of Place"),
        ("NotesSource.places = lambda *_: 1 / 0", "ZeroDivisionError"),
        ("del NotesSource.label", "'label'"),
    ],
)
def test_one_that_could_not_be_listed_is_left_out(install, slip, said):
    install(PLUG_IN + slip)
    registry = Registry(Settings())
    assert "notes" not in registry.agents and said in registry.problems[0]


@pytest.mark.parametrize(
    ("right", "wrong", "said"),
    [("end_turn()", "end_turn('done')", "TurnEnded: Invalid enum value"), ('note["chat"]', "7", "native_id")],
)
def test_a_value_of_the_wrong_type_costs_only_its_file(rig, install, right, wrong, said):
    install(PLUG_IN.replace(right, wrong))
    ClaudeSession().turn("still here")
    out, err = rig.zsx("ls")
    assert "still here" in out and said in err and "damaged" not in err


def test_a_presence_of_the_wrong_type_counts_as_none(rig, install):
    install(
        PLUG_IN.replace("out.end_turn()", "out.prompt('And?')")
        + "NotesSource.presence = lambda *_: {'n1': True}"
    )
    assert rig.json("show", "n1")["outcome"] == "interrupted"
