"""`--worktree` and `zsx worktree`."""

import json
from pathlib import Path

import pytest

from tests.support.repositories import commit, git, write


@pytest.fixture(autouse=True)
def repository(project, need):
    need("git")
    commit(project, {"a": "one\n"})


def test_sessions_in_worktrees_belong_to_their_repository(rig, project):
    write(project, {"a": "changed\n"})
    rig.script("Needle one.", "Needle two.")
    out, said = rig.zsx("run", "--worktree", "--detach", "--json", "Tidy up")
    first = json.loads(out)
    assert first["worktree"]["branch"] == "zsx/tidy-up" and "1 uncommitted change" in said
    rig.zsx("wait", first["id"])
    rig.zsx("run", "Here")
    assert [line.split()[7] for line in rig.zsx("ls")[0].splitlines()[1:]] == ["project", "project"]
    assert len(rig.json("search", "needle", "--project", "project")) == 2
    assert rig.json("worktree", "rm", first["id"][:8])["kept_branches"] == []
    usage = rig.zsx("usage", "--by", "project", "--json")[0]
    assert str(project) in usage and first["cwd"] not in usage
    assert "--session" in rig.zsx("run", "--worktree", "--session", first["id"], "More", status=2)[1]


def test_deleting_a_session_leaves_its_work_to_be_found(rig, project):
    rig.script("Done.")
    session = rig.json("run", "--worktree", "Tidy up")
    tree = Path(session["worktree"]["path"])
    tip = commit(tree, {"a": "two\n"})
    write(tree, {"notes\x1b[2J": "mine"})
    assert f"stays, at {tree}" in rig.zsx("archive", session["id"])[1]
    assert f"stays, at {tree}. It has 1 uncommitted file" in rig.zsx("rm", session["id"], "--yes")[1]
    (listed,) = rig.json("worktree", "ls")
    assert (listed["status"], listed["title"], listed["has_work"]) == ("deleted", "Tidy up", True)
    assert listed["work"]["commits"] == [{"branch": "zsx/tidy-up", "tip": tip, "count": 1}]
    assert "1 uncommitted file, 1 unmerged commit" in rig.zsx("worktree")[0]
    said = rig.zsx("worktree", "rm", session["id"][:6], status=2, input="y\n")[1]
    assert "untracked  notes" in said and "Add --yes" in said and "\x1b" not in said and tree.exists()
    assert "Commits stay on zsx/tidy-up" in rig.zsx("worktree", "rm", session["id"][:6], "--yes")[0]
    assert not tree.exists() and git(project, "rev-parse", "zsx/tidy-up") == tip


def test_deleting_a_session_takes_a_worktree_that_holds_nothing(rig, project):
    rig.script("Done.")
    session = rig.json("run", "--worktree", "Tidy up")
    assert "Removed the worktree and the branch zsx/tidy-up" in rig.zsx("rm", session["id"], "--yes")[1]
    assert rig.json("worktree", "ls") == [] and git(project, "branch") == "* main"
    assert "needs a git repository" in rig.zsx("--worktree", status=2, cwd=project.parent)[1]
