"""What a key and a frame make the app do."""

import threading
from unittest import mock

import pytest
from textual import events

from tests.support.model_server import ModelServer, Say
from tests.support.rig import MODEL, protocol, rig
from tests.ui.driver import running, write_config
from zsx.core.events import AssistantMessage
from zsx.core.values import Text
from zsx.sessions.event_queue import Scanning
from zsx.ui.app import ZsxApp
from zsx.ui.transcript.entries import Look

__all__ = ["protocol", "rig"]


@pytest.fixture
def painted():
    """The rows of each write to the terminal."""
    writes = []

    def note(app, screen, update):
        if update is not None:
            writes.append({y for y, _, _ in getattr(update, "spans", [(y, 0, 0) for y in range(36)])})

    with mock.patch("zsx.ui.app.ZsxApp._display", note):
        yield writes


@pytest.mark.prevents("long session that lags")
async def test_a_key_paints_its_one_row_at_once_and_a_burst_paints_once(folders, project, painted):
    async with running(folders, project) as ui:
        await ui.press("a")
        await ui.pilot.pause()
        painted.clear()
        await ui.app.on_event(events.Key("b", "b"))  # it gives no timer a turn
        assert painted == [{ui.app.composer.editor.region.y}]
        painted.clear()
        await ui.press(*"c" * 50)
        await ui.until(lambda: painted)
        assert len(painted) == 1 and ui.draft == "ab" + "c" * 50


@pytest.mark.prevents("long session that lags")
async def test_typing_beside_a_running_clock_lays_out_none_of_5000_messages(rig, painted, monkeypatch):
    ticks = mock.create_autospec(ZsxApp._tick, side_effect=ZsxApp._tick)
    monkeypatch.setattr(ZsxApp, "_tick", ticks)
    rig.script(Say("So far", hold=threading.Event()))
    rig.start()
    rig.sessions.log.append(rig.session, [AssistantMessage((Text(f"reply {n}"),)) for n in range(5000)])
    rig.configure(models={MODEL: {}})
    async with running(rig.folders, rig.project, session=rig.session) as ui:
        await ui.send("go")
        await ui.see("reply 4999", "So far")
        with mock.patch.object(Look, "entry", autospec=True, side_effect=Look.entry) as laid_out:
            for key in "ab":
                await ui.until(lambda last=ticks.call_count: ticks.call_count > last, "a tick")
                await ui.pilot.pause()
                painted.clear()
                await ui.app.on_event(events.Key(key, key))
                assert ui.app.composer.editor.region.y in set().union(*painted)
        assert laid_out.call_count == 0 and len(ui.app.screen.query("*")) < 40


async def test_a_thousand_events_make_one_frame(folders, project):
    async with running(folders, project) as ui:
        with mock.patch.object(ui.desk.board, "drain", wraps=ui.desk.board.drain) as drain:
            for done in range(1, 1001):
                ui.desk.sessions.queue.put(Scanning(done, 2000))
            await ui.until(lambda: ui.desk.board.scanning.done == 1000)
            await ui.handled()
        assert drain.call_count == 1


async def test_the_end_of_a_reply_waits_for_no_frame(folders, project, monkeypatch):
    with ModelServer() as server:
        write_config(folders, server)
        server.script(Say("Last words", hold=(ending := threading.Event())))
        async with running(folders, project) as ui:
            await ui.send("go")
            await ui.see("Last words")
            monkeypatch.setattr("zsx.ui.app._FRAME_S", 3600)
            ending.set()
            await ui.until(lambda: isinstance(ui.desk.session.messages[-1].event, AssistantMessage))
