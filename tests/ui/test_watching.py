"""Other agents' sessions in the app, as their files change."""

import os
import re
import time

import pytest

from tests.support.claude_session import ClaudeSession
from tests.ui.driver import NARROW, write_config


@pytest.mark.parametrize("poll", ["false", "true"])
async def test_a_session_is_followed_from_its_first_line_to_its_kill(start, folders, server, poll):
    write_config(folders, server, f"watch.poll = {poll}")
    async with start(watching=True) as ui:
        await ui.see("Type a task")
        claude = ClaudeSession()  # its folders are new too
        with claude.running() as process:
            claude.prompt("Migrate the [bold]orders[/]")
            await ui.see("1 working", "Watching 1 session")
            await ui.press("f4")
            await ui.see("› Migrate the [bold]orders[/]", "Claude Code", "waiting for the model")
            claude.call("c1", command="make migrate")
            await ui.see("● Bash make migrate")
            claude.set_status("waiting")
            await ui.see("1 needs you", "wants: make migrate", "in Claude Code")
            claude.set_status("busy")
            claude.result("c1").call("c2", "Read", file_path="/work/shop/db/schema.sql")
            await ui.lose("needs you")
            await ui.see("▸ Bash make migrate", "● Read db/schema.sql")
            process.kill()
            await ui.see("The agent stopped during this turn.", "interrupted")
            assert "working" not in ui.text


async def test_a_subagent_opens_like_a_session_and_goes_on_live(start):
    claude = ClaudeSession().prompt("Audit").call("c1", "Agent", description="Find TODOs", prompt="Look")
    helper = claude.subagent("a1").prompt("Look for TODOs").call("s1", command="grep -r TODO")
    with claude.running():
        async with start(watching=True) as ui:
            await ui.see("1 working")
            await ui.press("f4")
            await ui.click("● Look for TODOs")
            await ui.see("subagent", "Bash grep -r TODO")
            helper.result("s1").reply("There are two.")
            await ui.see("There are two.")
            await ui.press("escape")
            await ui.see("› Audit")


@pytest.mark.prevents("stale index")
async def test_a_rewritten_file_is_shown_anew_and_a_vanished_one_leaves(start):
    claude, other = (
        ClaudeSession().turn("First"),
        ClaudeSession("/work/blog", at=time.time() - 60).turn("Other"),
    )
    kept = claude.path.read_bytes()
    claude.turn("Second thoughts")
    async with start(watching=True) as ui:
        await ui.click("First")
        await ui.see("› Second thoughts")
        os.truncate(claude.path, len(kept))
        await ui.lose("Second thoughts")
        await ui.see("› First")
        claude.path.unlink()
        await ui.see("“First” was hidden, or its file is gone")
        other.at = None
        other.turn("More")
        await ui.see("Type a task", "Other", "1 unread")


async def test_a_watched_session_takes_no_prompt_and_no_answer(start):
    claude = ClaudeSession().prompt("Migrate").call("c1", command="make migrate")
    before = claude.path.read_bytes()
    with claude.running("waiting"):
        async with start(watching=True, size=NARROW) as ui:
            await ui.see("1 needs you")
            await ui.press("f4")
            await ui.send("go on")
            await ui.see("Write to it in Claude Code")
            await ui.press("ctrl+t")
            await ui.see("show the session")
            await ui.press("y")
            await ui.see("Answer in Claude Code")
            assert (ui.draft, claude.path.read_bytes()) == ("go on", before)


async def test_two_sessions_that_edit_one_file_are_named(start):
    one, other = ClaudeSession().prompt("Fix the cart"), ClaudeSession().prompt("Tidy up")
    with one.running(), other.running():
        async with start(watching=True) as ui:
            one.edit("/work/shop/cart.py")
            await ui.see("2 working")
            assert "both edit" not in ui.text
            other.edit("/work/shop/cart.py")
            await ui.see("both edit cart.py")


async def test_a_long_first_scan_shows_its_progress_and_the_newest_first(start):
    for number in range(150):
        ClaudeSession(at=1_750_000_000 + number * 9).turn(f"Old {number}")
    ClaudeSession().turn("The newest")
    async with start(watching=True) as ui:
        await ui.see("The newest", "reading")
        await ui.press(*"typing")
        await ui.lose("reading")
        await ui.see("Watching 151 sessions", "› typing")


async def test_a_damaged_index_and_a_new_folder_in_config_are_taken_in_stride(
    start, folders, server, tmp_path
):
    claude = ClaudeSession().turn("First")
    ClaudeSession(root=tmp_path / "extra").turn("From elsewhere")
    async with start(watching=True) as ui:
        await ui.click("First")
        with ui.desk.sessions.watched.using_index(lambda index: index).transaction() as sql:
            sql.execute("DROP TABLE cursors")
        claude.turn("Second")
        await ui.see("› Second")
        write_config(folders, server, f'sources.claude.folders = ["{tmp_path}/extra"]')
        ui.app.on_settings_saved()
        await ui.see("From elsewhere", "› Second")


async def test_a_session_that_has_waited_for_days_is_listed(start):
    asking = ClaudeSession(at=1_750_000_000).prompt("Migrate").call("c1", command="make migrate")
    for number in range(6):
        ClaudeSession(at=1_760_000_000 + number).turn("Later")
    with asking.running("waiting"):
        async with start(watching=True) as ui:
            await ui.see("1 needs you", "wants: make migrate")


async def test_the_list_tells_projects_apart_and_says_what_is_out_of_sight(start):
    for number in range(12):
        ClaudeSession(f"/work/{number}/api").turn("Earlier")
    async with start(watching=True) as ui:
        await ui.see("11/api", "more")
        asking = ClaudeSession().prompt("Migrate").call("c1", command="make migrate")
        with asking.running("waiting"):
            await ui.until(lambda: re.search(r"↓ \d+ more +!1", ui.text))
