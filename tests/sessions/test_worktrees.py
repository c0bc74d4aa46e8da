"""Making and removing worktrees, with real git."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.repositories import commit, git, session_in, write
from tests.support.rig import MODEL
from zsx.core import events as ev
from zsx.core.commands import RunShell
from zsx.core.errors import Refusal, UsageError, ZsxError
from zsx.sessions.worktrees.making import create_in_worktree, free_branch, short_name
from zsx.sessions.worktrees.records import all_made
from zsx.sessions.worktrees.removing import plan_removal, remove_worktree
from zsx.sessions.worktrees.wording import in_full


@pytest.fixture(autouse=True)
def repository(project, need):
    need("git")
    commit(project, {"a": "one\n", "src/b": "two\n", ".gitignore": ".env\nbuild/\n"})


def start(rig, task="Fix the login", cwd=None):
    rig.session = create_in_worktree(rig.sessions, cwd or rig.project, MODEL, "auto", task)
    return Path(rig.sessions.runtime(rig.session).worktree.path)


def branches(project):
    return git(project, "for-each-ref", "--format=%(refname:short)", "refs/heads").split()


def told(plan):
    return "\n".join(line for heading, lines in in_full(plan.risks, 9) for line in (heading, *lines))


def assert_nothing_is_left(rig, but=("main",)):
    assert branches(rig.project) == list(but)
    assert len(git(rig.project, "worktree", "list").splitlines()) == 1
    assert {path.name for path in rig.folders.worktrees.glob("*")} <= {"lock"}


def test_a_session_gets_a_private_worktree_and_keeps_its_subfolder(rig, project):
    write(project, {"a": "changed\n", "src/new/c": "untracked\n"})
    tree = start(rig, "Please fix the café's login!", project / "src/new")
    state = rig.turn("Go", "Done.")
    assert state.cwd == str(tree / "src/new") and (tree / "a").read_text() == "one\n"
    assert git(tree, "branch", "--show-current") == state.worktree.branch == "zsx/fix-cafes-login"
    assert (state.worktree.base, tree.name) == (git(project, "rev-parse", "HEAD"), project.name)
    assert tree.parent.stat().st_mode & 0o777 == 0o700 and tree.is_relative_to(rig.folders.data)
    assert "2 uncommitted changes" in state.warnings[0]
    assert "on the branch zsx/fix-cafes-login" in rig.events(ev.SystemPromptSet)[0].text


@given(st.text(), st.lists(st.sampled_from(["zsx/a", "ZSX/A-2", "zsx/a-3/x", "zsx/ab"])))
def test_any_prompt_gives_a_plain_name_that_is_free(prompt, taken):
    name = short_name(prompt)
    assert 0 < len(name) <= 32 and all(word.isalnum() and word.isascii() for word in name.split("-"))
    free = free_branch("zsx/a", taken)
    assert not any(other.lower() == free or other.startswith(f"{free}/") for other in taken)


def test_several_at_once_do_not_collide(rig, project):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: create_in_worktree(rig.sessions, project, MODEL, "ask", "Tidy"), range(4)))
    assert branches(project) == ["main", "zsx/tidy", "zsx/tidy-2", "zsx/tidy-3", "zsx/tidy-4"]
    assert all(Path(made.worktree.path, "a").exists() for made in all_made(rig.folders))


def test_the_users_filters_run_in_their_environment(rig, project, monkeypatch):
    commit(project, {".gitattributes": "a filter=big\n"})
    git(project, "config", "filter.big.smudge", 'echo "$GIT_LFS_NOTE$GIT_LITERAL_PATHSPECS"')
    monkeypatch.setenv("GIT_LFS_NOTE", "fetched")
    monkeypatch.setenv("GIT_DIR", "/nowhere")
    assert (start(rig) / "a").read_text() == "fetched\n"


@pytest.mark.parametrize(
    ("table", "problem"),
    [
        *(({"branch_prefix": bad}, "branch_prefix") for bad in ("a b/", "-x", "/x", "a\0", "main/")),
        ({"folder": "trees"}, "starts with / or ~"),
        ({"folder": "{}/trees"}, "inside the repository"),
        ({"folder": "{}/../home/zsx/config.toml"}, "Cannot make a worktree"),
    ],
)
def test_bad_settings_are_named_and_leave_nothing(rig, project, table, problem):
    rig.configure(worktrees={key: value.format(project) for key, value in table.items()})
    with pytest.raises(UsageError, match=problem):
        start(rig)
    assert_nothing_is_left(rig)


def test_no_repository_no_commit_and_no_git(rig, project, monkeypatch):
    (other := project.parent / "other").mkdir()
    with pytest.raises(UsageError, match="needs a git repository"):
        start(rig, cwd=other)
    git(other, "init", "-q")
    with pytest.raises(UsageError, match="has none yet"):
        start(rig, cwd=other)
    monkeypatch.setenv("PATH", str(other))
    with pytest.raises(ZsxError, match="git is not installed"):
        start(rig)


def test_a_late_failure_leaves_nothing(rig, project):
    with rig.refusing("session_started"), pytest.raises(ZsxError, match="no room"):
        start(rig)
    assert_nothing_is_left(rig)
    write(project, {".git/hooks/post-checkout": "#!/bin/sh\necho no way >&2; exit 1\n"})
    (project / ".git/hooks/post-checkout").chmod(0o755)
    with pytest.raises(ZsxError, match="no way"):
        start(rig)
    assert_nothing_is_left(rig)
    assert rig.sessions.own_runtimes() == []


def test_merged_work_goes_without_a_question_and_everyone_is_told(rig, project):
    tree = start(rig, cwd=project / "src")
    commit(tree, {"a": "merged\n", ".env": "x"})
    git(project, "merge", "-q", "zsx/fix-login")
    plan = plan_removal(rig.sessions, rig.session)
    assert not plan.needs_yes and "Ignored files went too: .env" in str(remove_worktree(rig.sessions, plan))
    assert_nothing_is_left(rig)
    state = rig.turn("More", "Done.")
    assert (state.cwd, state.worktree, state.mode) == (str(project / "src"), None, "ask")
    assert "this turn works in the main checkout" in state.warnings[-1]
    assert "works in the main checkout" in str(rig.requests[-1].body)
    assert len(rig.turn("Again", "Done.").warnings) == 1


def edit_hidden(tree):
    git(tree, "update-index", "--assume-unchanged", "a")
    write(tree, {"a": "hidden\n"})


def stage(tree):
    write(tree, {"a": "staged\n"})
    git(tree, "add", "a")


def nest(tree):
    (tree / "build").mkdir()
    commit(tree / "build", {"x": "x"})


def merge(tree):
    git(tree, "tag", "side", git(tree, "commit-tree", "-p", "HEAD", "-m", "Side", "HEAD^{tree}"))
    git(tree, "merge", "--no-ff", "--no-commit", "side")


@pytest.mark.parametrize(
    ("work", "words"),
    [
        (lambda tree: write(tree, {"a": "new\n"}), "modified   a"),
        (lambda tree: write(tree, {"deep/[é]": ""}), "untracked  deep/[é]"),
        (lambda tree: (tree / "a").unlink(), "deleted    a"),
        (stage, "staged     a"),
        (edit_hidden, "modified   a"),
        (nest, "untracked  build/"),
        (merge, "the merge that is under way"),
    ],
)
def test_uncommitted_work_needs_a_yes_that_knew_of_it(rig, project, work, words):
    git(project, "config", "status.showUntrackedFiles", "no")
    tree = start(rig)
    before = plan_removal(rig.sessions, rig.session)
    work(tree)
    with pytest.raises(Refusal, match="changed after it was checked"):
        remove_worktree(rig.sessions, before)
    plan = plan_removal(rig.sessions, rig.session)
    assert plan.needs_yes and f"Lost for good\n{words}" in told(plan)
    remove_worktree(rig.sessions, plan)
    assert_nothing_is_left(rig)


def test_a_yes_does_not_cover_what_a_job_writes_as_it_is_stopped(rig):
    tree = start(rig)
    rig.send(RunShell("trap 'echo more >> a; exit' TERM; echo some >> a; echo ready; sleep 300 & wait"))
    rig.wait(lambda state: "ready" in str(state.live.job_output))
    plan = plan_removal(rig.sessions, rig.session)
    with pytest.raises(Refusal, match="changed after it was checked"):
        remove_worktree(rig.sessions, plan)
    assert plan.is_at_work and (tree / "a").read_text() == "one\nsome\nmore\n"


@pytest.mark.parametrize("is_deleted_by_hand", [False, True])
def test_no_unmerged_commit_is_ever_lost(rig, project, is_deleted_by_hand):
    git(project, "branch", "older")
    tree, tips = start(rig), []
    for move in (["zsx/fix-login"], ["--detach", "main"], ["-b", "idea", "main"], ["--detach", "main"]):
        git(tree, "checkout", "-q", "older")
        git(tree, "checkout", "-q", *move)
        tips.append(commit(tree, {"a": str(len(tips))}))
    if is_deleted_by_hand:
        shutil.rmtree(tree)
        assert f"zsx worktree rm {rig.session[:8]}" in rig.turn("Go").outcome_detail
    plan = plan_removal(rig.sessions, rig.session)
    assert plan.needs_yes and "1 commit on idea" in told(plan) and "Lost" not in told(plan)
    kept = remove_worktree(rig.sessions, plan).kept_branches
    assert sorted(git(project, "rev-parse", *kept).split()) == sorted(tips)
    assert_nothing_is_left(rig, sorted(["main", "older", *kept]))


def test_work_in_a_submodule(rig, project):
    (library := project.parent / "library").mkdir()
    commit(library, {"x": "x\n"})
    submodule = ("-c", "protocol.file.allow=always", "submodule")
    git(project, *submodule, "add", "-q", str(library), "lib")
    git(project, "config", "-f", ".gitmodules", "submodule.lib.ignore", "all")
    commit(project, {})
    tree = start(rig)
    write(tree, {"lib/stray": ""})
    assert "untracked  lib/" in told(plan_removal(rig.sessions, rig.session))
    (tree / "lib/stray").unlink()
    git(tree, *submodule, "update", "-q", "--init")
    assert not plan_removal(rig.sessions, rig.session).needs_yes
    git(tree / "lib", "checkout", "-qb", "mine")
    commit(tree / "lib", {"x": "mine\n"})
    git(tree / "lib", "checkout", "-q", "HEAD~")
    write(tree, {"lib/x": "dirty\n"})
    plan = plan_removal(rig.sessions, rig.session)
    assert "1 unpushed commit in the submodule lib\nmodified   lib/x" in told(plan)
    remove_worktree(rig.sessions, plan)
    assert_nothing_is_left(rig)


def test_what_is_not_zsxs_alone_is_never_removed(rig, project):
    tree = start(rig)
    own, plan = rig.session, plan_removal(rig.sessions, rig.session)

    def refused(why):
        with pytest.raises(Refusal, match=why):
            remove_worktree(rig.sessions, plan)
        assert (tree / "a").exists()

    guest = rig.start(cwd=tree / "src")
    refused("works in it too")
    rig.sessions.archive(guest, "done")
    git(project, "worktree", "lock", str(tree))
    refused("locked")
    git(project, "worktree", "unlock", str(tree))
    git(project, "worktree", "add", "-q", str(tree / "build/inner"))
    refused("Another worktree is inside")
    shutil.rmtree(tree)
    write(tree, {"a": "the user's"})
    refused("no longer a worktree")
    shutil.rmtree(tree)
    assert "gone already" in str(remove_worktree(rig.sessions, plan_removal(rig.sessions, own)))
    with pytest.raises(UsageError, match="no worktree that zsx made"):
        plan_removal(rig.sessions, session_in(rig.sessions.log, project, own_worktree=True)[0])


def test_one_whose_repository_is_gone_stays_until_the_user_deletes_it(rig, project):
    tree = start(rig)
    shutil.rmtree(project)
    with pytest.raises(Refusal, match="delete it yourself"):
        plan_removal(rig.sessions, rig.session)
    shutil.rmtree(tree)
    remove_worktree(rig.sessions, plan_removal(rig.sessions, rig.session))
    assert all_made(rig.folders) == []


def test_a_repository_deep_in_an_ignored_folder_is_work(rig):
    nested = start(rig) / "build/deps/library"
    nested.mkdir(parents=True)
    commit(nested, {"unpushed": "work\n"})
    assert "build/deps/library/" in [
        file.path for file in plan_removal(rig.sessions, rig.session).risks.files
    ]
