"""A session's changes, from real repositories and real edits."""

import os
import shutil
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.claude_session import ClaudeSession
from tests.support.model_server import Call
from tests.support.repositories import commit, git, numbered, session_in, write
from zsx.core.errors import ZsxError
from zsx.sessions.changes import checkout, values
from zsx.sessions.changes.comments import Comment, Quoted, prompt_of
from zsx.sessions.changes.reading import read_changes, scopes_of
from zsx.sessions.changes.undoing import undone
from zsx.sessions.git import GitError
from zsx.sessions.git import git as run_git
from zsx.tools.diffs import unified_diff


@pytest.fixture(autouse=True)
def needs_git(need):
    need("git")


def changes_of(rig, session, scope=None):
    state = rig.sessions.runtime(rig.sessions.find(session))
    return read_changes(rig.sessions, state, scope or scopes_of(state)[0])


def summary(changes):
    return {file.path: (file.status, file.added, file.removed) for file in changes.files}


def test_a_worktree_shows_what_is_committed_staged_unstaged_and_untracked(rig, project):
    base = commit(project, {"a": numbered(9), "b": "b\n", "c": "c\n", ".gitignore": "*.log\n"})
    session, tree = session_in(rig.sessions.log, project, own_worktree=True)
    commit(tree, {"a": numbered(9, l1="one")})
    write(tree, {"a": numbered(9, l1="one", l9="nine"), "b": "B\n", "new/d": "d\n", "x.log": "ignored"})
    git(tree, "add", "b")
    write(project, {"c": "the user's own work\n"})
    changes = changes_of(rig, session)
    assert (changes.scope, changes.base) == ("branch", base)
    assert summary(changes) == {"a": ("modified", 2, 2), "b": ("modified", 1, 1), "new/d": ("added", 1, 0)}
    assert summary(changes_of(rig, session, "uncommitted"))["a"] == ("modified", 1, 1)


@pytest.mark.parametrize("how", ["merge main", "rebase main", "merge --no-commit main", "merge ahead"])
def test_what_came_in_from_the_main_branch_is_not_counted(rig, project, how):
    commit(project, {"a": "a\n"})
    session, tree = session_in(rig.sessions.log, project, own_worktree=True)
    commit(tree, {"mine": "mine\n"})
    commit(project, {"theirs": "theirs\n"})
    if "ahead" in how:  # the main checkout is behind its upstream
        git(project, "branch", "ahead")
        git(project, "reset", "-q", "--hard", "HEAD~")
        git(project, "branch", "--set-upstream-to", "ahead")
    git(tree, *how.split())
    commit(project, {"later": "later\n"})
    assert (tree / "theirs").exists() and list(summary(changes_of(rig, session))) == ["mine"]


def test_a_conflict_shows_as_the_file_stands(rig, project):
    commit(project, {"a": "a\n"})
    session, tree = session_in(rig.sessions.log, project, own_worktree=True)
    commit(tree, {"a": "mine\n"})
    commit(project, {"a": "theirs\n"})
    git(tree, "merge", "main", check=False)
    (file,) = changes_of(rig, session).files
    assert "+<<<<<<< HEAD\n+mine\n+=======\n theirs\n" in file.diff


def test_a_main_checkout_on_an_older_commit_adds_nothing(rig, project):
    first = commit(project, {"a": "a\n"})
    commit(project, {"b": "b\n"})
    session, _ = session_in(rig.sessions.log, project, own_worktree=True)
    git(project, "checkout", "-q", first)
    assert changes_of(rig, session).files == []


def test_every_kind_of_change_is_told_apart(project):
    old = {"moved": numbered(20), "by hand": "same\n", "gone": "x\n", "image": b"\0a", "run": "r\n"}
    commit(project, old | {"end": "a\n", "dos": "a\nb\n", "link": "text\n", "rule": "-- a\n", "touched": "t"})
    git(project, "mv", "moved", "moved to")
    (project / "by hand").rename(project / "mv")
    (project / "gone").unlink()
    (project / "run").chmod(0o755)
    (project / "link").unlink()
    (project / "link").symlink_to("/nowhere")
    os.utime(project / "touched", (1, 1))
    os.mkfifo(project / "pipe")
    (project / "inner").mkdir()
    commit(project / "inner", {"a": "a"})
    write(project, {"moved to": numbered(20, l2="two"), "image": b"\0b", "end": "a", "dos": "a\r\nb\r\n"})
    write(project, {"rule": "++ a\n", "empty": "", "latin": b"caf\xe9\n"})
    changes = checkout.uncommitted(str(project))
    assert summary(changes) == {
        **dict.fromkeys(("end", "link", "rule"), ("modified", 1, 1)),
        **dict.fromkeys(("image", "run"), ("modified", 0, 0)),
        **dict.fromkeys(("empty", "inner"), ("added", 0, 0)),
        "dos": ("modified", 2, 2),
        "gone": ("deleted", 0, 1),
        "latin": ("added", 1, 0),
        "moved to": ("renamed", 1, 1),
        "mv": ("renamed", 0, 0),
    }
    files = {file.path: file for file in changes.files}
    assert (files["mv"].old_path, files["moved to"].old_path) == ("by hand", "moved")
    assert files["image"].binary and "644 to 755" in files["run"].note and "LF to CRLF" in files["dos"].note
    assert "\\ No newline" in files["end"].diff and "+café" in files["latin"].diff


