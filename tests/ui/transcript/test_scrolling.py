import random
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.ui.transcript.harness import Log, reply, running
from zsx.core import events as ev
from zsx.ui.layout import drawing
from zsx.ui.transcript.document import LINES_KEPT, Position
from zsx.ui.transcript.paging import Pager


def chat(count):
    return [reply(f"message {number}") for number in range(count)]


def numbered(start, stop):
    return "".join(f"line {number}\n" for number in range(start, stop))


@given(st.integers(0, 160), st.integers(0, 50), st.integers(0, 3), st.lists(st.integers(0, 330), max_size=30))
def test_paging_agrees_with_the_log_as_far_as_it_is_folded(count, held, ahead, seqs):
    log = Log()
    runtime = log.session("one", *chat(count))
    records = list(log.messages["one"])
    runtime.messages = runtime.messages[held:]
    log.messages["one"] += [ev.Record("one", runtime.seq + 1 + n, 0, reply("ahead")) for n in range(ahead)]
    pager = Pager(runtime, log)
    for seq in seqs:
        assert pager.before(seq) == next((r for r in reversed(records) if r.seq < seq), None)
        assert pager.after(seq) == next((r for r in records if r.seq > seq), None)


@pytest.mark.prevents("long session that lags")
async def test_paging_down_passes_every_message_and_keeps_a_bounded_cache():
    async with running(height=60) as app:
        app.open(*(reply(f"message {number}\n" + "x\n" * 9) for number in range(400)))
        app.view.go_top()
        seen = set(app.rows)
        while "more below" in app.text:
            app.view.scroll_pages(1)
            seen |= set(app.rows)
        assert {f"message {number}" for number in range(400)} <= seen
        kept = app.view._viewport.document._stored.values()
        assert sum(len(entry.lines) for _, entry in kept) <= LINES_KEPT


@pytest.mark.prevents("jumping view")
async def test_scrolled_up_the_view_stays_put_until_the_marker_is_clicked():
    async with running() as app:
        app.open(*chat(20), ev.StepStarted(1))
        app.happen(ev.StreamToken(numbered(0, 30)))
        assert app.rows[-1] == "line 29"
        app.view.scroll_lines(-5)
        before = app.rows
        assert before[0] == "line 13" and before[-1].endswith("↓ more below")
        with patch.object(app.view, "refresh") as refresh:
            app.happen(ev.StreamToken(numbered(30, 230)))
            with patch.object(drawing, "inline_spans") as parsed:
                app.happen(reply(numbered(0, 230)), ev.TurnEnded("success"))
        assert (app.rows, refresh.call_count, parsed.call_count) == (before, 0, 0)
        await app.pilot.click(app.view, offset=(45, 11))
        app.happen(reply("next"))
        assert app.rows[-3:] == ["line 229", "", "next"]


@pytest.mark.prevents("long session that lags")
async def test_a_ticking_clock_repaints_one_row():
    async with running() as app:
        app.open(*chat(20), ev.StepStarted(1))
        with patch.object(app.view, "refresh") as refresh:
            app.view.sync(5000)
        assert [call.args[0].line_span for call in refresh.call_args_list] == [(11, 12)]


async def test_each_session_keeps_its_place_and_folds_until_forgotten():
    async with running() as app:
        first = app.open(*chat(20), ev.ToolResult("c", "read", "inside"), ev.StreamToken(numbered(0, 5)))
        app.view.toggle_all()
        app.happen(ev.StreamToken(numbered(5, 40)))
        app.view.scroll_lines(-10)
        before = app.rows
        for number in range(6):
            app.open(*chat(3), name=f"other {number}")
        app.source.add(first, reply(numbered(0, 40)), *chat(80))
        app.view.show(first)
        assert app.rows == before
        app.view.scroll_lines(-21)
        assert "inside" in app.text
        app.view.forget("one")
        app.view.show(first)
        assert app.rows[-1] == "message 79"


async def test_resizing_keeps_the_same_words_at_the_top():
    async with running() as app:
        app.open(reply(" ".join(f"w{number}" for number in range(600))))
        app.view.scroll_lines(-20)
        before = app.rows
        for width in (31, 77, 43, 50):
            await app.pilot.resize_terminal(width, 13)
            assert before[0].split()[0] in app.rows[0].split()
        assert app.rows == before


async def test_the_cursor_shows_only_with_focus_and_scrolls_through_a_tall_entry():
    async with running() as app:
        app.open(ev.UserMessage("first"), reply(numbered(0, 50)), ev.UserMessage("last"))

        def marked():
            return [strip.text[1:].strip() for strip in app.strips if strip.text[0] == "▌"]

        assert marked() == []
        app.view.focus()
        await app.pilot.pause()
        assert marked() == ["› last"]
        for step, goal in ((-1, "› first"), (1, "› last")):
            seen = set()
            for _ in range(12):
                app.view.move_cursor(step)
                seen |= set(marked())
            assert marked() == [goal]
            assert seen >= set(numbered(0, 50).splitlines())
        assert "more below" not in app.text


async def test_any_mix_of_events_and_moves_shows_an_unbroken_run_of_the_transcript():
    rng = random.Random(1)
    output = ev.ToolResult("c", "bash", numbered(0, 30), is_error=True)
    happenings = [
        *[ev.StreamToken(numbered(0, 9)), ev.StreamToken("so\n", True), ev.StepStarted(1), output],
        *[reply(numbered(0, 9)), reply(""), ev.UserMessage("hi"), ev.TurnEnded("success"), ev.SessionRead()],
    ]
    async with running(height=8) as app:
        view, runtime = app.view, app.open()
        view.focus()
        await app.pilot.pause()
        moves = [
            *[lambda: app.happen(*rng.choices(happenings, k=2)), view.toggle_current, view.toggle_all],
            *[lambda: view.scroll_lines(rng.randint(-20, 20)), lambda: view.move_cursor(rng.randint(-3, 3))],
            *[view.go_top, view.go_bottom, view.copy_text, lambda: (view.show(None), view.show(runtime))],
        ]
        for _ in range(400):
            rng.choice(moves)()
            if rng.random() < 0.1:
                await view.find("line 7", rng.random() < 0.5, again=True)
            whole = list(view._viewport.document.rows_from(Position(0, 0)))
            rows = view._viewport.rows
            start = whole.index(rows[0]) if rows else 0
            assert rows == whole[start : start + 8] and len(rows) == min(8, len(whole))
            assert ("more below" in app.text) == (start + 8 < len(whole))
