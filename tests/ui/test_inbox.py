import pytest

from tests.support.model_steps import Call, Say
from zsx.core.commands import Interrupt
from zsx.ui.dialogs import inbox


@pytest.mark.prevents("accidental approval")
async def test_typing_never_answers_a_request_and_the_draft_survives_the_inbox(start, server, project):
    server.script(Call("bash", command="touch made"), "Done.", "And that.")
    async with start() as ui:
        await ui.send("go")
        await ui.see("wants: touch made")
        await ui.press(*"y a s n")
        await ui.press("enter", *"still here")
        await ui.see("queued: y a s n")
        assert ui.desk.session.requests and not (project / "made").exists()
        await ui.press("ctrl+t", "enter", " ")
        await ui.see("“Always” allows: bash(touch made)")
        assert ui.desk.session.requests
        await ui.press("y")
        await ui.see("And that.")
        assert ui.draft == "still here" and (project / "made").exists()


async def test_an_edit_shows_its_whole_diff_and_a_denial_can_say_why(start, server, project):
    content = "".join(f"line {number}\n" for number in range(80))
    server.script(Call("write", path="notes.txt", content=content), "Understood.")
    async with start() as ui:
        await ui.send("go")
        await ui.see("wants: write notes.txt")
        await ui.press("ctrl+t")
        await ui.see("+ line 0", "more")
        await ui.press(*["pagedown"] * 6)
        await ui.see("+ line 79")
        await ui.press("t")
        await ui.send("any name but that")
        await ui.see("Understood.")
        assert "any name but that" in server.requests[-1].last
        assert not (project / "notes.txt").exists()


async def test_always_holds_for_the_session_and_saving_it_holds_for_the_next(start, server, folders):
    status = Call("bash", command="git status")
    server.script(status, status, "First done.", status, "Second done.", status, "Third done.")
    async with start() as ui:
        await ui.send("one")
        await ui.see("to answer")
        await ui.press("ctrl+t", "a")
        await ui.see("First done.")
        assert "git status" not in folders.config_file.read_text()
        await ui.press("ctrl+n")
        await ui.send("two")
        await ui.see("to answer")
        await ui.press("ctrl+t", "s", "y")
        await ui.see("Second done.")
        await ui.press("ctrl+n")
        await ui.send("three")
        await ui.see("Third done.")


async def test_a_question_takes_an_option_a_number_or_free_text(start, server):
    ask = Call("ask", question="Which colour?", options=["Red", "Green"])
    server.script(ask, ask, ask, "Thanks.")
    async with start() as ui:
        await ui.send("go")
        for count, keys in enumerate((["down"], ["1"], "navy"), 1):
            await ui.until(lambda count=count: len(server.requests) == count and ui.desk.waiting())
            await ui.press("ctrl+t", *keys, "enter")
        await ui.see("Thanks.")
        assert [request.last for request in server.requests[1:]] == ["Green", "Red", "navy"]


async def test_a_key_meant_for_a_request_that_has_gone_answers_no_other(start, server, project):
    server.script(Say(Call("bash", command="touch other")), when="one")
    server.script(Say(Call("bash", command="touch read")), when="two")
    async with start() as ui:
        await ui.send("one")
        await ui.press("ctrl+n")
        await ui.send("two")
        await ui.see("2 need you")
        await ui.press("ctrl+t")
        ui.desk.sessions.send(ui.desk.session.id, Interrupt())
        await ui.see("That request is no longer open.")
        await ui.press("y")
        assert [each.item.request.subject for each in ui.desk.waiting()] == ["touch other"]


@pytest.mark.prevents("accidental approval")
async def test_a_doubled_key_does_not_approve_the_next_request(start, server, project, monkeypatch):
    monkeypatch.setattr(inbox, "READING_TIME_S", 3600)
    server.script(Call("bash", command="touch unseen"), "One done.", when="one")
    server.script(Call("bash", command="touch seen"), "Two done.", when="two")
    async with start() as ui:
        await ui.send("one")
        await ui.press("ctrl+n")
        await ui.send("two")
        await ui.see("2 need you")
        await ui.press("ctrl+t")
        await ui.see("tab next")
        await ui.press("y", "y")
        await ui.until((project / "seen").exists)
        assert [each.item.request.subject for each in ui.desk.waiting()] == ["touch unseen"]
        monkeypatch.setattr(inbox, "READING_TIME_S", 0)
        await ui.press("y")
        await ui.until((project / "unseen").exists)


async def test_a_sentence_typed_into_the_inbox_saves_no_rule(start, server, folders):
    server.script(Call("bash", command="touch made"))
    async with start() as ui:
        await ui.send("go")
        await ui.see("to answer")
        await ui.press("ctrl+t", *"sorry")
        assert ui.desk.waiting() and "touch" not in folders.config_file.read_text()


async def test_wide_characters_survive_over_the_edges_of_the_panels_behind(start, server):
    digits = "一二三四五六七八九十" * 4
    server.script(Call("bash", command=f"echo {digits}\necho x{digits}"))
    async with start() as ui:
        await ui.send("go")
        await ui.see("to answer")
        await ui.press("ctrl+t")
        await ui.see(f"echo {digits}", f"echo x{digits}")


async def test_a_diff_too_large_to_show_says_so_beside_the_keys(start, server):
    server.script(Call("write", path="big.txt", content=("x" * 70 + "\n") * 2000))
    async with start() as ui:
        await ui.send("go")
        await ui.see("to answer")
        await ui.press("ctrl+t")
        await ui.see("too large to show whole", "“Always” allows: edit(")
        await ui.press("end")
        await ui.see("the diff is cut")
