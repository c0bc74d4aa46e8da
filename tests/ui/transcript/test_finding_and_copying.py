import asyncio
import threading

import pytest
from textual import events

from tests.ui.transcript.harness import reply, running
from zsx.core import events as ev

WORDS = "These words are many enough to wrap onto a second line of the view."


def current_hit(app):
    return [strip.text.strip() for strip in app.strips if any(s.style.underline for s in strip)]


async def drag(app, start, end):
    await app.pilot.mouse_down(offset=start)
    await app.pilot.hover(offset=end)
    await app.pilot.mouse_up(offset=end)
    await app.pilot.pause()


async def test_find_visits_every_hit_unfolds_and_wraps_round():
    filler = [reply("filler")] * 500
    async with running() as app:
        output = "a Needle.* one\n" + "hay\n" * 40 + "a needle.* two"
        app.open(ev.ToolResult("c", "read", output), *filler, reply("a **NEEDLE**.* three"), *filler)
        app.happen(ev.StreamToken("a needle.* four"))
        for backwards, order in ((True, "four three two one four"), (False, "one two three four one")):
            for word in order.split():
                assert await app.view.find("a needle.*", backwards, again=True)
                assert [row.split()[-1] for row in current_hit(app)] == [word]
        assert not await app.view.find("a needle..")
        assert current_hit(app) == []


async def test_all_visible_hits_are_marked_also_over_a_wrap():
    async with running() as app:
        app.open(reply(WORDS), reply("onto a second"))
        assert await app.view.find("onto a second")
        marked = [segment.text for strip in app.strips for segment in strip if segment.style.reverse]
        assert marked == ["onto a", "second", "onto a second"]
        app.view.clear_search()
        assert not any(segment.style.reverse for strip in app.strips for segment in strip)


@pytest.mark.parametrize("ending", ["cancel", "clear", "switch"])
async def test_a_slow_search_blocks_no_keys_and_can_be_given_up(ending):
    async with running() as app:
        app.open(reply("needle"), *[reply("hay")] * 100)
        started, released, read = threading.Event(), threading.Event(), app.source.messages_before

        def held(*arguments):
            started.set()
            released.wait()
            return read(*arguments)

        app.source.messages_before = held
        search = asyncio.create_task(app.view.find("needle"))
        await asyncio.to_thread(started.wait)
        await app.pilot.press("k")
        {"cancel": search.cancel, "clear": app.view.clear_search, "switch": lambda: app.open(name="two")}[
            ending
        ]()
        released.set()
        (result,) = await asyncio.gather(search, return_exceptions=True)
        assert app.focused.value == "k"
        assert result is False or isinstance(result, asyncio.CancelledError)
        assert "needle" not in app.text


async def test_copy_gives_the_source_of_the_last_reply_or_of_the_cursors_entry():
    text = "**Two**:\n```\nfirst\n```\n- item\n  ```py\n  if a:\n  \tb\n  ```"
    async with running() as app:
        assert app.view.copy_text() is None
        app.open(reply(text), ev.ToolResult("c", "bash", "the output"))
        assert (app.view.copy_text(), app.view.copy_code()) == (text, "if a:\n\tb")
        app.view.focus()
        await app.pilot.pause()
        assert (app.view.copy_text(), app.view.copy_code()) == ("the output", None)


async def test_a_drag_selects_across_entries_without_gutters_or_wraps():
    async with running() as app:
        edit = ev.ToolResult("c", "edit", "", subject="a", diff="@@ -7 +7 @@\n-old\n+日本語\n")
        app.open(ev.UserMessage(WORDS), reply("```py\nif a:\n    b\n```"), edit)
        await drag(app, (9, 0), (10, app.row_of("日本語")))
        selected = f"{WORDS[6:]}\n\nif a:\n    b\n\nedit a\n- old\n+ 日本"
        assert app.posted == [("selected", selected)]
        assert app.view.has_selection and app.view.copy_text() == selected
        app.view.clear_selection()
        assert not app.view.has_selection


async def test_a_selection_goes_on_through_the_wheel_and_the_end_of_the_stream():
    text = "\n".join(f"line {number}" for number in range(40))
    async with running() as app:
        app.open(ev.StreamToken(text))
        await app.pilot.mouse_down(offset=(20, 11))
        app.view.post_message(events.MouseScrollUp(app.view, 1, 0, 0, 0, 0, False, False, False))
        await app.pilot.pause()
        app.happen(reply(text))
        await app.pilot.mouse_up(offset=(1, 0))
        await app.pilot.pause()
        assert app.posted == [("selected", text[text.index("line 25") :])]


async def test_clicks_fold_and_open_subagents_and_leave_the_focus_alone():
    async with running(height=30) as app:
        output = "\n".join(f"out {number}" for number in range(20))
        app.open(ev.ToolResult("t", "task", "", subagent="child"), ev.ToolResult("r", "read", output))
        composer = app.focused
        for words, lines in (("read", 13), ("more lines", 22), ("out 3", 22), ("read", 2), ("task", 2)):
            await app.pilot.click(offset=(5, app.row_of(words)))
            assert len(app.text.split("\n")) == lines
        await app.pilot.pause()
        assert app.posted == [("subagent", "child")]
        assert app.focused is composer
