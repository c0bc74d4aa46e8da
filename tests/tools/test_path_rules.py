from pathlib import Path

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from tests.tools.bench import make_files
from zsx.tools.permissions.policy import Policy


def action(bench, tool, path, **rules):
    extra = {"write": {"content": ""}, "grep": {"pattern": "x"}, "glob": {"pattern": "*"}}.get(tool, {})
    return bench.prepare(tool, path=path, **extra, **rules).verdict.action


@pytest.mark.parametrize(
    ("tool", "path", "ask_edit_plan_auto"),
    [
        ("read", "a", "allow allow allow allow"),
        ("grep", ".", "allow allow allow allow"),
        ("read", "../outside/a", "ask ask ask allow"),
        ("read", "../project-two/a", "ask ask ask allow"),
        ("read", "~/a", "ask ask ask allow"),
        ("glob", "door", "ask ask ask allow"),
        ("write", "a", "ask allow deny allow"),
        ("write", ".gitignore", "ask allow deny allow"),
        ("write", "door/a", "ask ask deny allow"),
        ("write", "door/../a", "ask ask deny allow"),
        ("write", ".git/config", "ask ask deny allow"),
        ("write", "sub/.GIT/hooks/x", "ask ask deny allow"),
        ("write", "sub/.zsx/x", "ask ask deny allow"),
        ("write", "hooks/x", "ask ask deny allow"),
    ],
)
def test_modes(bench, project, outside, tool, path, ask_edit_plan_auto):
    (project / "door").symlink_to(outside)
    (project / "hooks").symlink_to(".git/hooks")
    found = [action(bench, tool, path, mode=mode) for mode in ("ask", "edit", "plan", "auto")]
    assert found == ask_edit_plan_auto.split()


def test_plan_mode_ignores_allow_rules_and_denials_beat_them(bench):
    assert action(bench, "write", "a", mode="plan", allow=["edit"]) == "deny"
    assert bench.prepare("bash", mode="plan", allow=["bash"], command="ls").verdict.action == "deny"
    assert action(bench, "write", "a", allow=["write(a)"], deny=["edit(a)"]) == "deny"
    assert action(bench, "read", "a", deny=["edit(a)"]) == "allow"
    assert {action(bench, tool, "a", deny=["read"]) for tool in ("read", "grep", "glob", "write")} == {"deny"}


@pytest.mark.parametrize(
    ("pattern", "covered", "spared"),
    [
        (".env", ".env a/b/.env .ENV ../outside/.env a/../.env", ".env.example env"),
        ("*.pem", "a.pem x/.b.pem", "a.pem.txt"),
        ("secrets/", "secrets/a x/secrets/b/c", "secrets2/a"),
        ("src/**", "src/a src/b/c", "x/src/a"),
        ("./a", "a", "x/a"),
        ("a/**/z", "a/z a/b/c/z", "a/b"),
        ("**/key?", "key1 x/key2 ../outside/key3", "key"),
        ("~/.ssh/**", "../home/.ssh/id", ".ssh/id"),
        ("../outside/*", "../outside/a", "outside/a"),
        ("project", "x/project/a", "a"),
    ],
)
def test_denial_patterns(project, pattern, covered, spared):
    policy = Policy(project, "auto", (), [f"read({pattern})"])
    hidden = [name for name in f"{covered} {spared}".split() if policy.hides(Path(name))]
    assert hidden == covered.split()


def test_a_denial_matches_the_written_and_the_resolved_path(bench, project):
    make_files(project, {"real": "", "sub/.env": "", "other": ""})
    (project / ".env").symlink_to("real")
    (project / "alias").symlink_to("sub/.env")
    found = [action(bench, "read", path, deny=["read(.env)"]) for path in (".env", "alias", "real", "other")]
    assert found == ["deny", "deny", "deny", "allow"]


@pytest.mark.parametrize(
    ("rule", "path", "expected"),
    [
        ("edit(src/**)", "src/a/b", "allow"),
        ("write(src/**)", "src/a", "allow"),
        ("edit(src/**)", "src/../a", "ask"),
        ("edit(door/**)", "door/a", "ask"),
        ("edit(*.py)", "x/a.py", "allow"),
        ("edit(*.py)", "../outside/a.py", "ask"),
        ("edit(**)", ".git/config", "ask"),
        ("edit(.git/info/*)", ".git/info/exclude", "allow"),
        ("edit(~/notes/*)", "~/notes/a", "allow"),
        ("read(a)", "a", "ask"),
    ],
)
def test_grants(bench, project, outside, rule, path, expected):
    (project / "door").symlink_to(outside)
    assert action(bench, "write", path, mode="ask", allow=[rule]) == expected


_NAMES = st.lists(st.sampled_from([*"ab*?[]!()~ \\\n/é", "**", ".git", "../"]), min_size=1, max_size=6).map(
    "".join
)


@given(_NAMES, _NAMES, st.sampled_from(["read", "edit", "grep"]))
def test_always_allows_the_same_path_and_no_other(project, name, other, tool):
    path, other_path = (project / f"./{name}").resolve(), (project / f"./{other}").resolve()
    verdict = Policy(project, "ask", (), ()).judge_path(tool, path)
    assume(verdict.action == "ask")
    policy = Policy(project, "ask", verdict.always, ())
    assert policy.judge_path(tool, path).action == "allow"
    if not other_path.is_relative_to(path):
        assert policy.judge_path(tool, other_path) == Policy(project, "ask", (), ()).judge_path(
            tool, other_path
        )


def test_a_denial_counts_from_the_top_of_the_checkout_and_of_the_main_one(project, tmp_path):
    tree = tmp_path.resolve() / "tree"
    make_files(project, {".git/HEAD": "", ".git/worktrees/tree/commondir": "../..", "app/private/key": ""})
    make_files(tree, {".git": f"gitdir: {project}/.git/worktrees/tree"})
    for folder in (project / "app", tree):
        policy = Policy(folder, "auto", [], ["read(app/private/**)"])
        assert policy.hides(project / "app/private/key")
        assert not policy.hides(project / "app/public")
