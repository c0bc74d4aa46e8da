import os

import pytest

from tests.panes.multiplexing import Recorded, launch, put_in_path, stand_in
from zsx.core.errors import UsageError, ZsxError
from zsx.drivers.panes.backends import backend


def test_a_stopped_server_is_left_for_the_user_to_start(project, monkeypatch):
    stand_in(monkeypatch, "herdr")
    herdr = backend("herdr", {**os.environ, "HERDR_SESSION": "stopped"})
    assert herdr.panes() == []
    with pytest.raises(UsageError, match="herdr is not running"):
        herdr.start(launch(project, "cat"))


@pytest.mark.parametrize("junk", ["hello", "[]", "{}"])
def test_junk_is_a_clear_error(junk, project, monkeypatch):
    put_in_path(monkeypatch, "herdr", f"echo '{junk}'")
    with pytest.raises(ZsxError, match="cannot read"):
        backend("herdr", os.environ).start(launch(project, "cat"))


def test_a_pane_is_reached_by_its_stored_ids_from_any_other_pane(need, project, monkeypatch):
    need("tmux")
    stand_in(monkeypatch, "herdr")
    pane = Recorded(backend("herdr", os.environ), project).pane
    assert (pane.id, pane.workspace) == ("w0:p1", "w0")
    elsewhere = {"HERDR_ENV": "1", "HERDR_PANE_ID": "w7:p1", "HERDR_SOCKET_PATH": str(project / "other")}
    attachment = backend("herdr", {**os.environ, **elsewhere}).attachment(pane)
    assert attachment.command[1:] == ["terminal", "attach", "term_0"]
    assert {name: attachment.environment.get(name) for name in elsewhere} == {
        "HERDR_ENV": None,
        "HERDR_PANE_ID": None,
        "HERDR_SOCKET_PATH": pane.server,
    }
