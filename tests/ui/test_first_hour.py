"""Small things that a newcomer meets."""

import threading

from tests.support.model_server import Call, Say
from tests.ui.driver import NARROW


def line_with(ui, text):
    return next(line for line in ui.lines if text in line)


async def test_typing_over_a_question_closes_it_and_loses_no_letter(start, server):
    server.script("Hello.")
    async with start() as ui:
        await ui.send("go")
        await ui.idle()
        for sentence in ("also say why", "keep it, yes"):
            await ui.send("/delete")
            await ui.see("y delete")
            await ui.press(*sentence)
            assert (ui.app.dialog, ui.draft) == (None, sentence)
            await ui.press("ctrl+u")
        await ui.press("escape", "ctrl+d", "f")  # in the list, f would fork
        assert (ui.app.dialog, ui.draft, len(ui.desk.sessions.runtimes())) == (None, "", 1)


async def test_subagents_are_told_apart_and_what_was_stopped_or_denied_is_no_failure(start, server):
    server.script(Say(Call("bash", command="make a")), "Could not.", when="for the cart")
    server.script(
        Say(Call("bash", command="make a")), Say("Half", hold=threading.Event()), when="for the till"
    )
    tasks = (Call("task", prompt=f"Write some thorough tests for the {it}") for it in ("cart", "till"))
    server.script(Say(Call("bash", command="make b")), Say(*tasks))
    async with start(size=NARROW) as ui:
        await ui.send("go")
        await ui.see("wants: make b")
        await ui.press("ctrl+t", "n")
        await ui.see("denied ■", "(1 of 2)")
        await ui.press("ctrl+t")
        await ui.see("→ …cart", "→ …till")
        await ui.press("escape", "ctrl+c")
        await ui.until(lambda: ui.text.count("stopped ■") == 2, "both stopped")
        assert "✗" not in ui.text
        await ui.click("→ task")
        await ui.see("subagent Write some")


async def test_a_question_keeps_its_mark_and_shows_its_answer(start, server):
    server.script(Say(Call("ask", question="Which?", options=["Euro", "Yen"])), "Noted.")
    async with start() as ui:
        await ui.send("go")
        await ui.until(lambda: any("? ask Which?" in it and "waiting" in it for it in ui.lines))
        await ui.press("ctrl+t", "down", "enter")
        await ui.see("Noted.", "│ Yen")


async def test_a_test_runners_rules_are_not_wrapped(start, server):
    rules = [" FAILURES ".center(80, "="), "-" * 80]
    server.script(Say(Call("bash", command=f"printf '%s\\n' '{rules[0]}' {rules[1]}; false")), "Red.")
    async with start() as ui:
        await ui.send("/mode auto")
        await ui.send("go")
        await ui.see("Red.")
        title, rule, end = ui.lines[ui.lines.index(line_with(ui, "[Exit code 1]")) - 2 :][:3]
        assert "= FAILURES =" in title and "-" * 40 in rule and "Exit" in end


async def test_narrow_tabs_keep_some_of_a_forks_title_and_mark_a_wait_out_of_sight(start, server):
    server.script("Hello.", Say(Call("bash", command="make")))
    async with start(size=NARROW) as ui:
        await ui.send("mend the cart and the till")
        await ui.idle()
        for number in range(1, 6):
            await ui.send("/fork")
            await ui.see(f"↳{number} mend")
        await ui.send("build it")
        await ui.see("wants: make")
        assert ui.lines[1].endswith(" +1 ")
        await ui.press("escape", "1", "enter")
        await ui.until(lambda: ui.lines[1].endswith(" !+1 "))


async def test_the_screen_behind_a_commands_dialog_is_whole(start, server):
    server.script(Say(Call("bash", command="make b")))
    async with start() as ui:
        await ui.send("go")
        await ui.see("wants: make b")
        place = ui.lines.index(line_with(ui, "wants: make b"))
        await ui.press(*"/findings")
        await ui.until(lambda: "wants: make b" not in ui.lines[place])
        await ui.press("enter")
        await ui.see("No findings")
        assert "wants: make b" in ui.lines[place]


async def test_a_new_filter_replaces_the_last(start):
    async with start() as ui:
        await ui.press("escape", "/", *"one", "enter", "/", *"two", "enter")
        assert ui.desk.roster.filter == "two"


def drawn(ui, text):
    """The segments of the line that holds it."""
    return next(list(strip) for strip in ui.app.screen._compositor.render_strips() if text in strip.text)


async def test_a_light_themes_cursor_has_its_accent(start):
    async with start() as ui:
        await ui.send("/theme linen")
        accent = ui.desk.palette.accent.color.triplet
        await ui.until(
            lambda: any(it.style and it.style.bgcolor.triplet == accent for it in drawn(ui, "What should"))
        )


async def test_in_the_terminals_colours_a_chosen_row_is_one_bar_and_a_placeholder_is_dim(start):
    async with start() as ui:
        await ui.send("/theme terminal")
        await ui.until(
            lambda: any(it.style and it.style.dim and "should" in it.text for it in drawn(ui, "What should"))
        )
        bar = [it.style for it in drawn(ui, "› new session") if it.style and it.style.reverse]
        assert len(bar) > 1 and all(style.color is None or style.color.is_default for style in bar)
