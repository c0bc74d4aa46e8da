"""What is done to a session that has no worker, by whoever holds its lock."""

from contextlib import suppress

from zsx.config.folders import Folders
from zsx.core import commands as cmd
from zsx.core import events as ev
from zsx.core.endings import after_crash, lost_usage, orphan_ending
from zsx.core.errors import Refusal, ZsxError
from zsx.core.runtime import Job
from zsx.sessions.workers.locks import is_locked, try_lock
from zsx.store.journal import Journal, Publish
from zsx.store.log import Log


def recover(journal: Journal) -> None:
    """Close what a dead worker left open, and note which of its jobs run on."""
    log, state = journal.log, journal.state
    if state.open_pane:  # its agent goes on, and the next worker takes it up
        return
    if state.written_folders:
        from zsx.tools.saving import remove_drafts

        remove_drafts(state.written_folders)
    for subagent in state.active_subagents:
        child = Journal(log, subagent.id, journal.publish)
        if subagent.status == "queued" and not child.state.seq:  # its session had heard of it first
            started = ev.SessionStarted(state.cwd, subagent.model, state.mode, subagent.name, owner=state.id)
            child.record(started, ev.TurnStarted())
        if child.state.step_open:
            journal.record(lost_usage(child.state, subagent.id))
        _close(child)
    _close(journal)


def recover_if_abandoned(log: Log, folders: Folders, session: str, publish: Publish) -> bool:
    with suppress(ZsxError):  # a log that cannot be written to can still be read
        if not is_locked(folders, session) and (lock := try_lock(folders, session)):
            try:
                recover(Journal(log, session, publish))
            finally:
                lock.release()
            return True
    return False


def handle_without_worker(journal: Journal, command: cmd.Command) -> None:
    """For the commands that start nothing, which are not worth a process."""
    state = journal.state
    if event := cmd.as_event(command):
        journal.record(event)
    elif isinstance(command, cmd.Answer):
        raise Refusal(cmd.NO_LONGER_OPEN)
    elif isinstance(command, cmd.KillJob):
        stop_orphans(journal, [job for job in state.orphans if job.id == command.id])
    elif isinstance(command, cmd.Shutdown):
        stop_orphans(journal, state.orphans)


def stop_orphans(journal: Journal, jobs: list[Job]) -> None:
    for job in jobs:
        from zsx.tools.orphans import stop_orphan

        stop_orphan(job)
        journal.record(*orphan_ending(job, killed=True))


def _close(journal: Journal) -> None:
    state, alive = journal.state, set()
    if state.running_jobs:
        from zsx.tools.orphans import is_running

        alive = {job.id for job in state.running_jobs if is_running(job)}
    if state.needs_worker or len(alive) < len(state.running_jobs):
        journal.record(*after_crash(state, journal.log.partial_reply(state.id), alive))
