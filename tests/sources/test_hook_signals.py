"""The installed commands, run as an agent runs them. This process stands for the agent."""

import fcntl
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.rig import until
from zsx.config.folders import Folders
from zsx.sources.hooks import installing
from zsx.sources.hooks.agents import agents
from zsx.sources.hooks.hook_files import Commands
from zsx.sources.signals import read_signals


class Hooks:
    def __init__(self, name, folders):
        self.name, self.folder = name, folders.signals
        self._table = json.loads(installing.plan_install(agents()[name], folders).after)["hooks"]

    def command(self, event):
        return self._table[event][0]["hooks"][0]["command"]

    def fire(self, event, **fields):
        run_hook(self.command(event), payload(event, **fields))

    def waiting(self):
        signals = read_signals(str(self.folder)).items()
        return {session: (it.tool, it.subject) for (_, session), it in signals if it.waiting}


def payload(event, **fields):
    return json.dumps({"hook_event_name": event, "session_id": "s1", **fields}).encode()


def run_hook(command, data, **options):
    """Whatever happens, it takes all its input, says nothing and succeeds."""
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(["/bin/sh", "-c", command], **pipes, **options) as hook:
        hook.stdin.write(data)
        assert (hook.communicate(), hook.returncode) == ((b"", b""), 0)


def bash(command):
    return {"tool_name": "Bash", "tool_input": {"command": command}}


@pytest.fixture
def codex(folders):
    return Hooks("codex", folders)


@pytest.mark.parametrize("answer", ["PostToolUse", "Stop", "Interrupt"])
def test_codex_waits_until_an_answer(codex, answer):
    codex.fire("PermissionRequest", **bash("make deploy"))
    assert codex.waiting() == {"s1": ("bash", "make deploy")}
    codex.fire(answer, **bash("make deploy"))
    assert list(codex.folder.iterdir()) == []


def test_parallel_requests_are_answered_one_by_one(codex):
    commands = [f"make {number}" for number in range(4)]
    with ThreadPoolExecutor(len(commands)) as pool:
        list(pool.map(lambda command: codex.fire("PermissionRequest", **bash(command)), commands))
    for command in commands[1:]:
        codex.fire("PostToolUse", **bash(command))
    assert codex.waiting() == {"s1": ("bash", "make 0")}


def test_a_subagent_waits_apart_from_its_session(codex):
    patch = "*** Begin Patch\n*** Update File: a.py\n*** Add File: b.py\n+x\n*** End Patch"
    codex.fire(
        "PermissionRequest", agent_id="../child", tool_name="apply_patch", tool_input={"command": patch}
    )
    codex.fire("Stop")
    assert codex.waiting() == {"../child": ("edit", "a.py, b.py")}


@pytest.mark.parametrize("padding", ["", " # " + "filler " * 400], ids=["short", "long"])
def test_a_command_that_starts_was_approved(codex, padding):
    command = f"read -r 'the_answer'{padding}"
    with subprocess.Popen(["sh", "-c", command], stdin=subprocess.PIPE):  # from before the request
        codex.fire("PermissionRequest", **bash(command))
        with subprocess.Popen(["sh", "-c", "read -r another"], stdin=subprocess.PIPE):
            assert codex.waiting()
        with subprocess.Popen(["sh", "-c", command], stdin=subprocess.PIPE):
            until(lambda: not codex.waiting())
    assert not codex.waiting()


def test_the_request_of_a_dead_agent_is_dropped(codex):
    agent = f"import subprocess; subprocess.run({codex.command('PermissionRequest')!r}, shell=True)"
    subprocess.run(
        [sys.executable, "-c", agent], input=payload("PermissionRequest", **bash("ls")), check=True
    )
    assert list(codex.folder.iterdir()) and not codex.waiting()
    codex.fire("Stop", session_id="s2")
    assert list(codex.folder.iterdir()) == []


