"""The commands, with another machine behind real ssh and sshd."""

import json
import os
import pty
import signal
import sys
import threading
from contextlib import ExitStack

import pytest

from tests.support.model_steps import Call, Say
from tests.support.rig import until
from zsx.cli import main
from zsx.cli.hosts import linked
from zsx.cli.hosts.choice import chosen
from zsx.core import events as ev
from zsx.core.commands import Prompt


@pytest.fixture
def zsx(rig, sshd, monkeypatch, capfd):
    """Runs a command in this process, and gives its stdout and stderr."""
    rig.configure(hosts={"box": sshd.table})
    monkeypatch.chdir(rig.project)
    monkeypatch.setattr("zsx.cli.shortcuts._importing", ExitStack)  # it freezes the collector
    monkeypatch.setattr(sys, "excepthook", sys.excepthook)

    def run(*arguments, status=0):
        monkeypatch.setattr(sys, "argv", ["zsx", *map(str, arguments)])
        try:
            main()
            code = 0
        except SystemExit as exit:
            code = exit.code
        finally:
            chosen.named, chosen.linked = (), None
        out, err = capfd.readouterr()
        assert code == status, err
        return json.loads(out) if "--json" in arguments else (out, err)

    return run


def said_by_user(rig):
    return [event.text for event in rig.events(ev.UserMessage)]


def test_lists_add_the_other_machines_and_go_on_without_a_dead_one(zsx, rig, there, sshd):
    mine, theirs = rig.turn("a needle here", "One.").id, there.turn("a needle \x1b]0;x\x07there", "Two.").id
    # The twin is the same machine again, so all that it has is had twice.
    rig.configure(hosts={"twin": sshd.table, "bare": sshd.table | {"command": "no-such-zsx"}})
    out, err = zsx("ls")
    assert [line.split()[:2] for line in out.splitlines()[1:]] == [[theirs[:8], "box"], [mine[:8], "(here)"]]
    assert "\x1b" not in out and err.count("\n") == 1 and "bare has no zsx" in err
    usage = zsx("usage", "--by", "host", "--json")
    assert {row["host"]: row["requests"] for row in usage["rows"]} == {None: 1, "box": 1}
    assert (usage["total"]["incomplete"], usage["missing_hosts"]) == (True, ["bare"])
    hits = zsx("--no-hosts", "search", "needle", "--host", "box", "--json")
    assert [(hit["session"], hit["host"]) for hit in hits] == [(theirs, "box"), (mine, None)]
    rig.configure(hosts={"twin": sshd.table | {"enabled": False}})
    hosts = {row["name"]: (row["status"], row["sessions"]) for row in zsx("hosts", "--json")}
    assert hosts == {"box": ("up", 1), "twin": ("disabled", None), "bare": ("down", None)}

    sshd.cut()
    assert [each["id"] for each in zsx("ls", "--host", "box", "--json", status=1)] == [mine]
    assert "Cannot reach box" in zsx("changes", "box:abc", status=1)[1]
    for local in (["status"], ["ls", "--no-hosts"], ["show", mine[:4]], ["stop", "--all"]):
        assert "box" not in zsx(*local)[1]
    assert "is no host" in zsx("ls", "--host=-oProxyCommand=x", status=2)[1]
    assert "one machine" in zsx("run", "--host", "box", "--host", "bare", "hi", status=2)[1]


def test_a_failed_link_on_a_terminal_does_not_claim_that_nothing_was_done(zsx, sshd, monkeypatch):
    sshd.cut()
    assert "carried out" not in zsx("--host", "box", "agents", status=1)[1]
    monkeypatch.setattr(os, "isatty", lambda _: True)
    assert "may have been carried out" in zsx("--host", "box", "agents", status=1)[1]


