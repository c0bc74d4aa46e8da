import os
import pty

import pytest

from tests.rewind.conftest import prompts, rewind, tree, write
from tests.support.model_server import Call
from tests.transfer.conftest import CLAUDE_ID, watched_folder, write_claude


@pytest.fixture
def session(rig):
    rig.turn("Look around", "Fine.")
    rig.turn("Write it\nwell", Call("write", path="a", content="x\n"), Call("bash", command="ls -a"), "Done.")
    return rig.session


def test_it_lists_rewinds_prints_the_prompt_and_undoes(rig, session):
    assert [(each["number"], each["text"]) for each in rig.json("rewind", session)] == [
        (1, "Look around"),
        (2, "Write it\nwell"),
    ]
    out, err = rig.zsx("rewind", session, "--to", "2")
    assert out == "Write it\nwell\n" and "--undo" in err and "stay as they are: a" in err
    assert (prompts(rig), tree(rig.project)) == (["Look around"], {"a": b"x\n"})
    assert [each["number"] for each in rig.json("rewind", session, "--undo")["returning"]] == [2]
    assert len(prompts(rig)) == 2


def test_files_need_a_yes_and_a_dry_run_shows_them(rig, session):
    command = ("rewind", session, "--to", "2", "--files")
    out, _ = rig.zsx(*command, "--dry-run")
    assert "+++ /dev/null\n@@ -1,1 +0,0 @@\n-x\n" in out and "is not covered. These ran:\n  ls -a" in out
    assert "--yes" in rig.zsx(*command, status=2)[1]
    for answer, status in ((b"n\n", 130), (b"y\n", 0)):
        assert (len(prompts(rig)), tree(rig.project)) == (2, {"a": b"x\n"})
        keyboard, terminal = pty.openpty()
        os.write(keyboard, answer)
        assert "-x\n" in rig.zsx(*command, stdin=terminal, status=status)[1]
        os.close(keyboard)
        os.close(terminal)
    assert (len(prompts(rig)), tree(rig.project)) == (1, {})


def test_a_conflict_exits_1_and_changes_nothing(rig, session):
    (rig.project / "a").write_text("mine\n")
    told = rig.json("rewind", session, "--to", "1", "--files", "--yes", status=1)
    assert not told["applied"] and told["files"][0]["conflict"] == "something else has changed it"
    assert (len(prompts(rig)), tree(rig.project)) == (2, {"a": b"mine\n"})
    told = rig.json("rewind", session, "--to", "1", "--files-only", "--yes", "--force")
    assert (told["applied"], told["files"][0]["action"]) == (True, "remove")
    assert (len(prompts(rig)), tree(rig.project)) == (2, {})


def test_wrong_calls_say_what_to_do(rig):
    write(rig, "a", "x")
    rewind(rig, 1)
    write_claude(watched_folder())
    assert "zsx fork" in rig.zsx("rewind", CLAUDE_ID, "--to", "1", status=2)[1]
    assert "no prompt" in rig.zsx("rewind", rig.session, "--to", "1", status=2)[1]
    assert "--to N" in rig.zsx("rewind", rig.session, "--files", status=2)[1]
    assert "Leave out" in rig.zsx("rewind", rig.session, "--undo", "--to", "1", status=2)[1]
