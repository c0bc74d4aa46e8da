"""Findings on screen."""

from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.reviews.helpers import EMPTY, REVIEW, TWO, claude_with_edits
from tests.support.model_server import Call
from tests.ui.driver import NARROW, WIDE, Driver, write_config
from zsx.core import events as ev
from zsx.core.reviews import Finding
from zsx.sessions.excerpts import excerpt_of
from zsx.sessions.host import Sessions
from zsx.store import log as log_module
from zsx.tools.permissions.policy import Policy
from zsx.ui.app import ZsxApp
from zsx.ui.desk import Launch
from zsx.ui.launch import make_desk

TOKEN = '''"""Access tokens."""

import time

SKEW = 30


def is_expired(token, now=None):
    now = now or time.time()
    return now + SKEW > token.expires_at


def refresh(token, client):
    if is_expired(token):
        token = client.post("/refresh", token.secret)
    return token
'''
FOUND = (
    Finding(
        "`now or …` takes a time of 0 for none, so the epoch test reads the real clock.",
        "token.py",
        9,
        "high",
    ),
    Finding("Two requests can refresh at once, and the second sends a secret that is spent.", "token.py", 15),
    Finding("No test covers a token that expires within the skew.", severity="low"),
    Finding("SKEW has no unit.", "token.py", 5, "low"),
)


@pytest.fixture
def roomy(folders, server):
    write_config(folders, server, model='model = "local/roomy"\nmode = "edit"')


async def review_own(ui, server):
    server.script(Call("write", path="a.py", content="start = 1\nstray = 2\n"), "Done.")
    server.script(TWO, when=REVIEW)
    await ui.send("Write it")
    await ui.idle()
    await ui.send("/review")
    await ui.see("▲ 2 findings", "ctrl+s send")


async def test_one_key_sends_and_another_dismisses_and_the_draft_stays(start, server, roomy):
    async with start() as ui:
        await review_own(ui, server)
        await ui.see("FINDINGS")
        await ui.press(*"half a thought!", "shift+left", "ctrl+x")
        assert ui.draft == "half a thought"
        await ui.press("ctrl+x")
        await ui.lose("ctrl+s send")
        await ui.press("ctrl+s")
        await ui.see("none is open")
        ui.desk.perform("findings")
        await ui.press("x")
        await ui.see("1 open")
        server.script("Mended.")
        await ui.press("ctrl+s")
        await ui.see("Mended.")
        sent = server.requests[-1].last
        assert "Off by one." in sent and "stray" not in sent and ui.draft == "half a thought"
        assert [each.state for each in ui.desk.session.reviews.findings] == ["sent", "dismissed"]


async def test_the_dialog_shows_the_code_and_takes_them_one_by_one(start, server, roomy):
    async with start(size=NARROW) as ui:
        await review_own(ui, server)
        await ui.send("/findings")
        await ui.see("› 1 │ start = 1", "A [bold]stray[/] name")
        server.script("Mended.")
        await ui.press("x")
        await ui.see("› 2 │ stray = 2", "dismissed")
        await ui.press("enter")
        await ui.see("0 open")
        await ui.until(lambda: "stray" in server.requests[-1].last and len(server.requests) == 4)


async def test_a_watched_sessions_findings_show_on_it_and_are_copied_or_forked(start, server, roomy, project):
    claude_with_edits(project)
    server.script("Fine.", "Truly.", EMPTY, TWO, when=REVIEW)
    async with start(watching=True) as ui:
        await ui.until(lambda: ui.desk.board.sessions)
        ui.desk.perform("show", next(iter(ui.desk.board.sessions)))
        for outcome in ("The review did not finish", "The review found nothing", "▲ 2 findings"):
            await ui.send("/review")
            await ui.see(outcome)
        await ui.see("ctrl+s copy", "FINDINGS")
        await ui.press("ctrl+s")
        await ui.lose("ctrl+s copy")
        assert ui.desk.session.is_watched and "Off by one." in ui.app.clipboard
        await ui.send("/findings")
        await ui.press("f")
        await ui.until(lambda: "Off by one." in ui.draft and not ui.desk.session.is_watched)


@pytest.mark.parametrize(
    ("file", "line", "problem"),
    [
        ("key.pem", 1, "denies"),
        ("../outside", 1, "outside"),
        ("link", 1, "outside"),
        ("gone", 1, "gone"),
        (".", 1, "cannot be read"),
        ("short", 3, "ends before"),
    ],
)
def test_code_that_the_reviewer_may_not_read_is_not_shown(project, file, line, problem):
    for name in ("key.pem", "../outside", "short"):
        (project / name).write_text("one\ntwo\n")
    (project / "link").symlink_to("../outside")
    excerpt = excerpt_of(Finding("", file, line), Policy(project, "plan", (), ["read(*.pem)"]))
    assert not excerpt.lines and problem in excerpt.problem


@pytest.mark.parametrize("size", [WIDE, NARROW], ids=["wide", "narrow"])
def test_picture(snap_compare, folders, project, monkeypatch, size):
    monkeypatch.setattr(log_module, "time", SimpleNamespace(time_ns=lambda: 1_800_007_620 * 10**9))
    (project / "token.py").write_text(TOKEN)

    async def open_it(pilot):
        ui = Driver(pilot.app, pilot)
        await ui.send("/findings")
        await ui.see("›  9 │")

    with closing(Sessions(folders)) as sessions:
        opening = ev.SessionStarted(str(project), "local/mock", title="fix-auth")
        review = [ev.ReviewEnded(2, FOUND), ev.FindingsMarked(("f4",), "dismissed")]
        sessions.log.append("s1", [opening, ev.UserMessage("Allow for clock skew"), *review])
        app = ZsxApp(make_desk(sessions, Launch(Path("/code/api"), "s1")))
        assert snap_compare(app, terminal_size=size, run_before=open_it)
