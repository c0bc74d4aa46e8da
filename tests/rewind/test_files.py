import os
import shutil
import stat
import sys

import pytest

from tests.rewind.conftest import edit, prompts, rewind, told, tree, undo, write
from tests.support.model_server import Call
from zsx.core import events as ev
from zsx.core.errors import Refusal
from zsx.core.values import Worktree
from zsx.sessions.changes.reading import read_changes
from zsx.sessions.rewinding import apply_rewind, plan_rewind

# Dies at the Nth file that it is about to write.
DYING = """
import os, signal, sys
from zsx.cli import main
from zsx.sessions.rewinding import files
left, write = int(sys.argv.pop(1)), files._write
def dying(file):
    global left
    left -= 1
    return write(file) if left else os.kill(os.getpid(), signal.SIGKILL)
files._write = dying
main()
"""


def conflicts(rig, number=1):
    plan = plan_rewind(rig.sessions, rig.session, number, "both")
    return {file.name: file.conflict for file in plan.files.conflicts}


def changes(rig):
    found = read_changes(rig.sessions, rig.sessions.runtime(rig.session), "edits").files
    return {file.path: [line for line in file.hunks.split("\n") if line[:1] in ("+", "-")] for file in found}


@pytest.mark.prevents("overreaching rewind")
def test_others_work_survives_and_their_edit_is_a_conflict_that_stops_everything(rig):
    (rig.project / "a").write_text("one\n")
    edit(rig, "a", "one", "two")
    write(rig, "c", "new")
    (rig.project / "b").write_text("mine")
    rewind(rig, 1, "both")
    assert tree(rig.project) == {"a": b"one\n", "b": b"mine"}
    undo(rig)
    (rig.project / "a").write_text("two\nand mine\n")
    before, head = tree(rig.project), rig.sessions.runtime(rig.session).seq
    with pytest.raises(Refusal, match=r"(?s)a: something else has changed it.*--skip-conflicts.*--force"):
        rewind(rig, 1, "both")
    assert (tree(rig.project), rig.sessions.runtime(rig.session).seq) == (before, head)
    rewind(rig, 1, "both", "force")
    assert tree(rig.project) == {"a": b"one\n", "b": b"mine"}
    undo(rig)
    assert tree(rig.project) == before
    assert rewind(rig, 1, "both", "skip").endswith("1 file was put back, 1 skipped.")
    assert tree(rig.project) == {"a": b"two\nand mine\n", "b": b"mine"}
    assert "rely on them:\na\n" in told(rig)


@pytest.mark.prevents("overreaching rewind")
def test_a_change_between_two_edits_is_a_conflict_only_for_a_rewind_past_it(rig):
    write(rig, "a", "one\n")
    (rig.project / "a").write_text("one\nmine\n")
    edit(rig, "a", "one", "two")
    assert conflicts(rig) == {"a": "something else changed it between the session's edits"}
    rewind(rig, 2, "both")
    assert tree(rig.project) == {"a": b"one\nmine\n"}


@pytest.mark.parametrize(
    "content",
    [b"one\r\ntwo\r\n", b"\xef\xbb\xbfone", b"caf\xe9 one\n", "\ufeffone".encode("utf-16-le"), b"\0\1", b""],
)
def test_every_byte_and_the_mode_come_back(rig, content):
    (path := rig.project / "a").write_bytes(content)
    path.chmod(0o751)
    write(rig, "a", "plain")
    rewind(rig, 1, "both")
    assert (path.read_bytes(), stat.S_IMODE(path.stat().st_mode)) == (content, 0o751)


def test_made_folders_go_if_empty_and_undo_makes_all_again(rig):
    (rig.project / "was").mkdir()
    for path in ("was/a", "new/deep/b", "new/c", "shared/d"):
        write(rig, path, "x")
    (rig.project / "shared/mine").touch()
    (rig.project / "new/c").chmod(0o750)
    before = tree(rig.project)
    rewind(rig, 1, "files")
    assert tree(rig.project) == {"was": None, "shared": None, "shared/mine": b""}
    undo(rig)
    assert tree(rig.project) == before and stat.S_IMODE((rig.project / "new/c").stat().st_mode) == 0o750
    assert len(prompts(rig)) == 4


