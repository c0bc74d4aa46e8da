"""Detached workers, and what passes over their sockets."""

import json
import os
import resource
import signal
import stat
import threading
from contextlib import ExitStack, closing

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.model_server import Call, Raw, Say
from tests.support.rig import HANG, MODEL, is_gone, until, written_pid
from zsx.agent.options import WorkerOptions
from zsx.config.folders import Folders
from zsx.core import events as ev
from zsx.core.commands import Interrupt, Prompt, SetMode
from zsx.core.errors import ZsxError
from zsx.sessions import json_lines
from zsx.sessions.board import Board
from zsx.sessions.host import Sessions
from zsx.sessions.inputs import MAX_PROMPT_CHARACTERS
from zsx.sessions.system import allow_more_files
from zsx.sessions.workers import wire
from zsx.sessions.workers.locks import holder, try_lock
from zsx.sessions.workers.sockets import connect, listen, socket_file

HELLO = {"type": "hello", "protocol": wire.PROTOCOL, "version": "9", "pid": 1}


pytestmark = pytest.mark.detached


class BareClient:
    def __init__(self, rig, *messages):
        self.connection = rig.defer(until(lambda: connect(rig.folders, rig.session)))
        self.connection.settimeout(30)
        self._lines = rig.defer(self.connection.makefile("rb"))
        self.say(*messages)

    def say(self, *messages):
        for message in messages:
            self.connection.sendall(
                (message if isinstance(message, bytes) else json.dumps(message).encode()) + b"\n"
            )

    def hear(self, kind):
        return next(message for line in self._lines if (message := json.loads(line))["type"] == kind)


def held_turn(rig):
    release = threading.Event()
    rig.script(Say("Half", hold=release))
    rig.start("go")
    rig.streamed("Half")
    return release


def worker_of(rig):
    return psutil.Process(holder(rig.folders, rig.session))


def test_a_worker_is_nobodys_child_and_leaves_nothing_when_idle(rig):
    release = held_turn(rig)
    worker = worker_of(rig)
    assert psutil.Process() not in worker.parents() or os.getpid() == 1
    assert os.getsid(worker.pid) not in (os.getsid(0), worker.pid)
    release.set()
    assert rig.settle().outcome == "success"
    until(lambda: is_gone(worker.pid))
    assert not socket_file(rig.folders, rig.session).exists()
    assert rig.turn("again", "Done.").prompts == 2


def test_what_starts_nothing_needs_no_process(rig, monkeypatch):
    monkeypatch.setattr("sys.executable", "/nowhere")
    rig.start()
    rig.send(SetMode("plan"), Interrupt())
    assert rig.settle().mode == "plan"


@pytest.mark.prevents("rival workers")
def test_many_clients_that_prompt_at_once_share_one_worker(rig, folders):
    rig.script(*["Done."] * 6)
    session = rig.start()
    clients = [rig.defer(closing(Sessions(folders, WorkerOptions(True)))) for _ in range(6)]
    for delivery in [client.send(session, Prompt(f"p{n}")) for n, client in enumerate(clients)]:
        delivery.wait()
    until(lambda: rig.outcomes() == ["success"] * 6)
    assert sorted(text for role, text in rig.requests[-1].messages if role == "user") == [
        f"p{n}" for n in range(6)
    ]


def test_a_prompt_that_is_sent_again_is_taken_once(rig):
    rig.script("Done.")
    rig.start()
    for _ in range(2):
        rig.send(Prompt("once", id="q1"), Prompt("once", id="q1"))
        assert rig.settle().prompts == 1


@pytest.mark.prevents("invalid Unicode")
def test_the_longest_prompt_and_half_an_emoji_arrive(rig):
    rig.configure(models={MODEL: {}})
    text = "\x01" * (MAX_PROMPT_CHARACTERS - 2) + "x\ud83d"
    assert rig.turn(text, "Done.").outcome == "success"
    assert rig.events(ev.UserMessage)[0].text[:-1] == text[:-1]


