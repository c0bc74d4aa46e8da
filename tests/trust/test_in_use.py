import os
import pty
import shlex
from pathlib import Path

import pytest

from tests.support.model_server import Call
from tests.support.repositories import commit, write
from tests.support.rig import MODEL, ZSX, until
from tests.ui.driver import running
from zsx.agent.configuration import layers_at
from zsx.sessions.trusting import trust
from zsx.sessions.worktrees.making import create_in_worktree

FILE = ".zsx/config.toml"
RULES = 'permissions = {allow = ["bash(touch *)"], deny = ["read(secret)"]}\n'


def give_trust(rig):
    trust(rig.folders, layers_at(rig.folders, rig.project))


def test_a_run_denies_at_once_and_allows_only_after_trust(rig):
    write(rig.project, {FILE: RULES, "secret": "x"})
    rig.script(Call("read", path="secret"), *[Call("bash", command="touch made"), "Done."] * 2)
    assert rig.zsx("run", "go")[1].count("is not trusted") == 1
    assert all(output.startswith("Denied") for output in rig.outputs(rig.adopt()))
    shown, refusal = rig.zsx("trust", status=2)
    assert 'permissions.allow = ["bash(touch *)"]' in shown and "--yes" in refusal
    assert rig.json("trust", "--yes")["trusted"]
    rig.turn("again")
    assert (rig.project / "made").exists()
    assert rig.json("trust", "--revoke")["waiting"][0]["key"] == "permissions.allow"


def test_one_warning_for_each_content_and_every_run_says_it(rig):
    write(rig.project, {FILE: RULES})
    rig.turn("one", "Done.")
    rig.script("Done.")
    assert rig.zsx("run", "--session", rig.session, "two")[1].count("is not trusted") == 1
    assert len(rig.notes("warning")) == 1
    write(rig.project, {FILE: RULES + "# changed"})
    rig.turn("three", "Done.")
    assert len(rig.notes("warning")) == 2


def test_a_yes_on_a_terminal_trusts_what_was_shown(rig):
    write(rig.project, {FILE: RULES})
    keyboard, terminal = pty.openpty()
    process = rig.spawn("trust", stdin=terminal)
    assert process.stderr.read(9) == "Trust it?"
    write(rig.project, {FILE: 'mode = "auto"\n' + RULES})
    os.write(keyboard, b"y\n")
    assert process.wait() == 0 and not layers_at(rig.folders, rig.project).is_trusted
    write(rig.project, {FILE: RULES})
    assert layers_at(rig.folders, rig.project).is_trusted
    os.close(keyboard)
    os.close(terminal)


def test_a_sessions_tools_cannot_trust(rig):
    write(rig.project, {FILE: RULES})
    lines = (f"{start}{shlex.join(ZSX)} trust --yes" for start in ("", "env -u ZSX_SESSION "))
    rig.turn("go", *(Call("bash", command=line) for line in lines), "Done.")
    assert ["cannot change trust" in output for output in rig.outputs()] == [True, True]
    assert not layers_at(rig.folders, rig.project).is_trusted


def test_a_broken_file_stops_turns_but_not_the_list(rig):
    write(rig.project, {FILE: "permissions.deny = ["})
    assert f"{FILE}: is not valid TOML" in rig.zsx("run", "go", status=2)[1]
    assert rig.json("ls") == [] and rig.requests == []


def test_config_shows_what_is_in_force_and_sets_the_users_own(rig):
    write(rig.project, {FILE: "limits.max_steps = 5"})
    assert "overrides" in rig.zsx("config", "set", "limits.max_steps", "50")[1]
    assert rig.json("config", "get", "limits.max_steps") == 5
    assert layers_at(rig.folders, rig.project).users.limits.max_steps == 50


@pytest.mark.detached
def test_the_set_up_and_notify_commands_run_once_they_are_trusted(rig):
    told = rig.project.parent / "told"
    commit(rig.project, {FILE: f'worktrees.setup = "touch ready"\nnotify.command = "touch {told}"'})
    rig.session = create_in_worktree(rig.sessions, rig.project, MODEL, "auto", "go")
    ready = Path(rig.turn("go", "Done.").cwd, "ready")
    assert not ready.exists()
    give_trust(rig)
    rig.turn("again", "Done.")
    assert ready.exists() and until(told.exists)


async def test_the_app_shows_what_waits_and_trusts_only_on_a_yes(rig):
    write(rig.project, {FILE: 'mode = "edit"\ntheme = "zsx-light"\nnotify.command = "say [/"'})
    async with running(rig.folders, rig.project) as screen:
        await screen.see("waits for your trust: mode, notify", "ask mode")
        assert screen.desk.palette.theme.name == "zsx-light"
        await screen.send("/trust")
        await screen.see('notify.command = "say [/"')
        await screen.press("h", "y")
        assert not layers_at(rig.folders, rig.project).is_trusted
        assert screen.draft == "hy"
        await screen.press("ctrl+u")
        await screen.send("/trust")
        await screen.press("y")
        await screen.see("edit mode")
        await screen.lose("waits for your trust")
        (other := rig.project.parent / "other").mkdir()
        await screen.send(f"/new {other}")
        await screen.see("ask mode")


async def test_the_app_opens_beside_a_broken_file_and_says_so(rig):
    write(rig.project, {FILE: "mod = 1"})
    async with running(rig.folders, rig.project) as screen:
        await screen.until(
            lambda: "unknown key mod" in " ".join(screen.text.split()), "the error, wherever it wraps"
        )
