import asyncio
import errno
import re
import tracemalloc
from pathlib import Path

import pytest

from tests.tools.bench import Bench, is_alive, until, written_pid
from zsx.core.events import JobEnded, JobOutput
from zsx.core.runtime import Job
from zsx.core.tools import ToolError
from zsx.tools.job_log import MAX_BYTES, JobLog

WAIT_FOR_GO = "until [ -e go ]; do sleep 0.02; done"


async def test_a_job_from_start_to_end(bench, project):
    reply = await bench.output("bash", command=f"echo one; {WAIT_FOR_GO}; echo two; exit 4", background=True)
    (started,) = bench.recorded
    job, log = started.id, Path(started.output_path)
    assert re.fullmatch("j[0-9a-f]{6}", job) and job in reply and started.process_started > 0
    await until(lambda: JobOutput(job, "one") in bench.shown)
    assert (bench.jobs.running, log.read_text(), log.stat().st_mode & 0o777) == (1, "one\n", 0o600)
    assert await bench.output("job_output", id=job) == f"Job {job} is running.\none"
    assert await bench.output("job_output", id=job) == f"Job {job} is running.\n(no new output)"

    (project / "go").touch()
    await until(lambda: bench.ended)
    assert bench.ended == [(JobEnded(job, 4, tail="one\ntwo"), bench)]
    assert (bench.jobs.running, bench.shown[-1], log.read_text()) == (
        0,
        JobOutput(job, "one\ntwo"),
        "one\ntwo\n",
    )
    assert await bench.output("job_output", id=job) == f"Job {job} exited with code 4.\ntwo"
    assert await bench.output("job_kill", id=job) == f"Job {job} exited with code 4."


async def test_kill_asks_first_and_then_insists(bench, project):
    job = await bench.jobs.start("trap 'echo asked' TERM; echo $$ > pid; while :; do sleep 0.05; done")
    pid = await written_pid(project / "pid")
    await asyncio.gather(bench.jobs.kill(job), bench.jobs.kill(job))
    ((end, _),) = bench.ended
    assert end.killed and end.exit_code == 137 and "asked" in end.tail
    assert not is_alive(pid)


async def test_close_kills_every_job_even_one_just_started(bench):
    for _ in range(3):
        await bench.jobs.start("sleep 300")
    await bench.jobs.close()
    assert [end.killed for end, _ in bench.ended] == [True] * 3
    assert not any(is_alive(started.pid) for started in bench.recorded)


@pytest.mark.parametrize("tool", ["job_output", "job_kill"])
async def test_an_unknown_id_lists_the_known_ones(bench, tool):
    job = await bench.jobs.start("true")
    with pytest.raises(ToolError, match=job):
        await bench.run(tool, id="../x")


@pytest.mark.prevents("output flood")
async def test_a_flood_keeps_the_newest_output_in_a_capped_file(bench):
    await bench.run("bash", command="true")
    tracemalloc.start()
    job = await bench.jobs.start("yes é | head -n 10000000; echo last")
    await until(lambda: bench.ended)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * MAX_BYTES
    log = Path(bench.recorded[0].output_path)
    text = log.read_text()
    assert text.startswith("[… earlier output cut …]\n") and text.endswith("é\nlast\n")
    assert log.stat().st_size <= MAX_BYTES and log.stat().st_mode & 0o777 == 0o600
    assert len(bench.ended[0][0].tail) <= 4000
    assert len(await bench.output("job_output", id=job)) < 31_000


@pytest.mark.prevents("output flood")
def test_output_that_is_not_yet_on_disk_is_capped_too(tmp_path):
    log = JobLog(tmp_path / "log")
    tracemalloc.start()
    for _ in range(300):
        log.add("y\n" * 32_768)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    log.flush()
    assert peak < 4 * MAX_BYTES and log.path.read_text().startswith("[… earlier output cut …]\n")


@pytest.mark.prevents("output flood")
async def test_an_endless_flood_can_be_killed(bench):
    job = await bench.jobs.start("yes")
    await until(lambda: len(bench.shown) > 2)
    assert await bench.output("job_kill", id=job) == f"Job {job} was killed."


async def test_a_start_that_cannot_be_recorded_leaves_nothing(bench, tmp_path):
    def full(event):
        bench.recorded.append(event)
        raise OSError(errno.ENOSPC, "No space left on device")

    bench.record = full
    with pytest.raises(OSError, match="No space"):
        await bench.jobs.start("sleep 300")
    await until(lambda: not is_alive(bench.recorded[0].pid))
    assert (bench.jobs.running, bench.ended, list((tmp_path / "jobs").iterdir())) == (0, [], [])


async def test_a_later_worker_reads_an_earlier_job(bench, project, tmp_path):
    job = await bench.jobs.start("echo done")
    await until(lambda: bench.ended)
    started = bench.recorded[0]
    earlier = {job: Job(job, "echo done", 0, started.pid, started.output_path, running=False, exit_code=0)}
    later = Bench(project, tmp_path / "jobs", earlier)
    assert await later.output("job_output", id=job) == f"Job {job} exited with code 0.\ndone"
    assert (await later.output("job_output", id=job)).endswith("(no new output)")
    assert await later.output("job_kill", id=job) == f"Job {job} exited with code 0."