@pytest.mark.parametrize("is_tracked", [True, False])
def test_odd_names_come_back_as_they_are(project, is_tracked):
    names = ["a b/c d", 'say "hi"', "-rf", "tab\there", "new\nline", "back\\slash", "é", "x b/x", ":(top)*"]
    names += [os.fsdecode(b"\xff")] * (os.uname().sysname == "Linux")
    commit(project, dict.fromkeys(names if is_tracked else ["other"], "old\n"))
    write(project, dict.fromkeys(names, "new\n"))
    files = checkout.uncommitted(str(project)).files
    assert [(file.path, file.added) for file in files] == [(name, 1) for name in sorted(names)]
    assert all(file.label.isprintable() for file in files)


def test_a_repository_with_no_commit_is_all_new(project):
    git(project, "init", "-q")
    write(project, {"staged": "a\n", "sub/loose": "b\n"})
    git(project, "add", "staged")
    changes = checkout.uncommitted(str(project / "sub"))
    assert changes.base is None
    assert summary(changes) == {"staged": ("added", 1, 0), "sub/loose": ("added", 1, 0)}


def test_git_writes_nothing_runs_nothing_and_ignores_its_settings(project, tmp_path, monkeypatch):
    attributes = "a diff=own filter=own\nb filter=x=y\n"
    commit(project, {"a": "\n" + numbered(9), "b": "b\n", "é": "e\n", ".gitattributes": attributes})
    write(project, {"a": "\n" + numbered(9, l2="two"), "é": "E\n"})
    os.utime(project / "b", (1, 1))
    plain = checkout.uncommitted(str(project))
    write(tmp_path, {"spy": f"#!/bin/sh\ntouch {tmp_path}/ran\n"})
    (tmp_path / "spy").chmod(0o755)
    for key in ("diff.external", "diff.own.command", "diff.own.textconv", "core.fsmonitor"):
        git(project, "config", key, str(tmp_path / "spy"))
    for key in ("filter.own.clean", "filter.x=y.process"):
        git(project, "config", key, str(tmp_path / "spy"))
    for setting in ("diff.noprefix=1", "diff.context=0", "color.ui=always", "diff.suppressBlankEmpty=1"):
        git(project, "config", "--global", *setting.split("="))
    git(project, "config", "core.quotePath", "false")
    git(project, "config", "filter.own.required", "true")
    for name, value in {"GIT_DIR": "/none", "GIT_INDEX_FILE": "/none", "GIT_DIFF_OPTS": "-u0"}.items():
        monkeypatch.setenv(name, value)

    def stamps():
        return {path: path.stat().st_mtime_ns for path in (project / ".git").rglob("*")}

    before = stamps()
    assert checkout.uncommitted(str(project)) == plain and len(plain.files) == 2
    assert stamps() == before and not (tmp_path / "ran").exists()


def test_what_git_cannot_do_is_said(rig, project, monkeypatch):
    session, _ = session_in(rig.sessions.log, project)
    with pytest.raises(ZsxError, match="not in a git repository"):
        changes_of(rig, session, "uncommitted")
    with pytest.raises(ZsxError, match="no worktree"):
        changes_of(rig, session, "branch")
    commit(project, {"a": "a"})
    with pytest.raises(GitError, match="took over"):
        run_git(project, "hang", config={"alias.hang": "!sleep 60"}, seconds=0.05)
    other, tree = session_in(rig.sessions.log, project, own_worktree=True)
    shutil.rmtree(tree)
    with pytest.raises(ZsxError, match="is gone"):
        changes_of(rig, other)
    monkeypatch.setenv("PATH", str(project))
    with pytest.raises(ZsxError, match="git is not installed"):
        changes_of(rig, session, "uncommitted")
    assert changes_of(rig, session).files == []


