"""`jobs` and `kill`."""

import time
from collections.abc import Iterator
from pathlib import Path

from zsx.cli.opening import opened
from zsx.cli.output import note, say, say_json, say_table
from zsx.core.errors import UsageError, ZsxError
from zsx.core.figures import short_cost, short_duration
from zsx.core.projects import project_names, project_of
from zsx.core.runtime import Job, SessionRuntime
from zsx.core.text import one_line, terminal_safe
from zsx.core.tools import ToolError
from zsx.core.workflows import status_word
from zsx.sessions import views
from zsx.sessions.background import Work, all_work, work_in
from zsx.sessions.host import Sessions
from zsx.sessions.ports import JobProcess, Ports, job_processes, listening_ports
from zsx.store.log import now_ms
from zsx.tools.job_log import LogReader

_POLL_S = 0.1
_LOOK_OWN_S, _LOOK_WATCHED_S = 0.3, 2  # between looks at whether a job has ended
_KILL_POLL_S = 0.03
_KILL_PATIENCE_S = 15
_LONGEST_LINE = 1 << 16


def completions(prefix: str) -> list[tuple[str, str]]:
    try:
        with opened() as sessions:
            running = [work for work in all_work(sessions.own_runtimes()) if work.is_running]
    except ZsxError:
        return []
    return [(work.item.id, one_line(work.name, 60)) for work in running if work.item.id.startswith(prefix)]


def list_jobs(session: str | None, ended_too: bool, subagents: bool, as_json: bool) -> None:
    with opened() as sessions:
        states = sessions.runtimes() if session is None else [_session(sessions, session)]
    ended_too |= session is not None
    listed = [work for work in all_work(states) if work.is_running or ended_too]
    ports = listening_ports(job_processes(states))
    if as_json:
        say_json([_view(work, ports) for work in listed if subagents or work.kind == "job"])
    elif not listed:
        running = "No job or subagent is running. `zsx jobs --all` lists those that have ended."
        note("There are no jobs or subagents." if ended_too else running)
    else:
        now, projects = now_ms(), project_names({project_of(work.session) for work in listed})
        rows = [
            (
                one_line(work.item.id if work.kind == "job" else work.item.id[:8], 60),
                work.kind,
                _status(work),
                f"{short_duration(now - work.item.started_at)} ago",
                ",".join(map(str, _ports(work, ports))),
                "" if isinstance(work.item, Job) else short_cost(work.item.usage),
                work.session.id[:8],
                one_line(projects[project_of(work.session)], 24),
                one_line(work.name, 60),
            )
            for work in listed
        ]
        say_table(
            [("ID", "KIND", "STATUS", "STARTED", "PORTS", "COST", "SESSION", "PROJECT", "WHAT"), *rows],
            may_cut=(-2, -1),
        )


def print_output(prefix: str, session: str | None, follow: bool, as_json: bool) -> None:
    with opened() as sessions:
        work = _find(sessions, prefix, session)
        if not isinstance(job := work.item, Job):
            raise UsageError(f"{job.id} is a subagent. `zsx show {job.id}` prints its work.")
        if not job.output_path:
            agent = sessions.agent_label(work.session.agent)
            raise ZsxError(f"{agent} does not say where this job's output is. Look there.")
        texts = _whole_lines(_pieces(sessions, work, Path(job.output_path), follow))
        if as_json and not follow:
            ports = listening_ports(job_processes([work.session]))
            say_json(_view(work, ports) | {"output": "".join(texts)})
            return
        for text in texts:
            if as_json:
                say_json({"id": job.id, "output": text}, indent=None)
            else:
                say(text, end="")


def kill_job(prefix: str, as_json: bool) -> None:
    with opened() as sessions:
        work = _find(sessions, prefix)
        was_running = work.is_running
        if was_running:
            if work.is_foreign:
                raise UsageError(work.why_unstoppable(sessions.agent_label(work.session.agent)))
            sessions.send(work.session.id, work.stop_command).wait()
            work = _once_ended(sessions, work)
    if as_json:
        say_json(_view(work, {}))
    else:
        how = f"Stopped {work.item.id}" if was_running else f"{work.item.id} had ended ({_status(work)})"
        say(one_line(f"{how}: {work.name}"))


