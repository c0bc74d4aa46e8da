"""Several sessions on one screen."""

import json
import sqlite3
import threading
from contextlib import closing

import pytest

from tests.support.model_steps import Call, Fail, Say
from tests.ui.driver import NARROW, running, write_config
from zsx.sessions.outbox import Outbox


async def test_three_sessions_at_work_with_an_approval_and_the_cost_in_view(start, server, project):
    hold = threading.Event()
    server.script(Say("Migrating now.", hold=hold), when="migrate")
    server.script(Call("bash", command="touch made"), "Made it.", when="build")
    server.script("Docs are done.", when="docs")
    async with start() as ui:
        await ui.send("migrate")
        await ui.see("Migrating now.")
        await ui.press("ctrl+n")
        await ui.send("build")
        await ui.see("1 needs you", "1 working", "wants: touch made")
        await ui.until(lambda: "waiting" in ui.lines[-1] and "tools 1" in ui.lines[-1])
        assert "main 120" in ui.lines[-1] and "12%" in ui.lines[-1] and "$0.20" in ui.lines[-1]
        await ui.press("ctrl+n")
        await ui.send("docs")
        await ui.see("Docs are done.", "1 ● migrate", "2 ! build", "3 ○ docs")

        await ui.press("ctrl+t", "y")
        await ui.see("2 + build", "1 unread")
        assert (project / "made").exists()
        await ui.press("ctrl+right_square_bracket")
        await ui.see("Made it.", "2 ○ build", "─ new ─")
        await ui.press("ctrl+up")
        hold.set()
        await ui.see("1 ○ migrate", "today $0.80")


async def test_each_session_keeps_its_draft_also_over_a_restart(start, server):
    server.script("One.", "Two.")
    async with start() as ui:
        await ui.send("first")
        await ui.see("One.")
        await ui.press(*"half a thought", "ctrl+n")
        await ui.send("second")
        await ui.see("Two.")
        assert ui.draft == ""
        await ui.press(*"another", "f3")
        assert ui.draft == "half a thought"
        await ui.press("f4")
        assert ui.draft == "another"
    async with start() as ui:
        await ui.press("f4")
        await ui.see("One.")
        assert ui.draft == "half a thought"


async def test_a_queued_message_can_be_edited_and_then_steers(start, server):
    hold = threading.Event()
    server.script(Say("Working.", hold=hold), "Steered.")
    async with start() as ui:
        await ui.send("go")
        await ui.see("Working.")
        await ui.send("use tabs")
        await ui.see("queued: use tabs")
        await ui.press("up")
        await ui.lose("queued:")
        await ui.send(" please")
        await ui.see("queued: use tabs please")
        await ui.press("enter")
        await ui.see("steering: use tabs please")
        hold.set()
        await ui.see("Steered.")
        await ui.idle()
        assert server.requests[-1].last == "use tabs please"
        assert len(ui.desk.session.turn_durations_ms) == 1


async def test_ctrl_c_interrupts_a_retry_and_a_second_one_quits(start, server):
    server.script(Fail(429, "slow down", {"retry-after": "600"}))
    async with start() as ui:
        await ui.send("go")
        await ui.see("limited", "slow down")
        await ui.press("ctrl+c")
        await ui.idle()
        assert ui.desk.session.outcome == "cancelled"
        await ui.until(lambda: not ui.desk.sessions.hosts(ui.desk.session.id))
        await ui.press("x", "ctrl+c")
        assert ui.app.is_running and not ui.app._exit
        await ui.press("ctrl+c")
        assert ui.app._exit


async def test_quitting_asks_first_while_work_goes_on_and_the_session_comes_back(start, server):
    server.script(Call("bash", command="touch never"), "Back again.")
    async with start() as ui:
        await ui.send("go")
        await ui.see("wants: touch never")
        await ui.press("ctrl+q")
        await ui.see("Quitting stops")
        await ui.press("enter", "n")
        assert not ui.app._exit
        await ui.press("ctrl+q", "y")
    async with start() as ui:
        await ui.press("f4")
        await ui.see("before this call ran")
        await ui.send("go on")
        await ui.see("Back again.")