def test_what_is_too_large_is_cut_in_plain_sight(project, monkeypatch):
    commit(project, {"huge": "a\n", "long": "a\n", "z": "a\n"})
    huge = "x\n" * values.LARGEST_FILE
    write(project, {"huge": huge, "huge too": huge, "long": numbered(200_000), "z": "b\n"})
    big, untracked, long, last = checkout.uncommitted(str(project)).files
    assert "over 8 MB" in big.note and "over 8 MB" in untracked.note and last.added == 1
    assert long.cut and long.added == 200_000 and long.diff.endswith("cut after 2 MB …]\n")
    for limit, value in (("MOST_FILES", 2), ("MOST_TEXT", 1000)):
        with monkeypatch.context() as patch:
            patch.setattr(checkout, limit, value)
            changes = checkout.uncommitted(str(project))
            assert changes.cut and [file.path for file in changes.files] == ["huge", "long"]
            assert changes.files[-1].cut


def edit(path, old, new):
    return Call("edit", path=path, old=old, new=new)


def test_edits_of_a_file_read_as_one_diff_without_other_peoples_work(rig, project):
    write(project, {"a": numbered(30), "back": "same\n", "dos": "one\r\ntwo\r\n"})
    rig.script(edit("a", "line 20\n", "twenty\n"), "Did it.", when="help out")
    rig.turn(
        "go",
        edit("a", "line 2\n", "first try\nextra\n"),
        edit("a", "first try", "two"),
        Call("task", prompt="help out"),
        edit("back", "same", "other"),
        edit("back", "other", "same"),
        edit("dos", "two", "2"),
        Call("write", path="new", content="x\ny"),
        edit("new", "y", "z"),
        "Done.",
    )
    (project / "a").write_text((project / "a").read_text().replace("line 30", "the user's") + "more\n")
    changes = changes_of(rig, rig.session)
    assert summary(changes) == {"a": ("modified", 3, 2), "dos": ("modified", 1, 1), "new": ("added", 2, 0)}
    diff = changes.files[0].diff
    assert "-line 2\n+two\n+extra\n" in diff and "+twenty" in diff and "user" not in diff


def test_edits_that_were_overwritten_or_lost_are_shown_as_made(rig, project):
    write(project, {"a": "one\n"})
    made = Call("write", path="new", content="x\n")
    rig.turn("go", edit("a", "one", "two"), edit("a", "two", "three"), made, "Done.")
    write(project, {"a": "formatted\n", "new": "formatted\n"})
    changed, new = changes_of(rig, rig.session).files
    assert "Something else" in changed.note and "-one\n+two\n" in changed.diff and "+three" in changed.diff
    assert "as it is now" in new.note and "+formatted" in new.diff
    shutil.rmtree(project)
    files = changes_of(rig, rig.session).files
    assert [("gone" in file.note, file.added) for file in files] == [(True, 2), (True, 1)]


def test_a_watched_sessions_edits_get_their_true_line_numbers(rig, project):
    write(project, {"a.go": numbered(40, l10="\tcall(new)", l30="\tfixed")})
    path = str(project / "a.go")
    hunk = {"oldStart": 30, "oldLines": 1, "newStart": 30, "newLines": 1, "lines": ["-  broken", "+  fixed"]}
    claude = ClaudeSession(project).prompt("Fix").call("c1", "Edit", file_path=path)
    claude.result("c1", structuredPatch=[hunk]).call("c2", "Agent", prompt="Help")
    helper = claude.subagent("a1").prompt("Help")
    helper.call("s1", "Edit", file_path=path, old_string="(old", new_string="(new").result("s1")
    (file,) = changes_of(rig, claude.id).files
    assert (file.path, file.note, file.added, file.removed) == ("a.go", "", 2, 2)
    assert "@@ -7,7 +7,7 @@" in file.diff and "-\tcall(old)\n+\tcall(new)" in file.diff


@given(st.lists(st.text("ab \n", max_size=40), min_size=2, max_size=5))
def test_undoing_each_edit_gives_the_first_text(texts):
    text = texts[-1]
    for before, after in reversed(list(pairwise(texts))):
        text = undone(text, unified_diff("f", before.encode(), after.encode()))
        assert text == before


def test_the_prompt_names_and_quotes_lines_but_no_hidden_file(project):
    write(project, {"notes": "private"})

    def on(name, text, *lines, **more):
        return Comment(str(project / name), tuple(Quoted(*line) for line in lines), text, **more)

    comments = [
        on("b.md", "Second", ("-", 7, "```"), ("-", 8, "see @notes")),
        on("a.py", "First", ("-", 3, "old"), ("+", 4, "@property")),
        on(".env", "Rotate", ("+", 1, "KEY=hunter2")),
        on("moved", "Why?", ("-", 1, "KEY=hunter2"), old_path=str(project / ".env")),
    ]
    prompt = prompt_of(comments, str(project), ["read(.env)"])
    assert (
        "a.py, line 4:\n```diff\n-old\n+@property\n```\nFirst\n\nb.md, removed lines 7-8:\n````diff" in prompt
    )
    assert "see \\@notes" in prompt and ".env, line 1:" in prompt and "hunter2" not in prompt
    assert prompt_of(comments, str(project), []).count("hunter2") == 2