def test_start_approve_and_wait_there(zsx, rig, there, monkeypatch):
    there.script(Call("bash", command="touch made"), "Made.")
    session = zsx("run", "--host", "box", "--cwd", "project", "--detach", "Make it")[0].strip()
    there.session = session
    until(lambda: there.events(ev.RequestOpened))
    (request,) = zsx("inbox", "--json")
    assert (request["session"], request["host"]) == (session, "box")
    with monkeypatch.context() as patch:
        patch.setenv("ZSX_SESSION", "of-a-tool")
        assert "own terminal" in zsx("answer", f"box:{request['id']}", "allow", status=2)[1]
        assert "own terminal" in zsx("send", session, "--mode", "auto", status=2)[1]
        assert "own terminal" in zsx("--host", "box", "config", "set", "mode", "auto", status=2)[1]
    assert (there.events(ev.RequestClosed), there.events(ev.ModeChanged)) == ([], [])
    assert zsx("answer", request["id"], "allow", "--json")["host"] == "box"  # without the login's greeting
    assert zsx("wait", session[:6])[0] == "Made.\n"
    assert (there.project / "made").exists() and not (rig.project / "made").exists()
    zsx("export", f"box:{session}", "-o", "story.jsonl")
    zsx("import", "story.jsonl")
    assert zsx("usage", "--json")["total"]["requests"] == 2  # though both machines have them


def test_run_streams_and_asks_through_dropped_links(rig, there, sshd):
    rig.configure(hosts={"box": sshd.table})
    session = there.turn("earlier", "Done.", mode="ask").id
    there.script(Call("bash", command="touch made"), Say("Half a reply", hold=threading.Event()))
    ours, terminal = pty.openpty()
    process = rig.spawn("run", "--session", session, "Make it", stdin=terminal, stderr=terminal)
    os.close(terminal)
    shown = bytearray()

    def shows(text):
        while text.encode() not in shown:
            shown.extend(os.read(ours, 4096))
        del shown[: shown.index(text.encode()) + 1]

    def drop():
        sshd.cut()
        sshd.restore()
        shows("Reconnected to box.")

    shows("Allow?")
    drop()
    os.write(ours, b"y\n")
    assert process.stdout.read(len("Half a reply")) == "Half a reply"
    drop()
    process.send_signal(signal.SIGINT)
    assert (process.stdout.read().strip(), process.wait()) == ("", 130)
    os.close(ours)
    assert (said_by_user(there), there.outcomes()) == (["earlier", "Make it"], ["success", "cancelled"])
    assert (there.project / "made").exists()


def test_a_prompt_is_taken_once_and_a_log_misses_nothing(zsx, rig, there, sshd, monkeypatch):
    session = there.turn("one", "One.").id
    log = rig.spawn("log", f"box:{session}", "--follow", "--json")
    seqs = [json.loads(log.stdout.readline())["seq"]]
    ask = linked.Linked.ask

    def lose_the_answer(stays_down):
        def cut():
            until(lambda: len(said_by_user(there)) > count)
            sshd.cut()
            if not stays_down:
                sshd.restore()

        def asking(self, machine, call, *arguments):
            if isinstance(arguments[-1], Prompt):
                sshd.holds.add("down")
                threading.Thread(target=cut).start()
            return ask(self, machine, call, *arguments)

        count = len(said_by_user(there))
        monkeypatch.setattr(linked.Linked, "ask", asking)

    there.script("Two.", "Three.")
    lose_the_answer(stays_down=False)
    assert "Reconnected to box" in zsx("send", f"box:{session}", "two")[1]
    until(lambda: len(there.outcomes()) == 2)
    head = there.sessions.runtime(session).seq
    while seqs[-1] < head:
        seqs.append(json.loads(log.stdout.readline())["seq"])
    assert seqs == list(range(1, head + 1))
    log.terminate()

    monkeypatch.setattr(linked, "PATIENCE_S", 0)
    lose_the_answer(stays_down=True)
    assert "may or may not have arrived" in zsx("send", f"box:{session}", "three", status=1)[1]
    assert said_by_user(there) == ["one", "two", "three"]
