import pytest

from tests.support.model_server import Call
from tests.ui.driver import NARROW, WIDE


@pytest.mark.parametrize("size", [WIDE, NARROW])
async def test_lessons_are_filtered_edited_forgotten_and_exported(start, server, project, size):
    server.script(Call("remember", text="Tests need [/ the network off.", kind="feedback"), "Noted.")
    async with start(size) as ui:
        book = ui.desk.sessions.lessons(project)
        old = book.add("Deploy with rsync.", "reference")
        book.add("Releases go through the pipeline.", "reference", replaces=old.id)
        await ui.send("first task")
        await ui.see("Noted.")
        await ui.send("/lessons")
        await ui.see("3 total", "▸ ○ Tests need [/", "From the agent", "in “first task”")
        await ui.press("/", *"contradicted", "enter")
        await ui.see("▸ ✗ Deploy with rsync.", "Replaced by", "“contradicted”")
        await ui.press("X", "y")
        await ui.see("2 total", "None matches.")
        await ui.press("escape", "g", "e", *"No network.", "enter")
        await ui.see("▸ ◆ No network.", "1 human")
        await ui.press("t")
        await ui.see("0 feedback", "1 project")
        await ui.press("n", "escape", "E")
        await ui.see("AGENTS.md has 1 human or verified lesson")
    assert "- No network." in (project / "AGENTS.md").read_text()


async def test_it_shows_what_each_turn_was_given(start, server, project):
    server.script("One.", "Two.")
    async with start() as ui:
        book = ui.desk.sessions.lessons(project)
        early = book.add("Use tabs.", "project", trust="human")
        await ui.send("first task")
        await ui.see("One.", "idle")
        book.retire(early.id)
        book.add("The parser is generated.", "project", trust="human")
        await ui.send("change the parser")
        await ui.see("Two.")
        await ui.send("/lessons")
        await ui.press("tab")
        await ui.see("prompt 2 of 2", "▸ ◆ The parser is generated.")
        assert "Use tabs." not in ui.text
        await ui.press("[")
        await ui.see("prompt 1 of 2", "▸ – Use tabs.")