def test_a_deleted_folder_is_a_conflict_and_force_makes_it_again(rig):
    (rig.project / "d").mkdir()
    (rig.project / "d/a").write_text("one")
    edit(rig, "d/a", "one", "two")
    shutil.rmtree(rig.project / "d")
    assert conflicts(rig) == {"d/a": "something else has removed it"}
    rewind(rig, 1, "both", "force")
    assert tree(rig.project) == {"d": None, "d/a": b"one"}
    undo(rig)
    assert tree(rig.project) == {}


@pytest.mark.parametrize(
    ("obstacle", "reason"),
    [
        ("linked folder", "symbolic link"),
        ("linked file", "symbolic link"),
        ("folder", "a folder stands"),
        ("file", "a file is in its path"),
        ("pipe", "no regular file"),
        ("read-only", "read-only"),
    ],
)
def test_what_stands_in_the_way_is_never_written_through(rig, tmp_path, obstacle, reason):
    (folder := rig.project / "d").mkdir()
    (path := folder / "a").write_text("one")
    edit(rig, "d/a", "one", "two")
    shutil.copytree(folder, elsewhere := tmp_path / "elsewhere")
    if obstacle == "read-only":
        path.chmod(0o444)
    elif obstacle in ("linked folder", "file"):
        shutil.rmtree(folder)
        folder.touch() if obstacle == "file" else folder.symlink_to(elsewhere)
    else:
        path.unlink()
        {"linked file": lambda at: at.symlink_to(elsewhere / "a"), "folder": os.mkdir, "pipe": os.mkfifo}[
            obstacle
        ](path)
    assert reason in conflicts(rig)["d/a"]
    with pytest.raises(Refusal, match=r"--skip-conflicts to rewind the rest\.$"):
        rewind(rig, 1, "both", "force")
    rewind(rig, 1, "both", "skip")
    assert (tree(elsewhere), prompts(rig)) == ({"a": b"two"}, [])


def test_a_removed_worktree_is_not_covered_though_its_place_is_taken(rig, tmp_path):
    (place := tmp_path.resolve() / "tree").mkdir()
    worktree = Worktree(path=str(place), branch="b", repository=str(rig.project), base="0")
    rig.session = "w" * 12
    started = ev.SessionStarted(str(place), "local/scripted", "auto", worktree=worktree)
    rig.sessions.log.append(rig.session, [started, ev.WorktreeSetUp()])
    write(rig, "a", "x")
    moved = ev.SystemNote("worktree_removed", "It works in the project now.", for_model=True)
    rig.sessions.log.append(rig.session, [ev.WorktreeRemoved(str(rig.project)), moved])
    (file,) = plan_rewind(rig.sessions, rig.session, 1, "both").files.uncovered
    assert "is gone" in file.reason
    rewind(rig, 1, "both")
    assert tree(place) == {"a": b"x"} and moved.message in told(rig)


def test_a_subagents_edits_go_back_and_its_commands_are_listed(rig):
    rig.script(Call("write", path="a", content="x"), Call("bash", command="touch b"), "Did it.", when="help")
    rig.turn("go", Call("task", prompt="help"), Call("bash", command="touch c"), "Done.")
    plan = plan_rewind(rig.sessions, rig.session, 1, "both")
    assert (plan.commands, plan.files.uncovered) == (["touch b", "touch c"], [])
    apply_rewind(rig.sessions, plan)
    assert (tree(rig.project), changes(rig)) == ({"b": b"", "c": b""}, {})


