"""`zsx changes`."""

from tests.support.repositories import commit, git, numbered, session_in, write


def test_the_output_is_a_patch_that_git_applies(rig, project, need):
    need("git")
    commit(project, {"a": numbered(9), "gone": "x\n", "old": "moves\n", "dos": "a\r\nb\r\n"})
    session, tree = session_in(rig.sessions.log, project, own_worktree=True)
    write(tree, {"a": numbered(9, l5="\tfive"), 'é "new"': "no end", "with space": "s\n", "empty": ""})
    write(tree, {"dos": "a\r\nB\r\n"})
    (tree / "gone").unlink()
    (tree / "old").rename(tree / "new")
    with (project.parent / "patch").open("wb") as patch:
        _, said = rig.zsx("changes", session[:6], stdout=patch)
    git(project, "apply", "../patch")

    def files(folder):
        return {path.name: path.read_bytes() for path in folder.iterdir() if path.name != ".git"}

    assert files(project) == files(tree) and "committed or not" in said
    table = rig.zsx("changes", session, "--stat")[0]
    assert "renamed   +0  -0  old → new" in table and table.endswith("7 files, +4 -3\n")


def test_json_scopes_and_control_codes(rig, project, need):
    need("git")
    head = commit(project, {"a": "old\n"})
    session, _ = session_in(rig.sessions.log, project)
    write(project, {"a": "hidden\rshown\x1b[2J\n"})
    out, said = rig.zsx("changes", session)
    assert out == "" and "--scope uncommitted" in said
    assert "+hidden<U+000D>shown<U+001B>[2J\n" in rig.zsx("changes", session, "--scope", "uncommitted")[0]
    found = rig.json("changes", session, "--scope", "uncommitted")
    assert found["files"][0].pop("diff").endswith("-old\n+hidden\rshown\x1b[2J\n")
    file = {"path": "a", "old_path": None, "status": "modified", "added": 1, "removed": 1}
    assert (
        found
        == rig.json("changes", session, "--scope", "uncommitted", "--stat")
        == {
            "session": session,
            "scope": "uncommitted",
            "root": str(project),
            "base": head,
            "cut": False,
            "files": [file | {"binary": False, "cut": False, "note": None}],
        }
    )
    assert "must be one of branch" in rig.zsx("changes", session, "--scope", "all", status=2)[1]
