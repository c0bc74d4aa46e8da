"""What holds for every multiplexer."""

import os
from pathlib import Path

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from tests.panes.multiplexing import Recorded, eventually, launch, put_in_path, stand_in
from zsx.core.errors import UsageError, ZsxError
from zsx.drivers.panes.backends import BACKENDS, backend
from zsx.drivers.panes.backends.backend import PaneGoneError
from zsx.drivers.panes.backends.programs import as_arguments, pasteable
from zsx.drivers.panes.processes import is_alive

AWKWARD = ["a;", ";", "#{pane_id} #(true)", "-t", "$HOME `true`", "two\nlines", ""]


@pytest.fixture(params=["tmux", "zellij", "zellij stand-in", "herdr stand-in"])
def kind(request):
    return request.param


@pytest.fixture
def multiplexer(kind, need, monkeypatch):
    name, *is_played = kind.split()
    need("tmux" if is_played else name)
    if is_played:
        stand_in(monkeypatch, name)
    return backend(name, {**os.environ, "MADE_UP_KEY": "secret", "HERDR_PANE_ID": "w9:p9"})


def test_a_pane_from_start_to_close(multiplexer, kind, project):
    folder = project / "-a #S 'b';"
    variables = {"MADE_UP_KEY": "secret", "ZSX_SESSION": "s1", "TMUX_PANE": "%99", "COLUMNS": "7"}
    program = Recorded(multiplexer, folder, *AWKWARD, name="-my: #S.name;", **variables)
    pane, environment = program.pane, program.started["environment"]
    assert program.started["arguments"] == AWKWARD
    assert (environment["MADE_UP_KEY"], environment["ZSX_SESSION"]) == ("secret", "s1")
    assert environment.get("TMUX_PANE") != "%99" and "COLUMNS" not in environment
    server = psutil.Process(pane.pid).parent()
    assert "secret" not in str([server.environ(), server.cmdline()])
    assert "ZSX_SESSION" not in server.environ()

    first_line = multiplexer.capture(pane).split("\n")[0]
    assert "café" in first_line
    assert "\x1b[31mready" in first_line or kind == "zellij"
    assert (pane.columns, pane.rows) == (120, 36) or kind == "herdr stand-in"

    [listed] = multiplexer.panes()
    assert listed == replace(pane, command=(), workspace="", label=listed.label)
    assert multiplexer.find(listed.label) == listed
    with pytest.raises(UsageError, match="no running pane"):
        multiplexer.find("nowhere")

    multiplexer.paste(pane, "-one;\r\ntwo \x1b[201~\x03\x9b界\n")
    multiplexer.type(pane, "--session=x\n#S;")
    multiplexer.press(pane, "down", "space", "backspace", "tab", "ctrl+u", "ctrl+c", "escape", "enter")
    assert program.received("\x1b\r") == (
        "\x1b[200~-one;\rtwo [201~界\r\x1b[201~--session=x #S;\x1b[B \x7f\t\x15\x03\x1b\r"
    )

    stranger = replace(listed, pid=os.getpid(), process_started=1.0)
    for act in (multiplexer.capture, multiplexer.attachment, lambda pane: multiplexer.type(pane, "x")):
        with pytest.raises(PaneGoneError):
            act(stranger)
    multiplexer.close(stranger)
    assert is_alive(pane)

    multiplexer.close(pane)
    eventually(lambda: not is_alive(pane))
    multiplexer.close(pane)
    assert multiplexer.panes() == []
    with pytest.raises(PaneGoneError):
        multiplexer.press(pane, "enter")


def test_a_long_paste_arrives_whole(multiplexer, project):
    program = Recorded(multiplexer, project)
    text = "".join(f"line {number} é\n" for number in range(12_000))
    multiplexer.paste(program.pane, text)
    assert program.received("\x1b[201~") == "\x1b[200~" + text.replace("\n", "\r") + "\x1b[201~"


def test_an_ended_pane_takes_no_keys_and_keeps_its_last_words(multiplexer, kind, project):
    script = project / "one word; true"
    script.write_text("#!/bin/sh\necho not logged in\nexit 3\n")
    script.chmod(0o755)
    pane = multiplexer.start(launch(project, f"./{script.name}"))
    eventually(lambda: not is_alive(pane))
    if kind != "herdr stand-in":
        eventually(lambda: multiplexer.capture(pane).startswith("not logged in"))
    with pytest.raises(PaneGoneError):
        multiplexer.press(pane, "enter")
    multiplexer.close(pane)
    with pytest.raises(PaneGoneError):
        multiplexer.capture(pane)


def test_what_cannot_run_is_an_error_and_leaves_no_pane(multiplexer, project):
    (project / "junk").write_bytes(b"\0\1")
    (project / "junk").chmod(0o755)
    for folder, command, said in [
        (project, ["no-such-agent"], "no program called no-such-agent"),
        (project, [], "no command"),
        (project / "gone", ["cat"], "no folder"),
        (project, ["./junk"], "Cannot run ./junk: Exec format error"),
    ]:
        with pytest.raises(UsageError, match=said):
            multiplexer.start(launch(folder, *command))
    eventually(lambda: multiplexer.panes() == [])


@pytest.mark.parametrize("name", BACKENDS)
def test_a_missing_or_broken_multiplexer_is_a_clear_error(name, project, monkeypatch):
    missing = backend(name, {"PATH": str(Path.home())})
    assert missing.panes() == []
    with pytest.raises(UsageError, match=f"{name} is not installed"):
        missing.start(launch(project, "cat"))
    put_in_path(monkeypatch, name, "echo bad config >&2; exit 1")
    assert backend(name, os.environ).panes() == []
    with pytest.raises(ZsxError, match=f"{name} failed: bad config"):
        backend(name, os.environ).start(launch(project, "cat"))


def test_an_unknown_backend_names_the_known():
    with pytest.raises(UsageError, match="tmux, zellij, herdr"):
        backend("screen", {})


@given(st.text(st.characters() | st.sampled_from("-\x1b\r\n\x9b\0\ud800")))
def test_text_stays_text(text):
    pieces = as_arguments(pasteable(text))
    assert "".join(pieces) == pasteable(text)
    assert not any(piece.startswith("-") and piece != "-" for piece in pieces)
    assert all(
        each in "\r\t" or " " <= each <= "~" or each >= "\xa0" for each in pasteable(text).encode().decode()
    )
