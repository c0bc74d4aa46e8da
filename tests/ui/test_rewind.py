import asyncio
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.support.model_server import Call, Say
from tests.ui.driver import NARROW, WIDE, Driver, write_config
from zsx.core import events as ev
from zsx.core.values import Text
from zsx.sessions.host import Sessions
from zsx.sessions.rewinding import apply_rewind, plan_rewind, plan_undo
from zsx.sessions.watcher import Watcher
from zsx.store import log as log_module
from zsx.tools.saving import announcement
from zsx.ui.app import ZsxApp
from zsx.ui.desk import Launch
from zsx.ui.launch import make_desk


@pytest.fixture(autouse=True)
def auto_mode(folders, server):
    write_config(folders, server, 'mode = "auto"')


async def talk(ui, server, prompt, *steps):
    server.script(*steps, f"Answer to {prompt}")
    await ui.send(prompt)
    await ui.see(f"Answer to {prompt}")
    await ui.idle()


async def test_r_rewinds_to_the_cursors_turn_and_keeps_the_draft(start, server):
    async with start() as ui:
        for word in ("apple", "[b]berry", "cherry"):
            await talk(ui, server, word)
        await ui.press(*"my draft")
        ui.app.enter("transcript")
        await ui.press("k", "k", "r")
        await ui.see("2 prompts leave", "− 2 [b]berry", "prompt 2 of 3")
        await ui.press("enter")
        await ui.see("Rewound to before prompt 2", "Answer to apple")
        assert ui.draft == "[b]berry\nmy draft" and "cherry" not in ui.text and ui.desk.zone == "composer"
        ui.app.composer.set_text("")
        await ui.send("/rewind undo")
        await ui.see("2 prompts come back")
        await ui.press("enter")
        await ui.see("Undid the last rewind", "Answer to cherry")


async def test_a_conflict_is_shown_and_asks_for_a_way_on(start, server, project):
    async with start(size=NARROW) as ui:
        await talk(ui, server, "write", Say(*(Call("write", path=name, content="x\n") for name in "ab")))
        (project / "a").write_text("mine\n")
        await ui.send("/rewind")
        await ui.press("tab", "tab")
        await ui.see("1 goes back · 1 conflict", "something else has changed it", "stays as it is")
        await ui.press("pagedown")
        await ui.see("- mine")
        await ui.press("enter", "enter")  # the first way on changes nothing
        await ui.press("enter", "down")
        await ui.see("▸ Leave those files")
        assert (project / "b").exists()
        await ui.press("enter")
        await ui.see("1 file was put back, 1 skipped")
        assert [path.name for path in project.iterdir()] == ["a"] and ui.draft == ""


async def test_what_cannot_be_rewound_says_why(start, server):
    async with start() as ui:
        await ui.send("/rewind")
        await ui.see("no session is open")
        ui.app.composer.set_text("")
        await talk(ui, server, "apple")
        for argument, reason in (("9", "has 1 prompt"), ("undo", "nothing to undo"), ("²", "is no prompt")):
            ui.app.composer.set_text("")
            await ui.send(f"/rewind {argument}")
            await ui.see(reason)
            assert ui.app.dialog is None


async def test_an_app_that_is_scrolled_into_what_another_rewinds_follows(start, server, folders):
    with closing(Sessions(folders)) as other:
        turns = [
            (ev.UserMessage(f"ask {n}"), ev.AssistantMessage((Text(f"reply {n}."),))) for n in range(1, 81)
        ]
        other.log.append("s1", [ev.SessionStarted("/", "local/mock"), *(e for turn in turns for e in turn)])
        async with start(session="s1") as ui:
            (watcher := Watcher(ui.desk.sessions, ui.desk.board, lambda: None)).start()
            await ui.see("reply 80.")
            await ui.press("pageup", "pageup")
            await ui.lose("reply 80.")
            await asyncio.to_thread(apply_rewind, other, plan_rewind(other, "s1", 30))
            await ui.see("reply 29.", "Rewound to before prompt 30")
            await asyncio.to_thread(apply_rewind, other, plan_undo(other, "s1"))
            await ui.lose("Rewound to before")
            await ui.press("ctrl+end")
            await ui.see("reply 80.", "Undid the last rewind")
            watcher.stop()


TOKEN = b'def is_expired(token, now):\n    """Whether it is too late."""\n    return now > token.expires_at\n'
EDITS = (
    (
        "Allow for clock skew, and keep the public API stable",
        "auth/token.py",
        TOKEN.replace(b"now >", b"now + SKEW >"),
    ),
    ("Add a test", "tests/test_token.py", b"def test_skew():\n    assert not is_expired(fresh(), 0)\n"),
    ("Mention it in the README", "README.md", b"# Shop\n\nIt minds clock skew.\n"),
)


@pytest.mark.parametrize("size", [WIDE, NARROW], ids=["wide", "narrow"])
def test_picture(snap_compare, folders, project, monkeypatch, size):
    clock = SimpleNamespace(seconds=1_800_007_620)
    monkeypatch.setattr(log_module, "time", SimpleNamespace(time_ns=lambda: clock.seconds * 10**9))
    for folder in ("auth", "tests"):
        (project / folder).mkdir()
    (project / "auth/token.py").write_bytes(TOKEN)
    (project / "README.md").write_text("# Shop\n")

    async def open_it(pilot):
        ui = Driver(pilot.app, pilot)
        await ui.send("/rewind 2")
        await ui.press("tab")
        await ui.see("1 conflict")

    with closing(Sessions(folders)) as sessions:
        opening = ev.SessionStarted(str(project), "local/mock", title="fix-auth")
        sessions.log.append("s1", [opening, ev.UserMessage("Why do tokens expire early?")])
        for prompt, name, content in EDITS:
            clock.seconds += 240
            path = project / name
            change, saved = announcement(path, path.read_bytes() if path.exists() else None, content, 0)
            path.write_bytes(content)
            results = (
                ev.ToolResult("c1", "edit", "", path=name, diff=""),
                ev.ToolResult("c2", "bash", "", subject="pytest -q", exit_code=0),
            )
            sessions.log.append("s1", [ev.UserMessage(prompt), change, *results], contents=saved)
        (project / "README.md").write_text("# Shop\n\nIt minds clock skew.\nBy me.\n")
        app = ZsxApp(make_desk(sessions, Launch(Path("/code/api"), "s1")))
        assert snap_compare(app, terminal_size=size, run_before=open_it)
