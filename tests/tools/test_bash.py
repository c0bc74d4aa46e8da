import asyncio
import signal
import subprocess
import sys
import tracemalloc

import pytest

from tests.tools.bench import is_alive, until, written_pid
from zsx.core.tools import ToolError, ToolOutcome

DETACH = f"{sys.executable} -c 'import os, time; os.%s(); print(os.getpid(), flush=True); time.sleep(300)'"
LINGERING = {
    "child": "sleep 300 & echo $! > pid; wait",
    "deaf to TERM": "trap '' TERM; sleep 300 & echo $! > pid; wait",
    "own group": f"({DETACH % 'setpgrp'} > pid &); sleep 300",
    "own session": f"{DETACH % 'setsid'} > pid & wait",
}


@pytest.mark.prevents("blank content")
async def test_output_and_exit_codes(bench):
    assert await bench.run("bash", command="true") == ToolOutcome("(no output)", exit_code=0)
    failed = await bench.run("bash", command="echo out; echo err >&2; exit 3")
    assert failed == ToolOutcome("out\nerr\n[Exit code 3]", is_error=True, exit_code=3)
    assert (await bench.run("bash", command="kill -9 $$")).exit_code == 137


async def test_commands_run_on_a_loop_in_another_thread(bench, project):
    outcome = await asyncio.to_thread(asyncio.run, bench.run("bash", command="pwd"))
    assert outcome.output == str(project)


async def test_keys_are_hidden_and_the_session_is_named(bench, monkeypatch):
    monkeypatch.setenv("MADE_UP_KEY", "secret")
    monkeypatch.setenv("OTHER", "kept")
    assert await bench.output("bash", command='echo "$MADE_UP_KEY|$OTHER|$ZSX_SESSION"') == "|kept|s1"


@pytest.mark.prevents("raw control code")
async def test_control_codes_and_bad_bytes_are_cleaned(bench):
    command = r"printf '\033[2J\033]0;title\a10%%\r90%%\n\377'"
    assert await bench.output("bash", command=command) == "90%\n\ufffd"
    assert not any("\x1b" in tail for tail in bench.tails)


@pytest.mark.prevents("held pipe")
async def test_a_grandchild_that_holds_the_pipe_does_not_hold_the_call(bench, project):
    outcome = await bench.run("bash", command="(sleep 8; echo waited; sleep 300) & echo $! > pid; echo ok")
    assert outcome.output.startswith("ok\n[") and "set `background`" in outcome.output
    assert outcome.exit_code == 0 and not is_alive(await written_pid(project / "pid"))


@pytest.mark.prevents("command that wants a terminal")
@pytest.mark.parametrize(
    ("command", "fails"),
    [
        ("cat", False),
        ("read x </dev/tty", True),
        ("git init -q && git -c user.name=a -c user.email=a@example.com commit --allow-empty", True),
    ],
)
async def test_nothing_waits_for_a_terminal(bench, need, command, fails):
    need("git")
    outcome = await bench.run("bash", command=command, timeout=30)
    assert outcome.exit_code is not None and outcome.is_error == fails


@pytest.mark.prevents("stray process")
@pytest.mark.parametrize("command", LINGERING.values(), ids=LINGERING)
async def test_nothing_survives_a_cancel(bench, project, command):
    call = asyncio.create_task(bench.run("bash", command=command))
    pid = await written_pid(project / "pid")
    call.cancel()
    await asyncio.wait([call])
    assert call.cancelled() and not is_alive(pid)


async def test_nothing_survives_repeated_cancels(bench, project):
    call = asyncio.create_task(bench.run("bash", command=LINGERING["deaf to TERM"]))
    pid = await written_pid(project / "pid")
    await until(lambda: not call.cancel())
    await until(lambda: not is_alive(pid))
    assert call.cancelled()


@pytest.mark.prevents("stray process")
async def test_a_timeout_kills_and_keeps_the_output(bench):
    outcome = await bench.run("bash", command="sleep 300 & echo $!; wait", timeout=1)
    pid, note = outcome.output.split("\n")
    assert outcome.is_error and outcome.exit_code is None and "Timed out after 1 s" in note
    assert not is_alive(int(pid))


@pytest.mark.prevents("stray process")
@pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGKILL])
async def test_nothing_survives_the_death_of_the_host(project, request, number):
    program = (
        "import asyncio, pathlib, sys; from tests.tools.bench import Bench; root = pathlib.Path(sys.argv[1]);"
        "asyncio.run(Bench(root, root).run('bash', command=sys.argv[2]))"
    )
    # The first line can only be written once the host reads, which it does after it has posted the guard.
    command = "head -c 200000 /dev/zero; " + LINGERING["child"]
    argv = [sys.executable, "-c", program, str(project), command]
    with subprocess.Popen(argv, cwd=request.config.rootpath) as host:
        pid = await written_pid(project / "pid")
        host.send_signal(number)
    assert await until(lambda: not is_alive(pid))


@pytest.mark.prevents("output flood")
async def test_a_flood_keeps_both_ends_in_little_memory(bench):
    await bench.run("bash", command="true")
    tracemalloc.start()
    output = await bench.output(
        "bash", command="echo first; head -c 100000000 /dev/zero | tr '\\0' x; echo last"
    )
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert output.startswith("first\nxxx") and output.endswith("xxxlast")
    assert "[… 99,970,011 characters cut …]" in output
    assert len(output) < 31_000 and peak < 3_000_000


async def test_the_last_lines_show_while_it_runs(bench):
    call = asyncio.create_task(bench.run("bash", command="for i in $(seq 500); do echo $i; done; sleep 300"))
    await until(lambda: bench.tails and bench.tails[-1].endswith("500"))
    call.cancel()
    await asyncio.wait([call])
    assert bench.tails[-1].split() == [str(number) for number in range(491, 501)]
    assert len(bench.tails) < 100


async def test_a_deleted_project_is_a_clear_error(bench, project):
    project.rmdir()
    for name, arguments in [("bash", {"command": "true"}), ("write", {"path": "a", "content": ""})]:
        with pytest.raises(ToolError, match="no longer exists"):
            await bench.run(name, **arguments)
