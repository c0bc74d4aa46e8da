"""Notices from real apps, on ptys and in tmux."""

import os
import re
import shlex
import shutil
import signal
import threading
from base64 import b64decode

from tests.support.claude_session import ClaudeSession
from tests.support.model_steps import Call, Say
from tests.support.rig import MODEL, ZSX, until
from tests.ui.driver import running
from tests.ui.terminal import Terminal
from zsx.core.commands import Interrupt, Prompt
from zsx.sessions.notices.tmux import is_pane_in_sight
from zsx.sessions.workers.locks import holder

FOCUS, BLUR, QUIT = "\x1b[I", "\x1b[O", "\x11"


def shown(terminal):
    return [each.decode() for each in re.findall(rb"\x1b\]777;notify;(.*?)\x1b\\", terminal.output)]


def bells(terminal):
    """The same character can end a sequence."""
    return re.sub(rb"\x1b\][^\x07\x1b]*\x07", b"", terminal.output).count(b"\a")


def titles(terminal):
    return [each.decode() for each in re.findall(rb"\x1b\]2;(.*?)\x1b\\", terminal.output)]


def until_on(terminals, condition):
    """Each has to be read, or its app stalls."""

    def look():
        for terminal in terminals:
            terminal._read()
        return condition()

    until(look)


def attached(tmux, project, term):
    command = [*tmux.program, "attach"]
    return Terminal(project, prelude=f"import os; os.execv({command[0]!r}, {command!r})", TERM=term)


def test_of_two_apps_and_a_worker_one_tells_and_none_while_it_is_in_sight(rig, heard, project, all_quiet):
    session = rig.start(mode="ask")
    with Terminal(project, "open", session) as showing, Terminal(project) as other:
        both = showing, other
        for terminal in both:
            terminal.see(MODEL)
        rig.script("Seen.", Call("bash", command="make; \x1b\\\a"))
        showing.type(f"{FOCUS}Build\r")
        showing.see("Seen.")
        all_quiet()
        showing.type(f"Again\r{BLUR}")
        until_on(both, lambda: heard.events and any(map(shown, both)))
        assert titles(other)[-1] == "zsx · 1 needs you"
        rig.zsx("stop", session)
        all_quiet()
        until_on(both, lambda: all(titles(terminal)[-1] == "zsx" for terminal in both))
        for terminal in both:
            terminal.type(QUIT)
            assert terminal.exit_status() == 0
            assert re.findall(rb"\x1b\[(2[23]);2t", terminal.output) == [b"22", b"23"]
        assert shown(showing) + shown(other) == [
            r"zsx in project needs approval;Build: make, <U+001B>\<U+0007>"
        ]
        assert bells(showing) + bells(other) == 1
    assert heard.events == ["request"]


def test_an_app_tells_of_a_killed_worker_but_not_of_a_foreground_run(rig, heard, project, folders):
    rig.script("Done.", Say("Working", hold=threading.Event()))
    with Terminal(project) as app:
        app.see(MODEL)
        rig.zsx("run", "Attended")
        app.see("Attended")
        session = rig.zsx("run", "--detach", "Doomed")[0].strip()
        app.see("1 working")
        os.kill(holder(folders, session), signal.SIGKILL)
        app.until(lambda: heard.events, "a notice")
    assert [(each["event"], each["title"]) for each in heard.notices] == [("interrupted", "Doomed")]


async def test_watched_sessions_are_announced_once_and_their_history_never(rig, heard, folders, project):
    ClaudeSession().turn("Before the app")
    claude = ClaudeSession().prompt("Migrate").call("c1", command="make migrate")
    with claude.running() as process:
        async with running(folders, project, watching=True) as ui:
            await ui.see("1 working")
            claude.set_status("waiting")
            await ui.until(lambda: len(heard.events) == 1)
            claude.result("c1").reply("Done.").set_status("idle")
            await ui.until(lambda: len(heard.events) == 2)
            shutil.rmtree(folders.cache)
            ui.desk.watch_again()
            claude.prompt("More").call("c2", command="make").set_status("busy")
            await ui.see("1 working")
            process.kill()
            await ui.until(lambda: len(heard.events) >= 3)
    assert heard.events == ["request", "finished", "interrupted"]


