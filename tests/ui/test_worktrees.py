"""Worktrees in the app, driven by keys."""

from functools import partial
from pathlib import Path

import pytest

from tests.support.repositories import commit, git, write
from tests.support.rig import WAIT_FOR_GO
from tests.ui import driver
from tests.ui.driver import NARROW, WIDE, write_config
from zsx.ui.desk import Launch


@pytest.fixture(autouse=True)
def repository(project, need):
    need("git")
    commit(project, {"a": "one\n", ".gitignore": "go\n"})


async def started(ui):
    await ui.until(lambda: ui.desk.session.id, "a session")
    return Path(ui.desk.session.worktree.path)


@pytest.mark.parametrize("size", [WIDE, NARROW])
async def test_one_key_gives_a_worktree_and_removing_it_asks(start, server, folders, project, size):
    write_config(folders, server, f'worktrees.setup = "echo fetched $((6*7)) [b]; {WAIT_FOR_GO}"')
    server.script("Done.")
    async with start(size=size) as ui:
        for undo in ("f8", "ctrl+n"):
            await ui.press("f8")
            await ui.see("It gets a git worktree", "new worktree")
            await ui.press(undo)
            await ui.lose("new worktree")
        await ui.press("escape", "w", *"Fix the login", "enter")
        tree = await started(ui)
        await ui.see("zsx/fix-login", "setting up the worktree", "│ fetched 42 [b]")
        write(tree, {"go": "", "[b]notes": "mine"})
        await ui.idle()
        assert [place for place, _ in ui.desk.roster.groups()] == [(None, str(project))]
        assert ui.desk.blank.worktree is None
        for answer in ("enter", "x", "y"):
            if not ui.app.dialog:
                await ui.press("ctrl+u")  # the x has gone into the draft
                await ui.send("/remove-worktree")
            await ui.see("Lost for good", "untracked  [b]notes", "deleted too")
            assert tree.exists()
            await ui.press(answer)
        await ui.see("Removed the worktree and the branch", "works in the main checkout")
        assert not tree.exists() and git(project, "branch") == "* main"


async def test_a_failure_gives_the_prompt_back_and_delete_keeps_work(start, server, folders, monkeypatch):
    monkeypatch.setattr(driver, "Launch", partial(Launch, in_worktree=True))
    write_config(folders, server, 'worktrees.branch_prefix = "a b"')
    server.script("Done.")
    async with start() as ui:
        await ui.send("Tidy")
        await ui.see("no branch can start with", "new worktree")
        assert ui.draft == "Tidy"
        write_config(folders, server)
        await ui.press("enter")
        write(tree := await started(ui), {"a": "mine"})
        await ui.idle()
        await ui.send("/delete")
        await ui.press("y")
        await ui.see("Its worktree stays")
        assert (tree / "a").read_text() == "mine"


async def test_the_key_says_so_where_there_is_no_repository(start):
    async with start() as ui:
        await ui.send("/worktree ..")
        await ui.see("needs a git repository")
        assert ui.desk.blank.worktree is None


async def test_quitting_while_a_worktree_fails_to_be_made_keeps_the_prompt(start, project, folders):
    hook = project / ".git/hooks/post-checkout"
    hook.parent.mkdir(exist_ok=True)
    hook.write_text(f"#!/bin/sh\ncd {project}; {WAIT_FOR_GO}; exit 1\n")
    hook.chmod(0o755)
    async with start() as ui:
        await ui.press("f8")
        await ui.send("Tidy")
        await ui.see("Making the worktree")
        ui.app.exit()
        (project / "go").touch()
    async with start() as ui:
        assert ui.draft == "Tidy"
