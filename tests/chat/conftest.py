"""The bridge in this process, on all of the Lark module but the SDK."""

import itertools
import threading
from contextlib import closing, contextmanager

import pytest

from tests.support.lark_service import BOT, COLLEAGUE, OWNER, FakeLark
from tests.support.rig import protocol, rig  # noqa: F401
from zsx.agent.options import WorkerOptions
from zsx.remote.chat import bridge, context, lanes, posting
from zsx.remote.lark import events, service
from zsx.sessions.host import Sessions


class Chat(FakeLark):
    def __init__(self, rig):  # noqa: F811
        super().__init__()
        self.rig, self.reports, self._events, self.per_second = rig, [], itertools.count(), 1000
        rig.configure(lark={"app_id": "cli_test", "users": [OWNER, COLLEAGUE], "folder": str(rig.project)})
        self.sessions = rig.defer(closing(Sessions(rig.folders, WorkerOptions())))
        self.renew()

    def renew(self):
        """A bridge with nothing in memory."""
        lark = service.LarkService(
            self.sessions.settings().lark, lambda *call: service.Response(self.answer(*call))
        )
        self.context = context.Context(
            self.sessions, lark, lambda settings: settings.lark, self.reports.append
        )
        self.bridge = bridge.Bridge(self.context)

    @contextmanager
    def running(self):
        (thread := threading.Thread(target=self.bridge.run, daemon=True)).start()
        try:
            yield
        finally:
            self.context.is_closing.set()
            thread.join()
        self.renew()

    def hear(self, event):
        if message := events.incoming(event, BOT):
            self.bridge.receive(message)
        return event["message"]["message_id"]

    def say(self, text, **more):
        return self.hear(self.message(text, **more))

    def press(self, button, user=OWNER, event=None):
        toast = self.bridge.press(event or str(next(self._events)), user, events.press_in(button["value"]))
        return toast and toast.text


@pytest.fixture
def chat(rig, monkeypatch):  # noqa: F811
    monkeypatch.setattr(bridge, "LOOK_S", 0.005)
    monkeypatch.setattr(posting, "FRAME_S", 0.02)
    monkeypatch.setattr(lanes, "_AFTER_FAILURE_S", 0.02)
    monkeypatch.setattr(context, "TRIES_AT_S", (0, 0.005, 0.015))
    monkeypatch.setattr(service._Pace, "wait", lambda *_: None)
    yield (chat := Chat(rig))
    assert chat.faults == [] and not [each for each in chat.reports if "fault in zsx" in each]
