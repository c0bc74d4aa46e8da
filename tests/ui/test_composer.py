import pytest

from tests.ui.driver import write_config


@pytest.mark.prevents("mangled input")
async def test_a_paste_is_the_exact_draft_and_sends_nothing(start, server):
    server.script("Got it.")
    async with start() as ui:
        await ui.paste("one\r\n\ttwo\rthree\x1b[2J\n")
        await ui.press("日", "本", "ctrl+j", "語")
        assert ui.draft == "one\n\ttwo\nthree\n日本\n語"
        assert ui.desk.is_blank
        await ui.see("one", "three", "語")
        await ui.press("enter")
        await ui.see("Got it.")
        assert server.requests[0].last == "one\n\ttwo\nthree\n日本\n語"


async def test_an_edit_can_be_undone_and_redone(start):
    async with start() as ui:
        await ui.press(*"one two", "ctrl+w", "ctrl+z")
        assert ui.draft == "one two"
        await ui.press("alt+z")
        assert ui.draft == "one "


async def test_up_recalls_earlier_prompts_also_after_a_restart(start, server):
    server.script("a", "b")
    async with start() as ui:
        for count, prompt in enumerate(("first", "second"), 1):
            await ui.send(prompt)
            await ui.until(lambda count=count: len(ui.desk.session.turn_durations_ms) == count)
    async with start() as ui:
        await ui.press(*"mine", "up")
        assert ui.draft == "second"
        await ui.press("up", "up")
        assert ui.draft == "first"
        await ui.press("down", "down")
        assert ui.draft == "mine"


async def test_at_completes_a_file_and_attaches_it(start, server, project):
    (project / "src").mkdir()
    (project / "src" / "my notes.txt").write_text("the secret word is quince")
    (project / "other.txt").write_text("unrelated")
    server.script("Read it.")
    async with start() as ui:
        await ui.press(*"see @note")
        await ui.see('▸ @"src/my notes.txt"')
        await ui.press("tab")
        assert ui.draft == 'see @"src/my notes.txt" '
        await ui.press("enter")
        await ui.see("Read it.")
        assert "quince" in server.requests[0].text and "unrelated" not in server.requests[0].text


async def test_a_shell_line_runs_without_the_model_which_reads_its_output_later(start, server):
    server.script("Seen.")
    async with start() as ui:
        await ui.send("!echo $((6*7))")
        await ui.see("│ 42", "› $ echo $((6*7))")
        assert server.requests == []
        await ui.send("explain")
        await ui.see("Seen.")
        assert "42" in server.requests[0].text


async def test_commands_complete_and_a_misspelt_one_is_kept(start, server):
    server.script("It is a path.")
    async with start() as ui:
        await ui.send("/mode plan")
        await ui.see("plan mode ─")
        await ui.send("/hel")
        await ui.see("Anywhere")
        await ui.press("escape")
        await ui.send("/moedl x")
        await ui.see('There is no command /moedl. Did you mean "model"?')
        assert ui.draft == "/moedl x"
        await ui.press("ctrl+u")
        await ui.send("/usr/bin/env fails")
        await ui.see("It is a path.")


async def test_shift_tab_goes_round_the_modes_and_the_log_agrees(start, server):
    server.script("ok")
    async with start() as ui:
        await ui.press("shift+tab")
        await ui.send("go")
        await ui.idle()
        assert ui.desk.session.mode == "edit"
        await ui.press("shift+tab", "shift+tab")
        await ui.until(lambda: ui.desk.sessions.runtime(ui.desk.session.id).mode == "auto")
        await ui.see("auto mode ─")


async def test_a_missing_key_is_named_and_the_prompt_is_kept(start, server, folders):
    write_config(folders, server, 'providers.local.api_key_env = "LOCAL_KEY"')
    async with start() as ui:
        await ui.send("precious words")
        await ui.see("LOCAL_KEY is not set")
        assert ui.draft == "precious words" and ui.desk.sessions.runtimes() == []


@pytest.mark.parametrize(
    ("keys", "copied"), [(["ctrl+y"], "**Try**\n\n```sh\nls\t-l\n```"), (["tab", "c"], "ls\t-l")]
)
async def test_copy_gives_the_source_text(start, server, keys, copied):
    server.script("**Try**\n\n```sh\nls\t-l\n```")
    async with start() as ui:
        await ui.send("go")
        await ui.idle()
        for key in keys:
            await ui.press(key)
            await ui.pilot.pause()
        await ui.see("Copied")
        assert ui.app.clipboard == copied


async def test_search_reaches_text_that_has_scrolled_away(start, server):
    server.script("the needle\n\n" + "\n\n".join(f"hay {number}" for number in range(100)))
    async with start() as ui:
        await ui.send("go")
        await ui.idle()
        await ui.see("hay 99")
        await ui.press("ctrl+f", *"NEEDLE")
        await ui.see("the needle")
        await ui.press("s")
        await ui.see("no match")
        await ui.press("escape", "ctrl+end")
        await ui.see("hay 99")


async def test_a_wider_mode_does_not_carry_over_to_the_next_session(start, server):
    server.script("ok")
    async with start() as ui:
        await ui.send("/mode auto")
        await ui.send(" /tmp is full")
        await ui.idle()
        assert (ui.desk.session.mode, server.requests[0].last) == ("auto", " /tmp is full")
        await ui.press("ctrl+n")
        await ui.see("ask mode ─")


async def test_long_pastes_and_shell_output_are_capped_with_their_ends_in_view(start, server):
    server.script("Noted.")
    async with start((120, 50)) as ui:
        await ui.paste("".join(f"row {number}\n" for number in range(500)) + "my question")
        await ui.press("enter")
        await ui.see("Noted.", "row 0", "more lines", "my question")
        await ui.idle()
        await ui.send("!seq 1000 1100 | tac")
        await ui.see("│ 1100", "│ 1000")


async def test_new_takes_a_folder_and_refuses_one_that_is_not_there(start, project):
    (project / "inner").mkdir()
    async with start() as ui:
        await ui.send("/new ~no-such-user")
        await ui.see("✗", "Give")
        assert "is not a folder" in ui.desk.flash.text
        await ui.press("ctrl+u")
        await ui.send("/new inner")
        await ui.see("start a session in inner")