def test_a_client_that_does_not_read_holds_nothing_up_and_catches_up(rig):
    rig.configure(models={MODEL: {}})
    started, release = threading.Event(), threading.Event()
    text = "".join(f"{n:0>99} " for n in range(12_000))
    chunks = [{"choices": [{"delta": {"content": text[at : at + 1000]}}]} for at in range(0, len(text), 1000)]
    flood = Raw([f"data: {json.dumps(chunk)}\n\n".encode() for chunk in chunks] + [b"data: [DONE]\n\n"])
    rig.script(Say("First", hold=started), flood, Say("The last", hold=release))
    rig.start("go")
    rig.send(Prompt("flood"), Prompt("more"))
    rig.streamed("First")
    sleeper = BareClient(rig, HELLO)
    assert sleeper.hear("shown")["event"]["text"] == "First"
    started.set()
    rig.streamed("The last")
    while (event := sleeper.hear("shown")["event"])["type"] == "stream_token":
        assert "The last" not in event["text"]
    assert (event["type"], event["text"]) == ("caught_up", "The last")
    release.set()
    assert rig.settle().outcome == "success" and rig.events(ev.AssistantMessage)[1].text == text


def test_a_client_that_joins_late_sees_the_reply_a_subagents_and_the_output(rig, folders):
    rig.script(Say("Child's half", hold=threading.Event()), when="child")
    calls = Call("bash", command=HANG, background=True), Call("task", prompt="child", background=True)
    rig.script(Say(*calls), Say("Half", reasoning="Hmm", hold=threading.Event()))
    rig.start("go")
    rig.streamed("Half")
    late = Board(rig.defer(closing(Sessions(folders))))
    state = late.get(rig.session)

    def sees_all():
        late.drain()
        child = late.get(next(iter(state.subagents))).live.reply
        return (
            child
            and "".join(child.text) == "Child's half"
            and "started" in "".join(state.live.job_output.values())
        )

    until(sees_all)
    assert (state.live.reply.text, state.live.reply.reasoning) == (["Half"], ["Hmm"])


def test_nobody_else_can_reach_a_socket_or_read_a_file(rig, folders, tmp_path):
    earlier = os.umask(0)
    try:
        open_home = Folders.under(tmp_path / "home" / "open")
        open_home.locks.mkdir(parents=True)
        open_home.config_file.write_text(folders.config_file.read_text())
        rig.script(Call("bash", command=HANG, background=True), Say("Half", hold=threading.Event()))
        rig.zsx("run", "go", "--detach", "--mode", "auto", env=os.environ | {"ZSX_HOME": str(open_home.data)})
        rig.server.wait_for_requests(2)
        rig.zsx("search", "go", env=os.environ | {"ZSX_HOME": str(open_home.data)})
    finally:
        os.umask(earlier)

    def is_private(path):
        return any(
            not each.stat().st_mode & 0o077
            for each in (path, *path.parents)
            if open_home.data in each.parents
        )

    files = [
        path for path in open_home.data.rglob("*") if not path.is_dir() and path != open_home.config_file
    ]
    assert any(stat.S_ISSOCK(path.stat().st_mode) for path in files)
    assert [path for path in files if not is_private(path)] == []


def test_a_home_whose_path_is_too_long_for_a_socket(rig, folders, project):
    deep = Folders.under(folders.data / ("d" * 120))
    deep.data.mkdir()
    deep.config_file.write_text(folders.config_file.read_text())
    rig.script("Done.")
    with closing(Sessions(deep, WorkerOptions(True))) as sessions:
        session = sessions.create(project, MODEL, "ask")
        sessions.send(session, Prompt("go")).wait()
        until(lambda: sessions.runtime(session).outcome == "success")


def test_a_newer_clients_messages_are_skipped_and_its_commands_refused_with_advice(rig):
    held_turn(rig)
    client = BareClient(rig, HELLO | {"more": 1}, {"type": "news"}, b"\xff{", b"[" * 100_000)
    for id, command in enumerate(({"type": "teleport"}, {"type": "prompt", "text": "x", "budget": 1})):
        client.say({"type": "send", "id": id, "command": command})
        assert "zsx stop ID --jobs" in client.hear("refused")["message"]
    client.say({"type": "send", "id": 5, "command": {"type": "interrupt"}, "more": 1})
    assert client.hear("taken")["id"] == 5 and rig.settle().outcome == "cancelled"


def test_a_worker_takes_nothing_from_a_client_of_another_protocol(rig):
    release = held_turn(rig)
    interrupt = {"type": "send", "id": 1, "command": {"type": "interrupt"}}
    client = BareClient(rig, HELLO | {"protocol": 99}, interrupt)
    assert client.hear("hello")["protocol"] == wire.PROTOCOL
    rig.sessions.send(rig.session, SetMode("plan")).wait()
    release.set()
    assert rig.settle().outcome == "success"


