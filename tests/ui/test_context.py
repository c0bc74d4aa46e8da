import threading

import pytest

from tests.support.model_server import Call, Say
from tests.ui.driver import NARROW, WIDE


@pytest.mark.parametrize("size", [WIDE, NARROW])
async def test_the_gauge_opens_and_leads_to_a_compaction_that_stays_readable(
    start, server, folders, project, size
):
    (project / "big [a].txt").write_text("some words on a line\n" * 1000)
    server.window, release = 10**6, threading.Event()
    folders.config_file.write_text(folders.config_file.read_text().replace("window = 1000", "window = 50000"))
    server.script(Call("read", path="big [a].txt"), "Old words.", Say("The gist.", hold=release))
    async with start(size) as ui:
        await ui.send("look")
        await ui.see("Old words.", "idle")
        await ui.click(f"{ui.desk.session.context.fullness:.0%}")
        await ui.see("Tool definitions", "▸ Tool results", "read big [a].txt", "compacts ┘")
        await ui.press("enter")
        await ui.see("Have the model summarise")
        await ui.press("y")
        await ui.see("summarising earlier messages")
        release.set()
        await ui.see("summarised for the model", "Old words.", "idle")
        await ui.send("/context")
        await ui.see("1 compaction so far", "Summary")
        assert "Tool results" not in ui.text


async def test_compact_needs_a_session_and_can_do_without_the_model(start, server):
    server.script("Some words. " * 50)
    async with start() as ui:
        await ui.send("/compact")
        await ui.see("no session is open")
        await ui.press("ctrl+u")
        await ui.send("talk")
        await ui.see("Some words.", "idle")
        await ui.send("/compact --no-model")
        await ui.see("summarised for the model")
        assert len(server.requests) == 1
