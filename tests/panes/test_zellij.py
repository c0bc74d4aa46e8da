"""The real zellij, before it had pane ids."""

import os
import subprocess

import pytest

from tests.panes.multiplexing import Recorded, eventually
from tests.support.multiplexers import tmux
from zsx.core.errors import UsageError, ZsxError
from zsx.drivers.panes.backends import backend
from zsx.drivers.panes.processes import is_alive


@pytest.fixture
def zellij(need):
    need("tmux")
    if " 0.43." not in subprocess.check_output([need("zellij"), "--version"], text=True):
        pytest.skip("needs zellij 0.43")
    return backend("zellij", os.environ)


def test_it_types_beside_the_user_but_never_into_their_other_pane(zellij, project):
    program = Recorded(zellij, project)
    pane = program.pane
    attachment = zellij.attachment(pane)
    assert attachment.way_back == "ctrl+o then d"
    tmux("new", "-d", "sh", "-c", '"$@"; echo back; cat', "sh", *attachment.command)
    eventually(lambda: "ready" in tmux("capture-pane", "-p"))
    zellij.type(pane, "one")
    assert program.received("one") == "one"

    tmux("send-keys", "M-n")
    eventually(lambda: len(zellij.panes()) == 2 and "Pane #2" in tmux("capture-pane", "-p"))
    with pytest.raises(ZsxError, match="only the focused pane"):
        zellij.type(pane, "two")
    with pytest.raises(ZsxError, match="only the focused pane"):
        zellij.capture(pane)
    with pytest.raises(UsageError, match="has several panes"):
        zellij.find(pane.server)

    def has_come_back():
        tmux("send-keys", "C-o", "d")
        return "back" in tmux("capture-pane", "-p")

    eventually(has_come_back)
    zellij.close(pane)
    eventually(lambda: not is_alive(pane))
    assert [each.id for each in zellij.panes()] == ["terminal_1"]


def test_it_does_not_attach_to_the_session_that_it_runs_in(zellij, project):
    pane = Recorded(zellij, project).pane
    inside = {**os.environ, "ZELLIJ": "0", "ZELLIJ_SESSION_NAME": pane.server}
    with pytest.raises(UsageError, match="that zsx runs in"):
        backend("zellij", inside).attachment(pane)
    nested = backend("zellij", {**inside, "ZELLIJ_SESSION_NAME": "other"}).attachment(pane)
    assert "ZELLIJ" not in nested.environment
    assert nested.way_back.startswith("ctrl+g")
