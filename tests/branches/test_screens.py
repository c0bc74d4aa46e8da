"""Pictures of time travel, the tree and the diff. After a change of looks, run this with --snapshot-update."""

import time
from contextlib import closing
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.branches.logs import MODEL, before, turn, usage
from tests.ui.driver import NARROW, WIDE
from tests.ui.test_snapshots import DIFF
from zsx.core import events as ev
from zsx.core.values import PlanItem, Request, Text, ToolCall
from zsx.sessions.branches import forking
from zsx.sessions.host import Sessions
from zsx.store import log as log_module
from zsx.ui.app import ZsxApp
from zsx.ui.desk import Launch
from zsx.ui.launch import make_desk

ROOT = "a0c41e97b2d5"
TEST = ToolCall("c2", "bash", {"command": "pytest tests/auth"})


def edit(path):
    return ev.ToolResult("c1", "edit", "ok", subject=path, path=path, diff=DIFF)


def fixing(prompt, path, reply, passes):
    return [
        ev.TurnStarted(),
        ev.UserMessage(prompt),
        ev.PlanUpdated((PlanItem("Fix the expiry", "done"), PlanItem("Run the tests", "in_progress"))),
        edit(path),
        ev.AssistantMessage((Text("Now the tests."), TEST)),
        usage(41_000, 14),
        ev.RequestOpened(Request("r1", "approval", "c2", "bash", TEST.subject)),
        ev.RequestClosed("r1", "allow"),
        ev.ToolResult("c2", "bash", "1 failed", not passes, TEST.subject, exit_code=int(not passes)),
        ev.AssistantMessage((Text(reply),)),
        usage(44_000, 16),
        ev.TurnEnded("success"),
    ]


@pytest.fixture
def app(folders, monkeypatch):
    clock, ids = SimpleNamespace(seconds=1_800_007_620), count(0xB17F3A5C0D21, 0x0D3579BDF135)
    monkeypatch.setattr(log_module, "time", SimpleNamespace(time_ns=lambda: clock.seconds * 10**9))
    monkeypatch.setattr(forking, "new_id", lambda: f"{next(ids):x}")
    monkeypatch.setenv("TZ", "UTC")
    time.tzset()

    def write(session, *events):
        for event in (*events, ev.SessionRead()):
            sessions.log.append(session, [event])
            clock.seconds += 4
        return session

    with closing(Sessions(folders)) as sessions:
        write(
            ROOT,
            ev.SessionStarted("/code/api", MODEL, "edit", "fix-auth"),
            *turn("Why do users get logged out?", "Expiry ignores **clock skew**, in `is_expired`."),
            *fixing("Allow for the skew.", "auth/token.py", "One test still expects the old limit.", False),
            *turn("Update the changelog.", "Added a line under *Fixed*."),
        )
        other = forking.fork(sessions, ROOT, before(sessions, ROOT, "Allow for the skew."))
        reply = "All pass. The client now:\n\n- refreshes a minute early\n- retries once on a 401"
        write(other, *fixing("Refresh early, and leave the expiry as it is.", "auth/client.py", reply, True))
        gone = write(forking.fork(sessions, other), *turn("Try a cookie."))
        write(other, *turn("Update the changelog.", "Added a line under *Changed*."))
        write(forking.fork(sessions, gone), ev.SessionRenamed("signed cookies"), *turn("Sign it."))
        write(forking.fork(sessions, ROOT), *turn("Open a pull request."))
        sessions.log.remove(gone)
        yield lambda session: ZsxApp(make_desk(sessions, Launch(Path("/code/api"), session or other)))
    monkeypatch.undo()
    time.tzset()


SCREENS = {
    "travel": (ROOT, ["f9", "up", "up", "right", "right"]),
    "past_panels": (ROOT, ["f9", "up", "up", "right", "right", "f2"]),
    "fork": (None, []),
    "tree": (ROOT, [*"/branches", "enter", "m", "j"]),
    "diff": (None, [*"/diff", "enter"]),
}


@pytest.mark.parametrize("size", [WIDE, NARROW], ids=["wide", "narrow"])
@pytest.mark.parametrize("screen", SCREENS)
def test_screen(snap_compare, app, screen, size, monkeypatch):
    monkeypatch.setattr("zsx.ui.aside._USUAL_S", 30)  # so that no picture is of "Reading…"
    session, keys = SCREENS[screen]
    assert snap_compare(app(session), press=keys, terminal_size=size)