async def test_a_failing_command_is_shown_once(rig, heard, folders, project):
    rig.configure(notify={"command": f"{heard.command}; exit 7"})
    async with running(folders, project, watching=True) as ui:
        ClaudeSession().turn("One")
        await ui.see("notify.command exited with status 7")
        ui.desk.flash = None
        ClaudeSession().turn("Two")
        await ui.until(lambda: len(heard.events) == 2)
        await ui.until(lambda: all(each.name != "zsx-notice" for each in threading.enumerate()))
        await ui.handled()
        assert ui.desk.flash is None


def test_from_a_hidden_pane_of_a_default_tmux(rig, tmux, project):
    session = rig.start()
    tmux("new", "-d", "-x", "120", "-y", "35", "-c", project, "sh")
    tmux("select-pane", "-T", "before")
    with attached(tmux, project, "xterm-256color") as client:
        tmux("send-keys", shlex.join([*ZSX, "open", session]), "Enter")
        client.see(MODEL)
        held = threading.Event()
        rig.script("Seen.", Say("Unseen", hold=held))
        client.type("One\r")
        client.see("Seen.")
        client.until(lambda: not holder(rig.folders, session), "the turn's end")
        client.type("Two\r")
        client.see("Unseen")
        tmux("new-window", "sh")
        held.set()
        client.until(lambda: shown(client) and bells(client), "a notification and a bell")
        assert tmux("display", "-p", "-t", ":0", "#{window_bell_flag} #{pane_title}") == "1 zsx"
        tmux("send-keys", "-t", ":0", "C-q")
        client.until(lambda: tmux("display", "-p", "-t", ":0", "#{pane_title}") == "before", "the old title")
        assert shown(client) == ["zsx in project finished;One"]


def test_tmux_s_word_on_the_focus_is_taken_where_it_asks_for_it(tmux, project, monkeypatch):
    tmux("new", "-d", "sh", ";", "set", "-g", "focus-events", "on")
    monkeypatch.setenv("TMUX", tmux("display", "-p", "#{socket_path},#{pid},0"))
    monkeypatch.setenv("TMUX_PANE", tmux("display", "-p", "#{pane_id}"))
    assert not is_pane_in_sight()
    with attached(tmux, project, "xterm-256color") as client:
        client.until(is_pane_in_sight, "the client")
        client.type(BLUR)
        client.until(lambda: not is_pane_in_sight(), "the loss of focus")


def test_a_worker_reaches_the_tmux_that_it_was_started_in(rig, tmux, project):
    tmux("new", "-d", "-c", project, "sh")
    held = threading.Event()
    rig.script(Say("Working", hold=held))
    tmux("new-window", "-c", project, shlex.join([*ZSX, "run", "--detach", "Gö"]))
    until(lambda: rig.requests and tmux("list-windows").count("\n") == 0)
    with attached(tmux, project, "xterm-256color") as client:
        client.until(lambda: b"\x1b[>q" in client.output, "tmux's question")
        client.type("\x1bP>|kitty(0.44)\x1b\\")
        client.until(lambda: "kitty" in tmux("list-clients", "-F", "#{client_termtype}"), "its name")
        held.set()
        client.until(lambda: b"p=body" in client.output, "a notification")
        parts = re.findall(rb"\x1b\]99;[^;]*;(.*?)\x1b\\", client.output)
        assert [b64decode(part).decode() for part in parts] == ["zsx in project finished", "Gö"]
        assert bells(client) == 1


def test_the_demo_rings_and_sends_no_notification(project, desktop):
    with Terminal(project, "demo", TERM_PROGRAM="WezTerm") as demo:
        demo.until(lambda: bells(demo), "the bell")
        demo.process.terminate()
        demo.exit_status()
        assert shown(demo) == [] and desktop() == []


async def test_a_turn_is_announced_though_a_held_queue_remains(rig, heard, folders, project):
    rig.script(Say("Wrong way", hold=threading.Event()), "Better.")
    rig.start("go")
    rig.streamed("Wrong way")
    rig.send(Prompt("and then this"), Interrupt())
    rig.settle()
    async with running(folders, project) as ui:
        assert [prompt.text for prompt in rig.turn("not that").queue] == ["and then this"]
        ui.desk.sessions.workers.follow(rig.session)
        await ui.until(lambda: heard.events == ["finished"])
