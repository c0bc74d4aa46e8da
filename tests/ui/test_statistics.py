import threading

import pytest

from tests.support.claude_session import ClaudeSession
from tests.support.model_steps import Call, Say
from tests.support.pictures import png
from tests.ui.driver import NARROW, write_config
from zsx.core import events as ev


def long_session(sessions, project, turns):
    session = sessions.create(project, "local/mock", "auto", "long")
    for number in range(1, turns + 1):
        result = ev.ToolResult("c", "bash", f"[b]boom {number}", number == 2, f"make {number}")
        sessions.log.append(
            session, [ev.TurnStarted(), ev.UserMessage(f"prompt {number}."), result, ev.TurnEnded("success")]
        )
    return session


async def open_long(ui, project):
    ui.app.show(long_session(ui.desk.sessions, project, 80))
    await ui.send("/stats")
    await ui.see("prompt 80.", "median")


async def test_a_loop_is_plain_in_the_transcript_the_list_and_the_status_bar(start, server, folders, project):
    write_config(folders, server, "limits = { repeat_warning = 2, repeat_limit = 3 }")
    folders.config_file.write_text(folders.config_file.read_text().replace("window = 1000", "window = 50000"))
    (project / "a.png").write_bytes(png())
    server.script(*[Call("read", path="a.png")] * 3)
    async with start() as ui:
        await ui.send("see @a.png ")
        await ui.see("■ Stopped in a loop", "same result 2 times", "+ a.png (image, 3×2)", "image, 3×2 ✓")
        await ui.until(lambda: "■ looped" in ui.lines[-1])
        assert "■ see @a.png" in ui.text and any(line[:20].strip().startswith("looped") for line in ui.lines)


async def test_the_view_follows_a_turn_to_its_end(start, server):
    hold = threading.Event()
    server.script(Say("Thinking", hold=hold))
    async with start(size=NARROW) as ui:
        await ui.send("/stats")
        await ui.see("no session is open")
        await ui.press("ctrl+u", *"go", "enter")
        await ui.see("Thinking")
        await ui.send("/stats")
        await ui.see("● running", "waiting for the model")
        hold.set()
        await ui.see("✓ done", "local/mock", "$0.20")


async def test_enter_goes_to_a_turn_or_an_error(start, project):
    async with start() as ui:
        await open_long(ui, project)
        await ui.press("g", "j", "j", "j", "enter")
        await ui.see("› prompt 4.")
        assert ui.app.dialog is None and ui.desk.zone == "transcript"
        await ui.press("G", "escape")
        await ui.send("/stats")
        await ui.see("Errors 1")
        await ui.press("left")
        await ui.see("bash make 2", "[b]boom 2")
        await ui.press("enter")
        await ui.see("› prompt 2.", "│ [b]boom 2")


async def test_in_the_past_it_stops_at_that_moment(start, project):
    async with start() as ui:
        ui.app.show(long_session(ui.desk.sessions, project, 5))
        await ui.press("f9")
        await ui.until(lambda: ui.desk.past and ui.desk.past.message)
        ui.desk.perform("travel_to", "12")
        ui.desk.perform("statistics")
        await ui.see("as it stood", "3  prompt 3.")
        assert "prompt 4." not in ui.text
        await ui.press("g", "enter")
        assert (ui.app.dialog, ui.desk.past.message) == (None, 3)


async def test_a_rewound_turn_is_marked_and_cannot_be_gone_to(start, project):
    async with start() as ui:
        await open_long(ui, project)
        ui.desk.sessions.queue.put(
            *ui.desk.sessions.log.append(ui.desk.shown.id, [ev.Rewound(317, ((318, 322),))])
        )
        await ui.see("↶ rewound")
        await ui.press("enter")
        await ui.see("That was rewound")


@pytest.mark.parametrize("size", [(30, 8), (50, 16)])
async def test_every_table_fits_a_tiny_screen(start, project, size):
    async with start(size=size) as ui:
        ui.app.show(long_session(ui.desk.sessions, project, 3))
        await ui.send("/stats")
        await ui.see("prompt 3.")
        await ui.press(*["right", "j", "pagedown"] * 5)
        await ui.see("make 2")


async def test_it_follows_a_watched_session_and_its_subagent(start):
    claude = ClaudeSession()
    claude.turn("first question")
    async with start(watching=True) as ui:
        await ui.until(lambda: ui.desk.board.sessions)
        ui.app.show(*ui.desk.board.sessions)
        await ui.send("/stats")
        await ui.see("median", "✓ done")
        claude.turn("second question")
        claude.subagent("a1").turn("help")
        await ui.see("2  second question", "of which subagents")
