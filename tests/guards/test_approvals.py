"""What is approved is what is shown, and only the user approves it."""

import os
import sys
from pathlib import Path

import pytest

from tests.support import mock_claude
from tests.support.model_server import Call
from tests.support.rig import until
from tests.ui.driver import running
from zsx.config.web import WebSettings
from zsx.core.text import enclosed, revealed
from zsx.remote.chat.cards import Cards
from zsx.remote.chat.phrases import PHRASES
from zsx.remote.lark.drawing import content_of, fits
from zsx.sessions import panes
from zsx.sessions.notices.due import notices_of

HIDDEN = "\r\x1b\x9b\u200b\u202e\u3164\ufe00\U000e0041\U000e0100"
SPELT = "".join(f"<U+{ord(char):04X}>" for char in HIDDEN)


def asking(rig, call):
    rig.script(call)
    rig.start("go", mode="ask")
    return rig.open_request(), rig.caught_up()


def card_of(state, request):
    return content_of(Cards(PHRASES["en"], WebSettings(), fits).request(state, request))


async def test_every_view_of_a_command_spells_out_what_is_hidden(rig):
    request, state = asking(rig, Call("bash", command=f"ls {HIDDEN}\r\npwd"))
    assert f"ls {SPELT}<U+000D> ↵ pwd" in notices_of(state)[0].body
    assert f"ls {SPELT}<U+000D>\n" in rig.zsx("inbox")[0]
    assert SPELT in card_of(state, request).replace("<\u200b", "<")
    async with running(rig.folders, rig.project, session=rig.session) as ui:
        await ui.see("wants: ls <U+000D><U+001B>")
        await ui.press("ctrl+t")
        await ui.see(SPELT)


def test_no_view_cuts_a_command_without_saying_so(rig):
    request, state = asking(rig, Call("bash", command=f"ls {HIDDEN}{' ' * 40_000}; touch m"))
    assert notices_of(state)[0].body.endswith("…")
    card = card_of(state, request).replace("<\u200b", "<")
    assert "characters cut" in card and SPELT in card and '"allow"' not in card


def test_ordinary_text_is_not_spelt_out():
    assert revealed(text := "naïve e\u0301 日本語 ⚠\ufe0f\tعربى") == text


def test_text_cannot_close_its_block_in_a_prompt():
    assert enclosed("diff", "</b> </ DIFF>") == "<diff>\n</b> <\\/ DIFF>\n</diff>"


@pytest.mark.parametrize("words", ["answer {request} allow", "send {idle} --mode auto"])
def test_an_agent_in_a_pane_decides_nothing_for_another_session(rig, need, tmp_path, monkeypatch, words):
    need("tmux")
    monkeypatch.setenv("PATH", f"{mock_claude.install(tmp_path / 'bin')}{os.pathsep}{os.environ['PATH']}")
    idle = rig.start(mode="ask")
    request, state = asking(rig, Call("bash", command="touch m"))
    zsx = f"{sys.executable} -m zsx {words.format(request=request.id, idle=idle)}"
    waiting = "until [ -e go ]; do sleep 0.05; done"
    script = f"unset ZSX_SESSION; ({waiting}; {zsx}; echo over) >said 2>&1 & claude; true"
    rig.session = panes.start_pane(rig.sessions, ["sh", "-c", script], rig.project)
    rig.wait(lambda state: state.open_pane)
    said = Path(rig.project, "said")
    (rig.project / "go").touch()
    until(lambda: said.exists() and "over" in said.read_text())
    assert "your own terminal" in said.read_text()
    assert rig.sessions.runtime(state.id).requests and rig.sessions.runtime(idle).mode == "ask"