def test_claude_waits_only_for_a_permission(folders):
    claude = Hooks("claude", folders)
    claude.fire("Notification", notification_type="idle_prompt", message="Claude is waiting for your input")
    assert not claude.waiting()
    for fields in ({"notification_type": "permission_prompt"}, {"message": "Claude needs your permission"}):
        claude.fire("Notification", **fields)
        assert list(claude.waiting()) == ["s1"]
        claude.fire("PostToolUse")
        assert not claude.waiting()


def test_gemini_waits_until_a_tool_has_run(folders):
    gemini = Hooks("gemini", folders)
    gemini.fire(
        "Notification", notification_type="ToolPermission", details={"type": "exec", "command": "make"}
    )
    assert gemini.waiting() == {"s1": ("bash", "make")}
    gemini.fire("AfterTool")
    assert not gemini.waiting()


def test_opencode_waits_until_each_request_has_its_reply(folders):
    def tell(kind, **about):
        event = {"type": kind, "properties": {"sessionID": "s1", **about}}
        run_hook(Commands.of("opencode", str(folders.signals)).always, json.dumps(event).encode())
        return [signal.subject for signal in read_signals(str(folders.signals)).values()]

    assert tell("permission.asked", id="p1", permission="bash", patterns=["make"]) == ["make"]
    assert tell("question.asked", id="q1", questions=[{"question": "Which?"}]) == ["Which?"]
    assert tell("question.replied", requestID="q1") == ["make"]
    assert tell("permission.replied", requestID="p1") == []


@pytest.mark.parametrize(
    "data",
    [b"", b"\xff\x00", b"[]", b'{"hook_event_name": 1}', b"[" * 100_000, b" " * (20 << 20)],
    ids=["empty", "binary", "list", "odd", "deep", "huge"],
)
def test_bad_input_leaves_no_signal(codex, data):
    run_hook(codex.command("PermissionRequest"), data)
    assert not codex.waiting()


def test_a_hook_outlives_zsx(codex):
    run_hook(codex.command("PermissionRequest").replace("python", "gone"), b" " * (1 << 20))
    assert not codex.folder.exists()


def test_a_hook_succeeds_where_it_cannot_write(codex):
    codex.folder.parent.touch()
    codex.fire("PermissionRequest", **bash("ls"))
    assert not codex.waiting()


def test_a_hook_gives_up_on_a_lock_that_is_never_released(codex):
    codex.folder.mkdir(parents=True)
    lock = os.open(codex.folder, os.O_RDONLY)
    fcntl.flock(lock, fcntl.LOCK_EX)
    codex.fire("PermissionRequest", **bash("ls"))
    os.close(lock)
    assert not codex.waiting()


def test_python_does_not_start_after_a_tool_that_asked_nothing(codex):
    trace = subprocess.run(["sh", "-xc", codex.command("PostToolUse")], input=b"{}", capture_output=True)
    assert trace.returncode == 0 and b"cat" in trace.stderr and b"notify" not in trace.stderr


def test_a_hook_takes_nothing_from_the_project_and_any_folder_name(tmp_path, project):
    (project / "json.py").write_text("raise SystemExit")
    codex = Hooks("codex", Folders.under(tmp_path / "it's $HOME `x` é"))
    data = payload("PermissionRequest", **bash("echo \ud800"))
    run_hook(codex.command("PermissionRequest"), data, cwd=project, env={"PYTHONPATH": str(project)})
    assert codex.waiting() == {"s1": ("bash", "echo \ufffd")}
    codex.fire("Stop")
    assert not codex.waiting()


@pytest.mark.parametrize("damage", [b"", b"\xff", b"[1]", b'{"a": 1}', b'[{"key": "k"}]'])
def test_a_damaged_signal_affects_no_other(codex, damage):
    codex.fire("PermissionRequest", **bash("ls"))
    (codex.folder / f"codex-{b's2'.hex()}").write_bytes(damage)
    assert list(codex.waiting()) == ["s1"]
