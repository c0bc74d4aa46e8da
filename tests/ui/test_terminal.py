"""What only a real terminal shows."""

import os
import re
import signal
import subprocess
import sys
import threading
import time
from contextlib import closing

import pytest

from tests.support.model_steps import Call, Say
from tests.support.rig import is_gone
from tests.ui.driver import write_config
from tests.ui.terminal import Terminal
from zsx.sessions.host import Sessions

READY = "local/mock"
BREAK_HELP = "import zsx.ui.handlers.opening as o; o.OpeningHandlers.do_help = lambda self: 1 / 0"


def only_session(folders):
    with closing(Sessions(folders)) as sessions:
        (state,) = sessions.runtimes()
        return state


@pytest.mark.prevents("unrestored terminal")
@pytest.mark.parametrize("how", ["quit", "sigterm", "exception"])
def test_the_terminal_is_restored(server, project, folders, how):
    with Terminal(project, prelude=BREAK_HELP if how == "exception" else "") as terminal:
        terminal.see(READY)
        assert not terminal.echoes
        if how == "sigterm":
            terminal.process.terminate()
        else:
            terminal.type("\x11" if how == "quit" else "\x1bOP")
        assert terminal.exit_status() == (1 if how == "exception" else 0)
        assert terminal.echoes
        for mode in (b"1049", b"1000", b"2004"):  # the other screen, the mouse, bracketed paste
            assert re.findall(rb"\x1b\[\?%s([hl])" % mode, terminal.output)[-1] == b"l"
        assert b"Traceback" not in terminal.output
        if how == "exception":
            assert b"crash.txt" in terminal.output
            assert "ZeroDivisionError" in (folders.data / "crash.txt").read_text()


@pytest.mark.parametrize("how", ["hang up", "kill -9"])
def test_losing_an_app_with_no_detach_leaves_no_process_and_the_session_goes_on(
    server, project, folders, how
):
    write_config(folders, server, 'mode = "auto"')
    server.script(
        Call("bash", command="sleep 300 & echo $! > pid; echo started $((1+1)); wait"), "Still with you."
    )
    with Terminal(project, "--no-detach") as terminal:
        terminal.see(READY)
        terminal.type("go\r")
        terminal.see("started 2")
        terminal.hang_up() if how == "hang up" else terminal.process.send_signal(signal.SIGKILL)
        terminal.exit_status()
        terminal.until(lambda: is_gone(int((project / "pid").read_text())), "the end of the child")
    state = only_session(folders)
    assert state.outcome == ("cancelled" if how == "hang up" else "interrupted")
    with Terminal(project, "open", state.id[:4]) as terminal:
        terminal.see("while this call ran")
        terminal.type("go on\r")
        terminal.see("Still with you.")


@pytest.mark.prevents("raw control code", "mangled input")
def test_paste_and_composed_text_arrive_exactly_and_control_codes_never_leave(server, project, folders):
    write_config(folders, server, 'mode = "auto"')
    noisy = Call("bash", command=r"printf '\033[2J\033]0;own''ed\007at 1''0%%\rat 9''0%%\n'; false")
    server.script(noisy, "Finished.")
    with Terminal(project) as terminal:
        terminal.see(READY)
        assert not re.search(rb"\x1b\[>\d+u", terminal.output)  # the kitty keyboard protocol is off
        terminal.type("\x1b[200~one\rtwo\rthree\x1b[201~日本語")
        terminal.see("three日本語")
        assert server.requests == []
        terminal.type("\r")
        terminal.see("Finished.")
        assert server.requests[0].last == "one\ntwo\nthree日本語"
        assert "at 90%" in terminal.text and "at 10%" not in terminal.text
        assert b"\x1b[2J" not in terminal.output and b"\x1b]0;owned" not in terminal.output


@pytest.mark.prevents("mangled input")
def test_a_character_whose_bytes_come_apart_arrives_whole(server, project):
    with Terminal(project) as terminal:
        terminal.see(READY)
        typed = "日本語".encode()
        os.write(terminal.master, typed[:4])
        terminal.see("› 日")
        os.write(terminal.master, typed[4:])
        terminal.see("› 日本語")


@pytest.mark.prevents("command that wants a terminal")
def test_a_command_gets_neither_the_terminal_nor_what_is_typed_on_it(server, project, folders, need):
    need("git")
    write_config(folders, server, 'mode = "auto"')
    commit = "git init -q && git -c user.name=a -c user.email=a@example.com commit --allow-empty"
    lines = ["cat", "read x </dev/tty", commit]
    server.script(Say(*(Call("bash", command=line) for line in lines)), "Finished.")
    editors = dict.fromkeys(["EDITOR", "VISUAL", "GIT_EDITOR"], "sleep 300; :")
    with Terminal(project, "--no-detach", **editors) as terminal:
        terminal.see(READY)
        terminal.type("go\rtyped meanwhile")
        terminal.see("Finished.")
        terminal.see("› typed meanwhile")
    cat, read, git = (text for role, text in server.requests[1].messages if role == "tool")
    assert cat == "(no output)" and "/dev/tty" in read and "[Exit code 1]" in git


