import json
import os
import signal
import threading
from pathlib import Path

from tests.jobs.listening import listener, port_in
from tests.support.claude_session import ClaudeSession
from tests.support.model_steps import Call, Say
from tests.support.rig import HANG, WAIT_FOR_GO, is_gone, until, written_pid
from zsx.core.commands import RunShell
from zsx.sessions.workers.locks import holder


def start_job(rig, command):
    rig.send(RunShell(command))
    return rig.wait(lambda state: next((job for job in state.jobs.values() if job.command == command), None))


def start_subagent(rig):
    rig.script(Say("Looking", hold=threading.Event()), when="Find it")
    rig.script(Call("task", prompt="Find it", role="explore", background=True), "Started.")
    rig.start("go")
    return rig.wait(lambda state: not state.in_turn and state.active_subagents)[0]


def test_jobs_of_all_sessions_are_listed_with_their_ports(rig):
    assert "No job or subagent is running" in rig.zsx("jobs")[1]
    first = rig.start()
    failed = start_job(rig, "exit 3")
    rig.wait(lambda _: not failed.running)
    subagent = start_subagent(rig)
    server, port = start_job(rig, listener(rig.project)), port_in(rig.project)

    (listed,) = rig.json("jobs")
    facts = {"id": server.id, "kind": "job", "session": rig.session, "pid": server.pid, "ports": [port]}
    assert listed | facts == listed and listed["running"] and Path(listed["output_path"]).is_file()
    everything = rig.json("jobs", "--all", "--subagents")
    assert [(each["id"], each["kind"], each["running"]) for each in everything] == [
        (server.id, "job", True),
        (subagent.id, "subagent", True),
        (failed.id, "job", False),
    ]
    assert [(each["exit_code"], each["ports"]) for each in rig.json("jobs", first[:6])] == [(3, [])]
    _, serving, finding = rig.zsx("jobs")[0].splitlines()
    assert f" {port} " in serving and finding.startswith(subagent.id[:8]) and finding.endswith("Find it")


def test_output_is_followed_through_cuts_of_its_file_until_the_job_ends(rig):
    rig.start()
    batch = "for n in 1 2 3 4 5; do until [ -e $n ]; do sleep 0.01; done; seq -f $n-%099g 4000; done"
    job = start_job(rig, rf"printf '\033[31mred\033[0m\n'; {batch}; printf last")
    follower = rig.spawn("jobs", "--output", job.id[:5], "--follow")
    assert follower.stdout.readline() == "red\n"
    for n in range(1, 6):
        (rig.project / str(n)).touch()
        assert all(follower.stdout.readline() == f"{n}-{line:099}\n" for line in range(1, 4001))
    assert (follower.stdout.read(), follower.wait()) == ("last", 0)
    kept = rig.json("jobs", "--output", job.id)
    assert kept["exit_code"] == 0 and kept["output"].startswith("[… earlier output cut …]\n")
    assert kept["output"].endswith("4000\nlast")


def test_followed_json_is_one_value_a_line(rig):
    rig.start()
    job = start_job(rig, f"echo one; {WAIT_FOR_GO}; echo two")
    follower = rig.spawn("jobs", "--output", job.id, "-f", "--json")
    assert json.loads(follower.stdout.readline()) == {"id": job.id, "output": "one\n"}
    (rig.project / "go").touch()
    assert [json.loads(line)["output"] for line in follower.stdout] == ["two\n"]


def test_wrong_calls_name_the_cause(rig):
    subagent = start_subagent(rig)
    jobs = start_job(rig, "sleep 60"), start_job(rig, "sleep 61")
    for arguments, words in [
        (("kill", "j"), jobs[0].id),
        (("kill", ""), "No job or subagent"),
        (("jobs", "--follow"), "--output JOB"),
        (("jobs", "--output", subagent.id), f"zsx show {subagent.id}"),
    ]:
        assert words in rig.zsx(*arguments, status=2)[1]
    Path(jobs[0].output_path).unlink()
    assert "no longer" in rig.zsx("jobs", "--output", jobs[0].id, status=1)[1]
    assert len(rig.sessions.runtime(rig.session).running_jobs) == 2


def test_a_watched_job_is_listed_and_read_but_not_stopped(rig):
    (log := rig.project / "out.txt").write_text("ready\n")
    claude = ClaudeSession().prompt("Serve").call("c1", command="npm run dev", run_in_background=True)
    claude.result("c1", backgroundTaskId="b7", backgroundOutputPath=str(log))
    with claude.running():
        (listed,) = rig.json("jobs")
        assert (listed["id"], listed["pid"], listed["ports"]) == ("b7", None, [])
        assert rig.zsx("jobs", "--output", "b7")[0] == "ready\n"
        assert "belongs to Claude Code" in rig.zsx("kill", "b7", status=2)[1]
    assert "had ended" in rig.zsx("kill", "b7")[0]


def test_kill_returns_once_a_job_of_another_process_is_gone(rig):
    rig.start()
    spared, job = start_job(rig, "sleep 60"), start_job(rig, f"trap '' TERM; {HANG}")
    pid = written_pid(rig.project / "pid")
    ended = rig.json("kill", job.id[:-1])
    assert (ended["id"], ended["running"], ended["killed"]) == (job.id, False, True) and is_gone(pid)
    assert "had ended (stopped)" in rig.zsx("kill", job.id)[0] and not is_gone(spared.pid)


def test_kill_stops_a_subagent(rig):
    subagent = start_subagent(rig)
    assert rig.zsx("kill", subagent.id[:8])[0] == f"Stopped {subagent.id}: Find it\n"
    assert rig.sessions.runtime(rig.session).subagents[subagent.id].status == "cancelled"


def test_a_job_that_outlived_its_worker_keeps_its_port_and_can_be_killed(rig):
    rig.script(Call("bash", command=listener(rig.project), background=True), "Started.")
    session = rig.json("run", "--detach", "--mode", "auto", "serve")["id"]
    port = port_in(rig.project)
    rig.zsx("wait", session)
    os.kill(worker := holder(rig.folders, session), signal.SIGKILL)
    until(lambda: is_gone(worker))
    (job,) = rig.json("jobs")
    assert (job["orphaned"], job["ports"]) == (True, [port])
    assert rig.json("kill", job["id"])["killed"] and is_gone(job["pid"])
