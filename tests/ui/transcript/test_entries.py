import pytest
from textual.widgets import Input

from tests.ui.transcript.harness import palette_of, reply, running
from zsx.config.themes import theme_names
from zsx.core import events as ev
from zsx.core.values import Attachment, Reasoning, Request, Text, ToolCall

EDIT = ev.ToolResult("e", "edit", "ok", subject="a.py", path="a.py", diff="@@ -1 +1,2 @@\n-a\n+b\n+c\n")
FAILURE = ev.ToolResult("f", "bash", "\n".join(f"out {n}" for n in range(30)), True, "pytest", exit_code=1)


def calls(*commands):
    return ev.AssistantMessage(tuple(ToolCall(command, "bash", {"command": command}) for command in commands))


def squeezed(app):
    return [" ".join(row.split()) for row in app.text.split("\n")]


async def test_a_turn_from_the_top():
    async with running(height=20) as app:
        app.open(
            ev.UserMessage("Fix **it** [/", (Attachment("a.py", "hidden"),)),
            ev.AssistantMessage((Reasoning("Hmm\nso"), Text("On **it**."))),
            ev.ToolResult("r", "read", "hidden", subject="a.py", duration_ms=2100),
            calls("x"),
            ev.ToolResult("x", "bash", "hidden", subject="x"),
            EDIT,
            reply("Half", stop_reason="cancelled"),
        )
        assert squeezed(app) == [
            *["› Fix **it** [/", "+ a.py", "", "▸ thought Hmm so", "", "On it.", ""],
            *["▸ read a.py 2s ✓", "▸ bash x ✓", "▾ edit a.py +2 −1", "1 - a", "1 + b", "2 + c"],
            *["", "Half", "… cut short"],
        ]


async def test_a_failure_shows_both_ends_then_everything_then_closes():
    async with running(height=35) as app:
        app.open(FAILURE)
        rows = squeezed(app)
        assert (rows[0], rows[4], rows[-1]) == ("▾ bash pytest exit 1 ✗", "… 20 more lines", "│ out 29")
        app.view.toggle_current()
        assert len(squeezed(app)) == 31
        app.view.toggle_current()
        assert squeezed(app) == ["▸ bash pytest exit 1 ✗"]


async def test_an_open_tool_shows_a_command_that_did_not_fit():
    async with running() as app:
        app.open(ev.ToolResult("c", "bash", "", subject="echo " + "long " * 12 + "end"))
        assert "end" not in app.text
        app.view.toggle_current()
        assert "end" in app.text


async def test_notes_fold_by_kind_and_toggle_all_goes_back():
    async with running(height=20) as app:
        app.open(
            ev.SystemNote("review", "Found one", "**bad** line"),
            ev.SystemNote("job", "Job ended", "job tail"),
            ev.Decision("Use SQLite", "it is there"),
            ev.Compacted("the summary"),
        )
        before = app.text
        assert "│ bad line" in before
        hidden = ["job tail", "it is there", "the summary"]
        assert not any(words in before for words in hidden)
        app.view.toggle_all()
        assert all(words in app.text for words in hidden)
        app.view.toggle_all()
        assert app.text == before


async def test_the_live_tail_through_a_step():
    async with running() as app:
        app.open(ev.TurnStarted(), ev.StepStarted(1))
        assert squeezed(app) == ["○ waiting for the model"]
        app.happen(ev.StreamToken("lost"), ev.RetryScheduled(2, 5, 9000, "overloaded"))
        app.view.sync(4000)
        assert squeezed(app) == ["! Retrying in 5s attempt 2 of 5", "overloaded"]
        app.happen(ev.StepStarted(1), ev.StreamToken("\n".join("abcdef"), reasoning=True))
        assert squeezed(app) == ["● thinking", "│ c", "│ d", "│ e", "│ f"]
        app.happen(ev.StreamToken("Run"), ev.StreamToken("ning."), ev.CallStreaming("bash"))
        assert squeezed(app) == ["▸ thought a b c d e f", "", "Running.", "", "○ bash preparing"]
        request = Request("r", "approval", "two", "bash", "two")
        app.happen(calls("one", "two", "three"), ev.ToolStarted("one"), ev.RequestOpened(request))
        app.happen(ev.ToolOutput("one", "\x1b[2J10%\r90%"), at=3000)
        assert squeezed(app) == [
            "● bash one running 3s",
            "│ 90%",
            "! bash two waiting 3s",
            "○ bash three queued",
        ]


async def test_the_new_rule_stays_after_the_session_is_marked_read():
    async with running() as app:
        runtime = app.open(reply("old"), ev.SessionRead(), reply("fresh"), ev.TurnEnded("success"))
        app.happen(ev.SessionRead())
        assert [row[:6] for row in squeezed(app)] == ["old", "", "─ new ", "", "fresh"]
        app.view.show(None)
        assert app.text == ""
        app.view.show(runtime)
        assert squeezed(app) == ["old", "", "fresh"]


@pytest.mark.parametrize("width", [1, 9, 24, 80])
async def test_every_row_is_as_wide_as_the_view_and_holds_no_control_code(width):
    bad = "\x1b]0;title\x07[/ [a=1,b=2 \ud83d 日本語\tx\r\n\x1b[2J" * 3
    async with running(width, 400) as app:
        app.open(
            ev.UserMessage(bad, (Attachment(bad, ""),)),
            ev.AssistantMessage((Reasoning(bad), Text(bad), ToolCall("c", bad, {"path": bad}))),
            ev.ToolResult("d", bad, bad, True, bad, bad, bad),
            *[ev.SystemNote(bad, bad, bad), ev.Decision(bad, bad), ev.Compacted(bad)],
            *[ev.ToolOutput("c", bad), ev.RetryScheduled(1, 2, 3, bad), ev.StreamToken(bad, True)],
        )
        app.view.toggle_all()
        assert {sum(segment.cell_length for segment in strip) for strip in app.strips} == {width}
        assert all(strip.text.isprintable() for strip in app.strips)


async def test_without_colour_hits_still_show():
    async with running(palette=palette_of(no_color=True)) as app:
        app.open(ev.UserMessage("hello"), EDIT, reply("a `needle` here"))
        await app.view.find("needle")
        segments = [segment for strip in app.strips for segment in strip]
        assert not any(segment.style.color or segment.style.bgcolor for segment in segments)
        assert [segment.text for segment in segments if segment.style.reverse] == ["needle"]


async def test_every_theme_reaches_the_transcript_and_textuals_own_widgets(tmp_path):
    for name in theme_names(tmp_path):
        palette = palette_of(name)
        async with running(palette=palette) as app:
            assert app.query_one(Input).styles.color.hex.lower().endswith(palette.theme.colors.text)
    async with running() as app:
        app.open(reply("words"))
        light = palette_of("zsx-light")
        app.view.set_palette(light)
        assert list(app.strips[0])[1].style == light.on_background + light.text