async def test_the_list_renames_filters_archives_and_deletes(start, server):
    server.script("a", "b", "c")
    async with start() as ui:
        for prompt in ("alpha", "beta", "gamma"):
            await ui.press("ctrl+n")
            await ui.send(prompt)
            await ui.idle()
        await ui.press("escape", "1", "r")
        await ui.send("renamed")
        await ui.see("1 ○ renamed")
        await ui.press("/", *"gam", "enter")
        await ui.see("1 ○ gamma", "filter gam")
        assert ui.desk.session.title == "gamma"
        await ui.press("escape", "ctrl+e")
        await ui.see("history 1")
        assert ui.desk.session.title == "beta"
        await ui.press("h")
        await ui.see("– gamma")
        await ui.press("ctrl+d", "n", "ctrl+d", *"sadly")

        assert len(ui.desk.sessions.runtimes()) == 3
        await ui.press("delete", "y")
        await ui.lose("beta")
        assert {state.title for state in ui.desk.sessions.runtimes()} == {"renamed", "gamma"}


async def test_rows_keep_their_order_when_an_older_session_works_again(start, server):
    server.script("a", "b", "again")
    async with start() as ui:
        for prompt in ("alpha", "beta"):
            await ui.press("ctrl+n")
            await ui.send(prompt)
            await ui.idle()
        await ui.press("ctrl+up")
        await ui.send("more")
        await ui.see("again", "1 ○ alpha", "2 ○ beta")


async def test_a_subagent_opens_like_a_session(start, server):
    hold = threading.Event()
    server.script(Call("task", prompt="look around", role="explore"), "Thanks.", when="delegate")
    server.script(Say("Looking closely.", hold=hold), when="look around")
    async with start() as ui:
        await ui.send("delegate")
        await ui.see("● look around")
        await ui.send("/subagents")
        await ui.press("enter")
        await ui.see("subagent look around", "Looking closely.")
        hold.set()
        await ui.until(lambda: not ui.desk.shown.in_turn)
        await ui.press("escape")
        await ui.see("Thanks.", "sub 120")


async def test_a_job_shows_live_output_and_is_killed_from_its_panel(start, server, folders):
    write_config(folders, server, 'mode = "auto"')
    server.script(Call("bash", command="echo port $((1500*2)); sleep 300", background=True), "Started.")
    async with start(NARROW) as ui:
        await ui.send("serve")
        await ui.see("Started.", "jobs 1")
        await ui.press("f2")
        await ui.see("port 3000", "x kill")
        await ui.press("x", "y")
        await ui.see("stopped")
        assert not ui.desk.session.running_jobs


async def test_lessons_are_written_verified_and_retired_and_the_counters_follow(start, server):
    server.script(Call("remember", text="Tests need the network off.", kind="feedback"), "Noted.")
    async with start() as ui:
        await ui.send("/remember Use tabs.")
        await ui.see("LESSONS 1")
        await ui.send("go")
        await ui.see("Noted.", "lessons 2")
        assert "Use tabs." in server.requests[0].system
        await ui.send("/lessons")
        await ui.see("▸ ○ Tests need")
        await ui.press("v", "down", "x")
        await ui.until(lambda: ui.desk.session.lessons.stale == 1)
        await ui.see("1 human", "1 verified", "0 unverified", "1 active", "1 stale", "1 feedback")


async def test_the_mouse_switches_sessions_opens_panels_and_answers(start, server, project):
    server.script("First reply.", Call("bash", command="touch clicked"), "Done.")
    async with start() as ui:
        await ui.send("alpha")
        await ui.idle()
        await ui.press("ctrl+n")
        await ui.send("beta")
        await ui.see("to answer")
        await ui.click("alpha")
        await ui.see("First reply.")
        await ui.click("USAGE")
        await ui.see("from cache")
        await ui.click("esc close")
        await ui.lose("from cache")
        await ui.click("to answer")
        await ui.click("y allow")
        await ui.until((project / "clicked").exists)


async def test_a_narrow_screen_has_tabs_and_a_tiny_one_survives_every_dialog(start, server):
    server.script("Hello there.", Call("bash", command="true"))
    async with start(NARROW) as ui:
        await ui.send("alpha")
        await ui.see("Hello there.", "1 ○ alpha")
        assert "alpha" in ui.lines[1] and "PENDING TOOLS" not in ui.text
        await ui.send("more")
        await ui.see("wants: true")
        for size in ((20, 5), (3, 2), (200, 60)):
            await ui.pilot.resize_terminal(*size)
            for key in (
                "f1",
                "f2",
                "tab",
                "tab",
                "tab",
                "tab",
                "ctrl+t",
                "ctrl+p",
                "ctrl+f",
                "escape",
                "escape",
            ):
                await ui.press(key)
                await ui.pilot.pause(0)
        await ui.see("PENDING TOOLS", "Hello there.")


