"""The Changes dialog, driven by keys."""

import sqlite3
from contextlib import closing

import pytest

from tests.support.claude_session import ClaudeSession
from tests.support.repositories import commit, numbered, session_in, write
from tests.ui.driver import NARROW, WIDE, write_config
from zsx.sessions.changes.comments import unsent
from zsx.store.log import Log
from zsx.ui.changes import painting


@pytest.fixture
def work(folders, project, need):
    """A session in a worktree, where two files have changed."""
    need("git")
    commit(project, {"a.py": numbered(40), "b.py": "keep\ndrop\n"})
    with closing(Log(folders.database)) as log:
        session, tree = session_in(log, project, own_worktree=True)
    write(tree, {"a.py": numbered(40, l5="five [bold]", l35="thirty-five"), "b.py": "keep\n"})
    return session, tree


def at_cursor(ui):
    return next(line for line in ui.lines if "▌" in line).partition("▌")[2]


@pytest.mark.parametrize("size", [WIDE, NARROW])
async def test_comments_on_two_files_go_back_as_one_prompt(start, server, work, size):
    server.script("Will do.")
    async with start(session=work[0], size=size) as ui:
        await ui.press("f7")
        await ui.see("Its branch 2", "M a.py", "+2 −2", "5 + five [bold]")
        await ui.press("S")
        await ui.see("There is no comment to send")
        await ui.press("j", "enter", *"Spell [it] Six", "enter", "n", "v", "j", "j", "c", *"Why?", "enter")
        await ui.press("n", "c", *"Keep it", "enter")
        await ui.see("┃ Keep it", "3 comments")
        await ui.press("S")
        await ui.see("Will do.")
        assert server.requests[0].last.split("\n\n")[1:] == [
            "a.py, line 5:\n```diff\n+five [bold]\n```\nSpell [it] Six",
            "a.py, lines 35-36:\n```diff\n-line 35\n+thirty-five\n line 36\n```\nWhy?",
            "b.py, removed line 2:\n```diff\n-drop\n```\nKeep it",
        ]
        await ui.press("f7")
        await ui.see("Its branch 2")
        assert "┃" not in ui.text and len(server.requests) == 1


async def test_comments_are_taken_while_another_program_holds_the_database(start, folders, work):
    async with start(session=work[0]) as ui:
        await ui.press("f7")
        await ui.see("five")
        with closing(sqlite3.connect(folders.database, isolation_level=None)) as other:
            other.execute("BEGIN IMMEDIATE")
            await ui.press("c", *"One", "enter", "j", "c", *"Two", "enter")
            await ui.see("┃ One", "┃ Two", "2 comments")
    with closing(Log(folders.database)) as log:
        assert [comment.text for comment in unsent(log, work[0])] == ["One", "Two"]


async def test_comments_outlive_the_app_and_can_be_edited_and_deleted(start, work):
    async with start(session=work[0]) as ui:
        await ui.press("f7")
        await ui.see("five")
        await ui.press(
            "c", *"One", "enter", "j", "c", *"Dropped", "escape", "j", "c", *"Half typed", "ctrl+q"
        )
    async with start(session=work[0]) as ui:
        await ui.press("f7")
        await ui.see("┃ One", "┃ Half typed", "2 comments")
        await ui.press("enter", *" more", "enter")
        await ui.see("┃ One more", "2 comments")
        await ui.press("x")
        await ui.see("1 comment ")
        await ui.press("X")
        await ui.see("Delete 1 unsent comment?")
        await ui.press("n")
        await ui.see("five", "1 comment ")
        await ui.press("X", "y")
        await ui.see("five")
        assert "┃" not in ui.text and ui.desk.sessions.log.drafts() == {}


async def test_a_comment_follows_its_line_and_stays_in_sight_when_that_goes(start, server, work):
    session, tree = work
    server.script("Will do.")
    async with start(session=session) as ui:
        await ui.press("f7")
        await ui.see("five")
        await ui.press("j", "c", *"Moves", "enter", "tab", "c", *"Stays", "enter", "shift+tab")
        write(tree, {"a.py": "top\n" + numbered(40, l5="five [bold]"), "b.py": "keep\ndrop\n"})
        await ui.press("r")
        await ui.see("6 + five")
        assert "┃ Moves" in ui.lines[next(y for y, line in enumerate(ui.lines) if "6 + five" in line) + 1]
        await ui.click("b.py")
        await ui.see("Not in this diff, removed line 2: drop", "┃ Stays")
        await ui.press("S")
        await ui.see("Will do.")
        assert "a.py, line 6:" in server.requests[0].last and "Stays" in server.requests[0].last


async def test_a_denied_file_is_not_quoted_and_a_refused_prompt_keeps_its_comments(
    start, server, folders, work
):
    write_config(folders, server, 'providers.local.api_key_env = "NO_SUCH_KEY"')
    async with start(session=work[0]) as ui:
        await ui.press("f7")
        await ui.see("five")
        await ui.press("j", "c", *"Look", "enter", "S")
        await ui.see("NO_SUCH_KEY", "┃ Look")
    write_config(folders, server, 'permissions.deny = ["read(a.py)"]')
    server.script("Will do.")
    async with start(session=work[0]) as ui:
        await ui.press("f7", "S")
        await ui.see("Will do.")
        assert "a.py, line 5:" in server.requests[0].last and "five" not in server.requests[0].last


async def test_a_watched_sessions_comments_are_copied(start, project):
    write(project, {"notes.txt": "b\n"})
    claude = ClaudeSession(project).prompt("Rename it").edit(project / "notes.txt")
    async with start(watching=True) as ui:
        await ui.click("Rename it")
        await ui.press("f7")
        await ui.see("Its edits 1", "1 + b")
        await ui.press("j", "c", *"No", "enter", "S")
        await ui.see("paste it into Claude Code", "┃ No")
        assert ui.app.clipboard.endswith("notes.txt, line 1:\n```diff\n+b\n```\nNo")
        await ui.press("j", "t")
        claude.edit(project / "other.txt")
        await ui.see("Uncommitted –", "The session has gone on")
        await ui.press("t", "r")
        await ui.see("Its edits 2")


async def test_an_empty_scope_points_to_the_other(start, folders, project, work):
    with closing(Log(folders.database)) as log:
        session, _ = session_in(log, project)
    write(project, {"by a command": "made\n"})
    async with start(session=session) as ui:
        await ui.send("/changes")
        await ui.see("No file has changed.", "“Uncommitted” has 1 file. t switches.")
        await ui.press(*"jnpcvxGb", "tab", "t")
        await ui.see("whoever changed it", "1 + made")


async def test_a_long_diff_is_laid_out_only_where_it_shows_at_any_size(start, work, monkeypatch):
    session, tree = work
    write(tree, {"0.py": numbered(20_000, l2="wide " * 5000), "1.png": b"\0"})
    laid_out, lay_out = [], painting.lay_out_row
    monkeypatch.setattr(
        painting, "lay_out_row", lambda row, *rest: laid_out.append(row) or lay_out(row, *rest)
    )
    async with start(session=session) as ui:
        await ui.press("f7")
        await ui.see("+20,000", "24,000 more characters")
        await ui.press("G")
        await ui.see("20000 + line 20000")
        await ui.press("pageup", "pagedown", "k")
        assert "line 19999" in at_cursor(ui) and len(laid_out) < 300
        for size in ((24, 8), (30, 9), (200, 60)):
            await ui.pilot.resize_terminal(*size)
            await ui.press("g", "j", "c", "x", "enter", "tab", "c", "y", "enter", "shift+tab")
        await ui.press("tab")
        await ui.see("It is binary", "┃ yyy")
