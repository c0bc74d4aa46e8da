from contextlib import asynccontextmanager

import pytest

from tests.search.transcripts import Transcript
from tests.ui.driver import NARROW, WIDE, running
from zsx.core import events as ev
from zsx.core.values import ToolCall
from zsx.sessions.searching.indexing import text_index


@pytest.fixture
def start(folders, project, sessions):
    @asynccontextmanager
    async def start(size=WIDE):
        sessions.refresh()
        async with running(folders, project, size) as ui:
            ui.desk.watch()
            try:
                yield ui
            finally:
                ui.desk.stop_watching()

    return start


def marked(ui):
    strips = ui.app.screen._compositor.render_strips()
    return "".join(each.text for strip in strips for each in strip if each.style and each.style.underline)


async def land(ui, text):
    await ui.press("ctrl+r", *text, "enter")
    await ui.until(lambda: ui.app.dialog is None and marked(ui), "the landing")


@pytest.mark.parametrize("size", [WIDE, NARROW])
async def test_enter_lands_far_back_on_the_folded_text(start, size):
    script = "\n".join(f"echo step number {n}" for n in range(60))
    transcript = (
        Transcript("a").prompt("go").call("Bash", "ok", command=f"{script}\ngrep 数据() a.b/c\n{script}")
    )
    transcript.reply("Then **run** the `thing`.", *[f"later {n} " * 60 for n in range(400)])
    async with start(size) as ui:
        await ui.press("escape")  # on a narrow screen the list now covers the transcript
        await land(ui, "数据() A.B")
        assert ui.desk.shown.id == transcript.id and "step number 59" in ui.text
        assert marked(ui) == "数据() a.b"
        await land(ui, "then run the th")
        assert marked(ui) == "Then run the th"
        await ui.press("escape")
        await ui.until(lambda: not marked(ui), "the mark's end")


async def test_hits_follow_the_typing_and_open_a_subagent(start):
    Transcript("a", "/code/shop").prompt("Mend the cart")
    Transcript("a", "/code/shop", "x1").prompt("Dig").reply("a buried [b]kiwi[/b]")
    Transcript("b").prompt("Other").call("Bash", "", command="eat kiwano")
    async with start() as ui:
        await ui.press("ctrl+r", *"kiw")
        await ui.see("1 of 2 hits", "command eat kiwano", "Mend the cart → Dig", "shop  claude")
        await ui.press("i")
        await ui.see("1 of 1 hit", "a buried [b]kiwi[/b]")
        await ui.press("x", "enter")
        await ui.see("No prompt, reply, command or path holds that")
        await ui.press("backspace", "escape", "ctrl+r", "up")
        await ui.click("a buried")
        await ui.until(lambda: ui.app.dialog is None and marked(ui) == "kiwi")
        assert ui.desk.shown.owner == Transcript("a").id


async def test_more_hits_load_below_and_new_ones_leave_the_cursor_on_its_hit(start):
    transcript = Transcript("a").prompt("go").reply(*[f"kiwi {n}." for n in range(70)])
    async with start(NARROW) as ui:
        await ui.press("ctrl+r", *"kiwi")
        await ui.see("1 of 50+ hits")
        await ui.press("ctrl+end")
        await ui.see("50 of 70 hits", "▸ reply   kiwi 20.")
        transcript.reply("kiwi new")
        await ui.see("51 of 71 hits", "▸ reply   kiwi 20.")


async def test_it_says_that_results_are_partial_until_the_index_is_built(start, sessions):
    sessions.log.append("own", [ev.SessionStarted("/", "m"), ev.UserMessage("kiwi own")])
    mending = text_index(sessions.watched)
    Transcript("a").prompt("go").reply(*[f"filler {n}" for n in range(2500)], "kiwi watched")
    async with start() as ui:
        with mending.run(lambda index: index).transaction():  # holds the indexer up
            await ui.press("ctrl+r", *"kiwi")
            await ui.see("partial results · indexing 0 of 2", "Nothing yet")
            await ui.press("escape", *"still typing")
            assert ui.draft == "still typing"
        await ui.press("ctrl+r", "up")
        await ui.see("kiwi own", "kiwi watched")
        await ui.lose("partial results")
    mending.close()


async def test_a_call_without_a_result_lands_at_the_end(start):
    Transcript("a").prompt("go").reply(*["filler"] * 60).call("Bash", command="sleep kiwi")
    async with start() as ui:
        await land(ui, "p kiwi")
        assert marked(ui) == "p kiwi"


async def test_a_scripts_command_lands_on_its_own_result(start, sessions):
    script = ToolCall("c", "exec", {}, about="cat a\ncat kiwi", kind="shell")
    steps = [
        ev.ToolResult(id, "exec", f"text of {name}", subject=f"cat {name}", exit_code=0)
        for id, name in (("c", "a"), ("d", "kiwi"))
    ]
    sessions.log.append("own", [ev.SessionStarted("/", "m"), ev.AssistantMessage((script,)), *steps])
    async with start() as ui:
        await ui.press("ctrl+r", *"kiwi")
        await ui.click("cat a cat kiwi")
        await ui.see("text of kiwi")
        assert marked(ui) == "kiwi" and "text of a" not in ui.text
