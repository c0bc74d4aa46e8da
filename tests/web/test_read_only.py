import re
import sqlite3
import subprocess
import sys
from contextlib import closing

from tests.support.model_server import Call
from tests.web.pages import client, log_in, opened
from zsx.config.actions import ACTIONS
from zsx.core.commands import Prompt
from zsx.ui.served.read_only import LOOKING

OPENERS = {"choices": "inbox", "dialog": "palette", "quitting": "quit"}


def everything(rig):
    with closing(sqlite3.connect(rig.folders.database)) as database:
        rows = list(database.iterdump())
    files = (path for root in (rig.folders.data.parent, rig.project) for path in root.rglob("*"))
    is_cache = ("/zsx/cache/", "/zsx/locks/", ".db")
    return rows, {
        it: it.read_bytes() for it in files if it.is_file() and not any(map(str(it).count, is_cache))
    }


async def test_a_viewer_sees_all_and_changes_nothing(rig, serve):
    subprocess.run(["git", "init", "-q", rig.project], check=True)
    rig.sessions.lessons(rig.project).add("Tabs are four wide.", "project", trust="human")
    rig.turn("Write the notes", Call("write", path="notes.txt", content="a new line\n"), "It is written.")
    finished = rig.session
    rig.sessions.log.save_draft(finished, "an unsent thought")
    rig.script(Call("bash", command="touch approved"))
    rig.start(mode="ask")
    rig.send(Prompt("Touch it"))
    rig.open_request()
    _, served = serve("--read-only")
    before = everything(rig)
    assert rig.sessions.runtime(finished).unread

    async with client(served) as http, opened(http, await log_in(http, served), finished) as page:
        await page.see("read-only", "It is written.")
        assert "an unsent thought" not in page.screen.text
        await page.type("!touch typed\r/rename x\r\x1b[200~pasted\x1b[201~\r")
        await page.see("This view is read-only.")
        for action, text in (
            ("changes", "a new line"),
            ("lessons", "Tabs are four"),
            ("inbox", "wants to run"),
        ):
            await page.do(action)
            await page.see(text, "esc ")
            assert not re.search(r"\b(y allow|n deny|c comment|forget|to answer)\b", page.screen.text)
        await page.do("search_all")
        await page.type("notes")
        await page.see("1 of 2 hits")
        await page.do("back")

        for action in ACTIONS.values():
            places = {OPENERS.get(it, it) for it in action.keys} & ACTIONS.keys() or {"next_session"}
            for place in places:
                await page.do(place, action.name, *["accept"] * (action.name in LOOKING), "back")
        await page.do("inbox", "back", "palette")
        await page.type("the very end")
        await page.see("the very end")
    assert everything(rig) == before
    assert LOOKING - ACTIONS.keys() == {"show", "travel_to"}


BELOW_THE_APP = """
import subprocess, sys
from pathlib import Path
from zsx.config.folders import Folders
from zsx.config.saving import save_setting
from zsx.core.commands import RunShell
from zsx.core.errors import ZsxError
from zsx.sessions.read_only import ReadOnlySessions, confined

sessions, session = ReadOnlySessions(Folders.from_environment()), sys.argv[1]
with confined(sessions.folders), sessions.apart() as apart:
    for change in (
        lambda: sessions.send(session, RunShell("touch ran")),
        lambda: apart.rename(session, "Another"),
        lambda: sessions.archive(session, "done"),
        lambda: sessions.remove(session),
        lambda: sessions.create(Path.cwd(), "local/scripted", "auto"),
        lambda: sessions.log.save_draft(session, "text"),
        lambda: sessions.log.database.rows("DELETE FROM events"),
        lambda: sessions.lessons(Path.cwd()).add("A new fact.", "project", trust="human"),
        lambda: save_setting(sessions.folders.config_file, ("theme",), "terminal"),
        lambda: Path("export.md").write_text("text"),
        lambda: sessions.folders.config_file.unlink(),
        lambda: subprocess.run(["touch", "ran"]),
    ):
        try:
            change()
        except ZsxError:
            print("refused")
"""


def test_the_walls_below_the_app_hold_alone(rig):
    session, before = rig.start(), everything(rig)
    said, _ = rig.zsx("-c", BELOW_THE_APP, session, program=[sys.executable])
    assert said.split() == ["refused"] * BELOW_THE_APP.count("lambda") and everything(rig) == before