@pytest.mark.prevents("mangled input")
def test_the_kitty_protocol_can_be_turned_on(server, project, folders):
    write_config(folders, server, "ui.kitty_keyboard = true")
    with Terminal(project) as terminal:
        terminal.see(READY)
        assert re.search(rb"\x1b\[>\d+u", terminal.output)


def test_no_color_sends_no_colour(server, project):
    server.script(Say("# Title\n\n```python\nx = 1\n```", Call("write", path="a.py", content="y = 2\n")))
    with Terminal(project, NO_COLOR="1") as terminal:
        terminal.see(READY)
        terminal.type("go\r")
        terminal.see("to answer")
        terminal.type("\x14")
        terminal.see("y = 2")
        codes = {
            code for styles in re.findall(rb"\x1b\[([\d;]*)m", terminal.output) for code in styles.split(b";")
        }
        assert b"1" in codes and codes <= {b"", b"0", b"1", b"2", b"3", b"4", b"7", b"9", b"39", b"49"}


def test_a_users_theme_reloads_on_save_and_a_broken_one_says_why(server, project, folders):
    folders.themes.mkdir(parents=True)
    theme = folders.themes / "mine.toml"
    theme.write_text('extends = "zsx-dark"\ncolors.accent = "#aabbcc"\n')
    write_config(folders, server, 'theme = "mine"')
    with Terminal(project) as terminal:
        terminal.see(READY)
        assert b"170;187;204" in terminal.output
        theme.write_text('extends = "zsx-dark"\ncolors.acent = "#ddeeff"\n')
        terminal.see('"accent"?')
        theme.write_text('extends = "zsx-dark"\ncolors.accent = "#ddeeff"\n')
        terminal.until(
            lambda: b"221;238;255" in terminal.output and "acent" not in terminal.text, "the new accent"
        )


def test_ctrl_g_edits_the_draft_in_the_users_editor(server, project):
    editor = project / "editor"
    editor.write_text('#!/bin/sh\necho " and more" >> "$1"\n')
    editor.chmod(0o755)
    with Terminal(project, EDITOR=str(editor)) as terminal:
        terminal.see(READY)
        terminal.type("some\x07")
        terminal.see("some and more")


def test_the_screen_comes_back_when_the_editors_file_cannot_be_made(server, project):
    with Terminal(project, prelude="import tempfile; tempfile.tempdir = 'missing'") as terminal:
        terminal.see(READY)
        terminal.type("some\x07")
        terminal.see("No such file or directory")
        assert not terminal.echoes


def test_ctrl_c_ends_an_editor_that_waits_and_not_the_app(server, project):
    with Terminal(project, EDITOR="sh -c 'echo Waiting for the window; exec sleep 300'") as terminal:
        terminal.see(READY)
        terminal.type("some\x07")
        terminal.see("Waiting for the window")
        terminal.type("\x03")
        terminal.see("so the draft is as it was")
        terminal.type(" more")
        terminal.see("› some more")


def test_a_run_in_another_process_shows_live(server, project):
    hold = threading.Event()
    server.script(Say("Done elsewhere.", hold=hold))
    with Terminal(project) as terminal:
        terminal.see(READY)
        command = [sys.executable, "-m", "zsx", "run", "outside job"]
        with subprocess.Popen(command, cwd=project, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL):
            try:
                terminal.see("● outside job")
            finally:
                hold.set()
        terminal.see("○ outside job")
        terminal.see("today $0.20")


def test_the_keys_reach_the_app_through_default_tmux(server, project, need, tmp_path_factory):
    socket = tmp_path_factory.mktemp("tmux") / "s"
    program = need("tmux")

    def tmux(*arguments):
        command = [program, "-u", "-f", "/dev/null", "-S", socket, *arguments]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout

    def press(*keys, then):
        tmux("send-keys", *keys)
        deadline = time.monotonic() + 30
        while then not in (screen := tmux("capture-pane", "-p")):
            assert time.monotonic() < deadline, f"never saw {then}\n{screen}"

    server.script("Reply one.", when="one")
    server.script(Call("bash", command="touch made"), "Reply two.", when="two")
    server.script("Reply three.", when="three")
    tmux("new", "-d", "-x", "120", "-y", "36", "-c", project, f"{sys.executable} -m zsx")
    try:
        press(then=READY)
        press("one", "C-j", "more", "Enter", then="Reply one.")
        press("C-n", "two", "Enter", then="wants: touch made")
        press("C-n", "three", "Enter", then="Reply three.")
        press("C-Down", then="Reply one.")
        press("C-]", then="! waiting")
        press("C-t", then="y allow")
        press("y", then="Reply two.")
        press("BTab", then="edit mode")
        press("F3", then="Reply one.")
        assert server.requests[0].last == "one\nmore" and (project / "made").exists()
    finally:
        tmux("kill-server")