def test_a_file_that_changes_after_the_preview_stops_even_force(rig):
    write(rig, "a", "x")
    plan = plan_rewind(rig.sessions, rig.session, 1, "both")
    (rig.project / "a").write_text("unseen")
    with pytest.raises(Refusal, match="since the preview"):
        apply_rewind(rig.sessions, plan, "force")
    assert tree(rig.project) == {"a": b"unseen"}


def test_no_file_is_written_unless_its_old_bytes_are_logged(rig):
    (rig.project / "a").write_text("one")
    with rig.refusing("file_changed"):
        assert edit(rig, "a", "one", "two").outcome == "failed"
    assert tree(rig.project) == {"a": b"one"}


def test_an_edit_that_was_logged_and_never_made_is_no_conflict(rig, monkeypatch):
    write(rig, "a", "one")
    with monkeypatch.context() as patch:
        patch.setattr("zsx.tools.file_tools.save", lambda *_: os.close(-1))
        edit(rig, "a", "one", "two")
    assert len(rig.events(ev.FileChanged)) == 2
    edit(rig, "a", "one", "three")
    rewind(rig, 1, "both")
    assert tree(rig.project) == {}


@pytest.mark.parametrize(("dies_at", "next_step"), [("1", "again"), ("2", "again"), ("2", "undo")])
def test_a_rewind_that_is_killed_can_be_run_again_or_undone(rig, dies_at, next_step):
    (rig.project / "a").write_text("one")
    edit(rig, "a", "one", "two")
    write(rig, "d/b", "x")
    before = tree(rig.project)
    command = ("rewind", rig.session, "--to", "1", "--files", "--yes")
    rig.zsx(dies_at, *command, program=(sys.executable, "-c", DYING), status=-9)
    assert tree(rig.project) == before | ({"a": b"one"} if dies_at == "2" else {}) and len(prompts(rig)) == 2
    if next_step == "again":
        rewind(rig, 1, "both")
        assert (tree(rig.project), prompts(rig), changes(rig)) == ({"a": b"one"}, [], {})
    undo(rig)
    assert (tree(rig.project), len(prompts(rig))) == (before, 2)
    assert changes(rig) == {"a": ["-one", "+two"], "d/b": ["+x"]}


def test_changes_follow_every_kind_of_rewind(rig):
    (rig.project / "a").write_text("one\n")
    edit(rig, "a", "one", "two")
    edit(rig, "a", "two", "three")
    write(rig, "b", "x\n")
    everything, first = {"a": ["-one", "+three"], "b": ["+x"]}, {"a": ["-one", "+two"]}
    for what, expected in (("conversation", everything), ("files", first), ("both", first)):
        rewind(rig, 2, what)
        assert changes(rig) == expected
        undo(rig)
        assert changes(rig) == everything
    rewind(rig, 2, "both")
    edit(rig, "a", "two", "four")
    assert changes(rig) == {"a": ["-one", "+four"]}


@pytest.mark.parametrize("what", ["conversation", "files", "both"])
def test_a_review_gets_no_rewound_diff(rig, what):
    write(rig, "kept", "first")
    write(rig, "gone", "second")
    rewind(rig, 2, what)
    rig.configure(review={"enabled": True})
    rig.script('{"findings": []}', when="Review this change")
    write(rig, "late", "third")
    asked = rig.requests[-1].first_prompt
    assert "+first" in asked and "+third" in asked and "+second" not in asked


def test_a_forks_rewind_leaves_its_parents_edits_alone_while_the_parent_exists(rig, project):
    parent = rig.turn("make it", Call("write", path="a", content="the parent's"), "Done.")
    rig.sessions.log.fork(parent.id, parent.seq, child := "f" * 12)
    with pytest.raises(Refusal, match="forked from"):
        apply_rewind(rig.sessions, plan_rewind(rig.sessions, child, 1, "both"))
    rig.sessions.remove(parent.id)
    apply_rewind(rig.sessions, plan_rewind(rig.sessions, child, 1, "both"))
    assert not (project / "a").exists()