def test_a_client_says_what_to_do_about_a_worker_of_another_protocol(rig, folders):
    lock = try_lock(folders, rig.start())
    with listen(folders, rig.session) as listener:
        process = rig.spawn("send", rig.session, "hello")
        with listener.accept()[0] as connection:
            connection.sendall(json_lines.line(wire.Hello(99, "7.0", 4242)))
            error = process.communicate()[1]
    lock.release()
    assert process.returncode == 1 and "runs zsx 7.0" in error and "kill 4242" in error


@pytest.mark.prevents("rival workers")
def test_a_holder_that_does_not_listen_is_named(rig, folders, monkeypatch):
    monkeypatch.setattr("zsx.sessions.workers.link._UNREACHABLE_S", 0)
    lock = try_lock(folders, rig.start())
    with pytest.raises(ZsxError, match=f"kill {os.getpid()}"):
        rig.sessions.send(rig.session, Prompt("go")).wait()
    lock.release()


def test_a_client_with_over_a_thousand_open_files_waits_for_a_holder(rig, folders, monkeypatch):
    monkeypatch.setattr("zsx.sessions.workers.link._UNREACHABLE_S", 0.05)
    lock, limits = try_lock(folders, rig.start()), resource.getrlimit(resource.RLIMIT_NOFILE)
    with ExitStack() as stack:
        stack.callback(lock.release)
        stack.callback(resource.setrlimit, resource.RLIMIT_NOFILE, limits)
        allow_more_files()
        if 0 < resource.getrlimit(resource.RLIMIT_NOFILE)[0] < 2048:
            pytest.skip("This process may not open that many files.")
        for _ in range(1024):
            stack.callback(os.close, os.open(os.devnull, os.O_RDONLY))
        with pytest.raises(ZsxError, match="does not answer"):
            rig.sessions.send(rig.session, Prompt("go")).wait()


def test_a_worker_that_cannot_start_says_why(rig, monkeypatch, tmp_path):
    (tmp_path / "msgspec.py").write_text("raise ImportError('half an upgrade')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with pytest.raises(ZsxError, match=r"keeps dying \(ImportError: half an upgrade\)"):
        rig.sessions.send(rig.start(), Prompt("go")).wait()


@pytest.mark.prevents("stray process")
@pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGTERM])
def test_a_signal_to_the_worker_ends_the_process_group(rig, project, number):
    rig.script(Call("bash", command=HANG))
    rig.start("go")
    pid = written_pid(project / "pid")
    worker_of(rig).send_signal(number)
    assert rig.settle().outcome == "cancelled" and is_gone(pid)


def test_tools_inherit_neither_the_lock_nor_ignored_signals(rig):
    rig.turn("go", Call("bash", command="ls /dev/fd/; trap -p INT QUIT HUP TERM"), "Done.")
    assert rig.outputs()[0].split() == ["0", "1", "2", "3"]


@given(st.lists(st.binary(max_size=8).map(lambda data: data.replace(b"\0", b"\n"))))
def test_lines_come_whole_however_they_are_cut(pieces):
    lines = json_lines.Lines()
    found = [line for piece in pieces for line in lines.feed(piece)]
    assert [*found, bytes(lines.unfinished)] == b"".join(pieces).split(b"\n")


def test_a_prompt_does_not_overtake_the_queue_that_a_foreground_run_hands_over(rig):
    release = threading.Event()
    rig.script(Say("One.", hold=release), "Two.", "Three.")
    run = rig.spawn("run", "one")
    rig.server.wait_for_requests(1)
    rig.sessions.send(rig.adopt(), Prompt("two")).wait()
    release.set()
    until(rig.outcomes)
    rig.send(Prompt("three"))
    until(lambda: len(rig.outcomes()) == 3)
    assert [message.text for message in rig.events(ev.UserMessage)] == [
        "one",
        "two",
        "three",
    ] and run.wait() == 0


def test_workers_that_have_left_cost_a_client_no_descriptor(rig):
    counts = []
    for _ in range(3):
        rig.start()
        rig.turn("go", "Done.")
        until(lambda: not rig.server._connections)
        counts.append(psutil.Process().num_fds())
    assert counts[2] <= counts[0]
