import gc
import threading

from tests.support.model_server import Call, Say
from tests.support.rig import HANG, WAIT_FOR_GO, is_gone, on_every_protocol, written_pid
from zsx.core.commands import Interrupt, KillJob, Prompt, RunShell
from zsx.tools import jobs

BUILD = Call("bash", command=f"echo one; {WAIT_FOR_GO}; echo two; exit 4", background=True)


@on_every_protocol
def test_a_job_shows_live_and_its_end_wakes_an_idle_session(rig, project):
    rig.script(BUILD, "Started.", "It failed.")
    rig.start("go")
    state = rig.wait(lambda state: state.outcome and "one" in state.live.job_output.values() and state)
    (job,) = state.running_jobs
    assert state.status == "idle"
    (project / "go").touch()
    rig.settle()
    assert (job.running, job.exit_code, state.prompts, rig.outcomes()) == (False, 4, 1, ["success"] * 2)
    assert f"Job {job.id} exited with status 4" in rig.requests[2].last and "two" in rig.requests[2].last


def test_a_job_that_ends_during_the_last_reply_is_heard_in_the_same_turn(rig, project):
    release = threading.Event()
    rig.script(BUILD, Say("Waiting", hold=release), "It failed.")
    rig.start("go")
    rig.streamed("Waiting")
    (project / "go").touch()
    rig.wait(lambda state: not state.running_jobs)
    release.set()
    rig.settle()
    assert rig.outcomes() == ["success"] and rig.requests[2].messages[-2] == ("assistant", "Waiting")


def test_a_job_outlives_an_interrupt_and_killing_it_wakes_nobody(rig, project):
    rig.script(Call("bash", command=HANG, background=True), Say("Waiting", hold=threading.Event()))
    rig.start("go")
    pid = written_pid(project / "pid")
    rig.streamed("Waiting")
    rig.send(Interrupt())
    (job,) = rig.wait(lambda state: state.outcome and state.running_jobs)
    assert not is_gone(pid)
    rig.send(KillJob("nonesuch"), KillJob(job.id))
    rig.settle()
    assert is_gone(pid) and job.killed and len(rig.requests) == 2 and "no job" in rig.notes("error")[0]
    rig.turn("and now?", Call("job_output", id=job.id), "Done.")
    assert f"Job {job.id} was stopped" in rig.requests[2].text and "started" in rig.requests[3].last


def test_jobs_that_start_jobs_stop_at_the_step_limit(rig):
    rig.configure(limits={"max_steps": 5})
    quick = Call("bash", command="true", background=True)
    rig.turn("go", *[lambda request: quick if "Started job" not in request.last else "Waiting."] * 20)
    assert len(rig.requests) == 5


def test_the_users_shell_needs_no_approval_and_is_read_with_the_next_prompt(rig):
    rig.start(mode="plan")
    rig.send(RunShell("echo $((6 * 7)); exit 1"))
    assert rig.settle().status == "idle" and rig.requests == []
    assert rig.notes("shell") == ["$ echo $((6 * 7)); exit 1  (exited with status 1)\n42"]
    rig.turn("why?", "Because.")
    assert "The user ran this" in rig.requests[0].first_prompt and "42" in rig.requests[0].first_prompt


def test_an_end_that_cannot_be_logged_is_reported(rig):
    rig.start()
    with rig.refusing("job_ended"):
        rig.send(RunShell("true"))
        rig.settle()
    assert "no room" in rig.failures.pop()


def test_a_worker_lets_go_of_old_jobs_and_their_output_can_still_be_read(rig, monkeypatch):
    monkeypatch.setattr(jobs, "_FINISHED_KEPT", 2)
    rig.start()
    rig.send(RunShell(HANG), *(RunShell(f"echo said {number}") for number in range(6)))
    state = rig.wait(lambda state: len(state.jobs) == 7 and len(state.running_jobs) == 1 and state)
    ended = [job for job in state.jobs.values() if not job.running]
    rig.script(Say(*(Call("job_output", id=job.id) for job in ended)), "Done.")
    rig.send(Prompt("look"))
    rig.wait(lambda state: state.outcome)
    assert rig.outputs() == [f"Job {job.id} exited with code 0.\n{job.command[5:]}" for job in ended]
    gc.collect()
    assert sum(type(each) is jobs._StartedJob and each.id in state.jobs for each in gc.get_objects()) == 3