def _once_ended(sessions: Sessions, work: Work) -> Work:
    deadline = time.monotonic() + _KILL_PATIENCE_S
    while (work := _afresh(sessions, work)).is_running:
        if time.monotonic() > deadline:
            raise ZsxError(
                f"{work.item.id} was told to stop, and still runs after {_KILL_PATIENCE_S} s."
                " `zsx jobs` shows whether it has ended since."
            )
        time.sleep(_KILL_POLL_S)
    return work


def _afresh(sessions: Sessions, work: Work) -> Work:
    if work.session.is_watched:
        sessions.refresh()
    if (found := work_in(sessions.runtime(work.session.id), work.item.id)) is None:
        raise ZsxError(
            f"Session {work.session.id[:8]} no longer has this {work.kind}. `zsx jobs` lists them."
        )
    return found


def _pieces(sessions: Sessions, work: Work, path: Path, follow: bool) -> Iterator[bytes]:
    """A job's log is complete before its end is recorded, so one more read after that has it all."""
    log, looked_at = LogReader(path), time.monotonic()
    while True:
        try:
            yield from iter(log.read, b"")
        except OSError as error:
            raise ZsxError(f"Cannot read {path}: {error.strerror}. Check its permissions.") from error
        except (ToolError, ValueError):
            raise ZsxError(f"The job's output is no longer in {one_line(str(path))}.") from None
        if not (follow and work.is_running):
            return
        time.sleep(_POLL_S)
        if time.monotonic() - looked_at >= (_LOOK_OWN_S if work.session.is_native else _LOOK_WATCHED_S):
            work, looked_at = _afresh(sessions, work), time.monotonic()


def _whole_lines(pieces: Iterator[bytes]) -> Iterator[str]:
    """A piece may end inside a character or an escape sequence."""
    held = b""
    for piece in pieces:
        held += piece
        if end := held.rfind(b"\n") + 1 or len(held) * (len(held) > _LONGEST_LINE):
            yield terminal_safe(held[:end].decode(errors="replace"))
            held = held[end:]
    if held:
        yield terminal_safe(held.decode(errors="replace"))


def _session(sessions: Sessions, prefix: str) -> SessionRuntime:
    state = sessions.runtime(sessions.find(prefix))
    if state.owner:
        raise UsageError(f"{state.id} is a subagent, whose jobs are its session's: `zsx jobs {state.owner}`.")
    return state


def _find(sessions: Sessions, prefix: str, session: str | None = None) -> Work:
    """zsx's own come first: they are found without reading other agents' files."""

    def matching(states: list[SessionRuntime]) -> list[Work]:
        found = [work for work in all_work(states) if prefix and work.item.id.startswith(prefix)]
        exact = [work for work in found if work.item.id == prefix]
        return [work for work in exact if work.is_running] or exact or found

    if session is None:
        matches = matching(sessions.own_runtimes()) or matching(sessions.runtimes())
    else:
        matches = matching([_session(sessions, session)])
    given = one_line(prefix, 40)
    if not matches:
        raise UsageError(
            f'No job or subagent has an id that starts with "{given}". `zsx jobs --all` lists them.'
        )
    if len(matches) > 1:
        named = ", ".join(f"{one_line(it.item.id, 60)} in {it.session.id[:8]}" for it in matches[:5])
        advice = f"Name its session: `zsx jobs ID --output {given}`"
        advice = advice if all(it.item.id == prefix for it in matches) else "Give more of the id"
        raise UsageError(f'"{given}" could be {named}. {advice}.')
    return matches[0]


def _status(work: Work) -> str:
    if not isinstance(job := work.item, Job):
        return status_word(job.status)
    if job.running:
        return "orphaned" if job.orphaned else "running"
    return job.ending


def _ports(work: Work, ports: dict[JobProcess, Ports]) -> Ports:
    process = JobProcess.of(work.session, work.item) if isinstance(work.item, Job) else None
    return ports.get(process, ()) if process else ()


def _view(work: Work, ports: dict[JobProcess, Ports]) -> views.Json:
    item = work.item
    if isinstance(item, Job):
        own = views.job(item) | {"killed": item.killed, "pid": item.pid or None}
        own |= {"ports": list(_ports(work, ports)), "output_path": item.output_path or None}
    else:
        own = views.subagent(item) | {"started_at": views.timestamp(item.started_at), "running": item.active}
    ended_at = None if work.is_running else views.timestamp(work.ended_at)
    return own | {"ended_at": ended_at, "kind": work.kind, "session": work.session.id}