@pytest.mark.prevents("data as markup", "raw control code")
async def test_markup_and_control_codes_in_data_stay_text(start, server):
    nasty = "[/ [a=1,b=2 [b]x"
    server.script(Say(f"{nasty} \x1b[2Jreply", Call("bash", command=f"echo '{nasty}\u202e'")), "ok")
    async with start() as ui:
        await ui.send(nasty)
        await ui.see(f"wants: echo '{nasty}<U+202E>'", f"{nasty} reply")
        await ui.press("ctrl+t")
        await ui.see(f"echo '{nasty}<U+202E>'")
        for key in ("f2", "ctrl+p", "ctrl+q"):
            await ui.press(key)
            await ui.see(nasty)
            assert "\x1b" not in ui.text and "\u202e" not in ui.text
        await ui.press("escape")
        await ui.send(f"/mode {nasty}")
        await ui.see(f'There is no mode "{nasty}"')


@pytest.mark.prevents("data as markup")
async def test_markup_in_a_path_a_tools_output_and_a_placeholder_stays_text(folders, server, tmp_path):
    nasty = "[/ [a=1,b=2"
    (project := tmp_path / "\x1b[2J[a=1,b=2").mkdir()
    (project / "words").write_text(f"out {nasty} \x1b[2J")
    write_config(folders, server, 'mode = "auto"')
    show, make = Call("bash", command="cat words; false"), Call("write", path=f"in{nasty}", content="x")
    server.script(Say(show, make, Call("task", prompt="look around")), "Done.", when="begin")
    server.script("Seen.", when="look around")
    async with running(folders, project) as ui:
        await ui.send(f"begin {nasty}")
        await ui.see("Done.", f"out {nasty}", f"in{nasty}")
        assert "\x1b" not in ui.text
        await ui.send("/subagents")
        await ui.press("enter")
        await ui.see(f"Write to begin {nasty}")


@pytest.mark.prevents("no disk space")
@pytest.mark.parametrize(
    "refused", ["true", "NEW.type IN ('assistant_message', 'turn_ended')"], ids=["prompt", "reply"]
)
async def test_a_log_that_takes_no_more_is_said_on_screen_beside_what_it_holds(start, server, refused):
    server.script("Kept.", "Lost.")
    async with start() as ui:
        await ui.send("one")
        await ui.idle()
        ui.desk.sessions.log.database.rows(
            f"CREATE TRIGGER full BEFORE INSERT ON events WHEN {refused} BEGIN SELECT RAISE(ABORT, 'no room'); END"
        )
        await ui.send("two")
        await ui.see("Cannot use the session log", "Kept.")


@pytest.mark.prevents("locked database")
async def test_the_app_answers_keys_while_another_program_holds_the_log(start, server, folders):
    server.script("First.", when="one")
    server.script("Second.", when="two")
    async with start() as ui:
        await ui.send("one")
        await ui.idle()
        with closing(sqlite3.connect(folders.database, isolation_level=None)) as other:
            other.execute("BEGIN IMMEDIATE")
            await ui.send("/rename patient")
            await ui.press("ctrl+n")
            await ui.send("two")
            await ui.press(*"typed on")
            await ui.see("Starting the session…", "› typed on")
        await ui.see("Second.", "patient", "› typed on")
        await ui.press("ctrl+n")
        assert ui.draft == ""


async def test_only_a_dead_apps_prompt_that_was_never_logged_comes_back(start, server, folders, project):
    server.script("First.")
    async with start() as ui:
        await ui.send("one")
        await ui.idle()
        (logged,) = ui.desk.session.prompt_ids
    key, living = f"new:{project}", Outbox(folders)
    living.keep("q1", key, "on its way")
    for name, text in {logged: "one", "q2": "never logged"}.items():
        (folders.data / "outbox" / name).write_text(json.dumps({"draft": key, "text": text}))
    (folders.data / "outbox/q3").write_text('{"draft": "ne')
    for _ in range(2):
        async with start() as ui:
            assert ui.draft == "never logged"
    living.drop(["q1"])
    assert not any((folders.data / "outbox").iterdir())
