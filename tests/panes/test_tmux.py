import os
import shlex
import subprocess
from pathlib import Path

import pytest

from tests.panes.multiplexing import Recorded, eventually, launch
from tests.support.multiplexers import tmux
from zsx.core.errors import ZsxError
from zsx.drivers.panes.backends import backend
from zsx.drivers.panes.backends.backend import PaneGoneError
from zsx.drivers.panes.processes import is_alive

ODD_CONFIG = """
set -g base-index 3
set -g pane-base-index 2
set -g destroy-unattached on
set -g default-command 'exit 1'
set -g default-shell /bin/false
set -g status-position top
set -g prefix C-a
bind -n M-d detach-client
unbind d
"""


@pytest.fixture
def ours(need):
    need("tmux")
    return backend("tmux", os.environ)


def shown(target, template):
    return tmux("display", "-p", "-t", target, template).strip()


def test_the_users_config_does_not_get_in_the_way(ours, project):
    (Path.home() / ".tmux.conf").write_text(ODD_CONFIG)
    first, second = Recorded(ours, project / "a"), Recorded(ours, project / "b")
    assert [first.pane.label, second.pane.label] == ["test:3.2", "test-2:3.2"]
    ours.type(first.pane, "hello")
    assert first.received("hello") == "hello"
    assert ours.attachment(first.pane).way_back == "alt+d"


def test_a_server_with_another_environment_lends_only_its_terminal(ours, project):
    tmux("new", "-d", "cat", ";", "setenv", "-g", "STALE", "1")
    program = Recorded(ours, project, MADE_UP_KEY="secret", TERM="dumb")
    environment = program.started["environment"]
    assert "STALE" not in environment
    assert environment["TERM"] == tmux("show", "-gv", "default-terminal").strip()
    assert environment["TMUX_PANE"] == program.pane.id
    assert "secret" not in tmux("showenv", "-g") + tmux("showenv", "-t", program.pane.id)


def test_input_reaches_its_pane_alone_whatever_the_user_is_doing(ours, project):
    program, other = Recorded(ours, project / "a"), Recorded(ours, project / "b")
    pane = program.pane
    tmux(
        "join-pane",
        "-s",
        other.pane.id,
        "-t",
        pane.id,
        ";",
        "set",
        "-w",
        "-t",
        pane.id,
        "synchronize-panes",
        "on",
    )
    tmux("set-buffer", "the user's")
    for mode in ("copy-mode", "clock-mode", "choose-tree"):
        tmux(mode, "-t", pane.id)
        assert "ready" in ours.capture(pane)
        ours.paste(pane, "x")
        tmux(mode, "-t", pane.id)
        ours.press(pane, "enter")
    ours.type(pane, "end")
    ours.type(other.pane, "only this")
    assert program.received("end") == "\x1b[200~x\x1b[201~\r" * 3 + "end"
    assert other.received("only this") == "only this"
    assert shown(pane.id, "#{pane_synchronized}") == "1"
    assert tmux("list-buffers", "-F", "#{buffer_sample}") == "the user's\n"

    tmux("select-pane", "-d", "-t", pane.id)
    with pytest.raises(ZsxError, match="Input to this pane is turned off"):
        ours.type(pane, "lost")
    ours.close(pane)
    assert [each.id for each in ours.panes()] == [other.pane.id]


def test_an_id_from_before_a_restart_reaches_nobody(ours, project):
    old = ours.start(launch(project, "cat"))
    tmux("kill-server")
    eventually(lambda: not is_alive(old))
    program = Recorded(ours, project)
    assert program.pane.id == old.id
    for act in (ours.capture, ours.attachment, lambda pane: ours.paste(pane, "wrong")):
        with pytest.raises(PaneGoneError):
            act(old)
    ours.close(old)
    ours.type(program.pane, "right")
    assert program.received("right") == "right"


class Terminal:
    """The user's: a pane of a second server."""

    def __init__(self, command):
        self._socket = ("-L", "terminal")
        tmux(*self._socket, "new", "-d", f"unset TMUX; {shlex.join(command)}; echo back; cat")

    def see(self, text):
        eventually(lambda: text in tmux(*self._socket, "capture-pane", "-p"))

    def press(self, words):
        for key in words.split(" then "):
            tmux(*self._socket, "send-keys", key.replace("ctrl+", "C-").replace(";", "\\;"))


def inside(pane_id, *socket):
    server = tmux(*socket, "display", "-p", "-t", pane_id, "#{socket_path},#{pid},0").strip()
    return {**os.environ, "TMUX": server, "TMUX_PANE": pane_id}


def test_attaching_from_outside_and_coming_back(ours, project):
    attachment = ours.attachment(pane := Recorded(ours, project).pane)
    assert (attachment.way_back, attachment.returns_at_once) == ("ctrl+b then d", False)
    terminal = Terminal(attachment.command)
    terminal.see("ready")
    ours.capture(pane)
    assert shown(pane.id, "#{window_width}") == "80"
    terminal.press(attachment.way_back)
    terminal.see("back")
    ours.capture(pane)
    assert shown(pane.id, "#{window_width} #{window-size}") == f"{pane.columns} latest"


@pytest.mark.parametrize(("move", "key"), [(None, "L"), ("move-window", "l"), ("join-pane", ";")])
def test_switching_inside_the_same_server_and_coming_back(ours, project, move, key):
    home = tmux("new", "-dPF", "#D", "-s", "home", "cat", ";", "set", "-g", "prefix", "C-a").strip()
    pane = Recorded(ours, project).pane
    if move:
        tmux(move, "-d", "-s", pane.id, "-t", "home:")
    terminal = Terminal(["tmux", "attach", "-t", "home"])
    terminal.see("[home]")
    attachment = backend("tmux", inside(home)).attachment(pane)
    assert (attachment.way_back, attachment.returns_at_once) == (f"ctrl+a then {key}", True)
    subprocess.run(attachment.command, env=attachment.environment, check=True)
    assert tmux("list-clients", "-F", "#D") == f"{pane.id}\n"
    terminal.press(attachment.way_back)
    eventually(lambda: tmux("list-clients", "-F", "#D") == f"{home}\n")

    subprocess.run(attachment.command, env=attachment.environment, check=True)
    ours.close(pane)
    assert tmux("list-clients", "-F", "#D") == f"{home}\n"


def test_attaching_inside_another_server_and_coming_back(ours, project):
    pane, outer = Recorded(ours, project).pane, ("-L", "outer")
    home = tmux(*outer, "new", "-dPF", "#D", "cat").strip()
    attachment = backend("tmux", inside(home, *outer)).attachment(pane)
    assert "TMUX" not in attachment.environment
    tmux(*outer, "respawn-pane", "-k", f"unset TMUX; {shlex.join(attachment.command)}; echo returned; cat")
    terminal = Terminal(["tmux", *outer, "attach"])
    terminal.see("ready")
    terminal.press(attachment.way_back)
    terminal.see("returned")
