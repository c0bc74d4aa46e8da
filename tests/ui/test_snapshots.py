"""Pictures of the main screens. After a change of looks: pytest tests/ui/test_snapshots.py --snapshot-update"""

from contextlib import ExitStack, closing
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.ui.driver import NARROW, WIDE
from zsx.core import events as ev
from zsx.core.usage import Tokens
from zsx.core.values import PlanItem, Request, Text, ToolCall
from zsx.sessions.host import Sessions
from zsx.sessions.workers.locks import try_lock
from zsx.store import log as log_module
from zsx.ui.app import ZsxApp
from zsx.ui.desk import Launch
from zsx.ui.launch import make_desk

MODEL = "anthropic/claude-sonnet-5"
DIFF = """\
--- a/auth/token.py
+++ b/auth/token.py
@@ -12,2 +12,2 @@
 def is_expired(token, now):
-    return now > token.expires_at
+    return now + SKEW > token.expires_at
"""
REPLY = """\
## Findings

1. Expiry ignores **clock skew**
   - in `is_expired`
2. See [the RFC](https://example.com/rfc)

| Test | Result |
|---|---|
| refresh | passes |
"""


def usage(prompt, cost_cents, subagent=None):
    return ev.UsageRecorded(MODEL, Tokens(prompt, 3000), cost_cents * 10**8, 0, 200_000, subagent=subagent)


def turn(folder, title, prompt):
    return [
        ev.SessionStarted(f"/code/{folder}", MODEL, "edit", title),
        ev.TurnStarted(),
        ev.UserMessage(prompt),
    ]


RESET = ToolCall("c4", "bash", {"command": "make reset-db"})
QUESTION = ToolCall("c1", "ask", {"question": "Wrap or scroll?"})
LOGS = {
    "a1": [
        *turn("api", "fix-auth", "Refresh expired tokens; add tests."),
        ev.PlanUpdated((PlanItem("Fix the expiry", "done"), PlanItem("Add tests", "in_progress"))),
        ev.AssistantMessage((Text(REPLY),)),
        ev.ToolResult("c1", "read", "…", subject="auth/token.py"),
        ev.ToolResult("c2", "edit", "ok", subject="auth/token.py", path="auth/token.py", diff=DIFF),
        ev.ToolResult("c3", "bash", "test_login: 401 != 200", True, "pytest", exit_code=1, duration_ms=4000),
        ev.JobStarted("j1", "npm run dev", 1, "/code/none.log"),
        ev.SubagentUpdated("s1", "find callers", "running", "explore"),
        usage(117_000, 52, "s1"),
        ev.AssistantMessage((Text("The fixture database is stale."), RESET)),
        usage(79_000, 132),
        ev.RequestOpened(
            Request("r1", "approval", "c4", "bash", "make reset-db", always=("bash(make reset-db *)",))
        ),
        ev.PromptQueued("q1", "update the changelog"),
    ],
    "a2": [*turn("api", "migrate", "Migrate."), ev.StepStarted(1)],
    "a3": [*turn("api", "docs", "Write docs."), usage(9000, 21), ev.TurnEnded("success")],
    "a4": [
        *turn("web", "navbar", "Fix it."),
        ev.AssistantMessage((QUESTION,)),
        ev.RequestOpened(
            Request("r2", "question", "c1", "ask", "Wrap or scroll?", options=("Wrap", "Scroll"))
        ),
    ],
}


@pytest.fixture
def app(folders, monkeypatch):
    """Builds the app on a frozen clock. Locks stand in for the workers of the open turns."""
    clock = SimpleNamespace(seconds=1_800_007_620)  # seven minutes past an hour, so no midnight is near
    monkeypatch.setattr(log_module, "time", SimpleNamespace(time_ns=lambda: clock.seconds * 10**9))

    def build(config=f'model = "{MODEL}"', logs=LOGS):
        folders.config_file.write_text(config)
        for session, events in logs.items():
            sessions.log.append(session, events)
            stack.callback(try_lock(folders, session).release)
            clock.seconds += 35
        return ZsxApp(make_desk(sessions, Launch(Path("/code/api"), next(iter(logs), None))))

    with ExitStack() as stack, closing(Sessions(folders)) as sessions:
        yield build


SCREENS = {
    "main": [],
    "list": ["escape"],
    "inbox": ["ctrl+t"],
    "question": ["ctrl+t", "tab"],
    "usage": ["f2", "tab"],
    "palette": ["ctrl+p"],
    "help": ["f1"],
    "running": ["f6"],
    "quitting": ["ctrl+q"],
    "commands": ["/"],
    "new": ["ctrl+n"],
}


@pytest.mark.parametrize("size", [WIDE, NARROW], ids=["wide", "narrow"])
@pytest.mark.parametrize("screen", SCREENS)
def test_screen(snap_compare, app, screen, size):
    assert snap_compare(app(), press=SCREENS[screen], terminal_size=size)


def test_first_screen(snap_compare, app, monkeypatch):
    monkeypatch.setenv("PATH", "")  # it names the agents that are installed
    assert snap_compare(app(config="", logs={}), terminal_size=WIDE)


def test_light_theme(snap_compare, app):
    assert snap_compare(app(config='theme = "zsx-light"'), terminal_size=WIDE)
