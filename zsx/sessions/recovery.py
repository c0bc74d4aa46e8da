"""Bringing a session back after its worker died."""

from zsx.config.folders import Folders
from zsx.core.endings import after_crash, lost_usage
from zsx.core.errors import ZsxError
from zsx.sessions.locks import is_locked, lock_session
from zsx.store.journal import Journal, Publish
from zsx.store.log import Log


def recover(journal: Journal) -> None:
    """The caller holds the session's lock, so whatever is open has nobody working on it."""
    log = journal.log
    for subagent in journal.state.active_subagents:
        child = Journal(log, subagent.id, journal.publish)
        if child.state.step_open:
            journal.record(lost_usage(child.state, subagent.id))
        _close(child)
    _close(journal)


def recover_if_abandoned(log: Log, folders: Folders, session: str, publish: Publish) -> bool:
    if is_locked(folders, session):
        return False
    try:
        lock = lock_session(folders, session, wait_s=0)
    except ZsxError:
        return False
    try:
        recover(Journal(log, session, publish))
    except ZsxError:
        return False  # a log that cannot be written to can still be read
    finally:
        lock.release()
    return True


def _close(journal: Journal) -> None:
    if journal.state.needs_worker:
        journal.record(*after_crash(journal.state, journal.log.partial_reply(journal.state.id)))
