"""Carrying out a rewind. The files come first, so one that is cut short can be run again as it was asked for."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from zsx.core import commands as cmd
from zsx.core import events as ev
from zsx.core.errors import Refusal, ZsxError
from zsx.core.gaps import after_rewind
from zsx.core.runtime import SessionRuntime
from zsx.sessions.host import Sessions
from zsx.sessions.rewinding import notes
from zsx.sessions.rewinding.files import write_files
from zsx.sessions.rewinding.planning import is_at_work, planned, prompts_of, rewindable
from zsx.sessions.rewinding.values import Conflicts, Restore, Rewind
from zsx.sessions.workers.links import STOPPING_PATIENCE_S
from zsx.sessions.workers.locks import try_lock
from zsx.store.checkpoints import load_runtime
from zsx.store.histories import load_history
from zsx.tools.saving import announcement, missing_folders, remove_drafts

_TRIES = 5


def apply_rewind(sessions: Sessions, plan: Rewind, conflicts: Conflicts = "stop") -> str:
    """Does what the plan shows, or nothing if that no longer holds. Gives a sentence on what was done."""
    require_rest(state := rewindable(sessions, plan.session))
    remove_drafts(state.written_folders)
    require_way_on(plan, conflicts)
    written = [file for file in plan.files.restores if file.is_written(conflicts)]
    if not plan.does_anything(conflicts):
        return "No file was changed."
    _stop_reviews(sessions, plan.session)
    with _keeping_workers_out(sessions, plan.session):
        _announce(sessions, plan, written)
        write_files(written, plan.files.folders)
        _conclude(sessions, plan, written)
    return notes.summary(plan, written)


def require_rest(state: SessionRuntime) -> None:
    if is_at_work(state):
        who = "A turn" if state.in_turn else "A subagent"
        raise Refusal(
            f"{who} is running. Wait for it, or stop it with `zsx stop {state.id[:8]}`, then rewind."
        )


def require_way_on(plan: Rewind, conflicts: Conflicts) -> None:
    stuck = [file for file in plan.files.conflicts if not file.is_written(conflicts)]
    if stuck and conflicts != "skip":
        raise Refusal(notes.conflict_advice(stuck))


def _stop_reviews(sessions: Sessions, session: str) -> None:
    deadline = time.monotonic() + STOPPING_PATIENCE_S
    stopping: list[str] = []
    while True:
        state = sessions.runtime(session)
        require_rest(state)
        running = [subagent.id for subagent in state.active_subagents]
        if not (running or stopping):
            return
        if time.monotonic() > deadline:
            raise Refusal(f"The review does not stop. End it with `zsx stop {session[:8]}`, then rewind.")
        # Once more after the last has ended: when the worker answers, it has logged all that it says of it.
        for review in running or stopping:
            sessions.send(session, cmd.StopSubagent(review)).wait()
        stopping = running
        time.sleep(0.01)


@contextmanager
def _keeping_workers_out(sessions: Sessions, session: str) -> Iterator[None]:
    """One that is there for its jobs stays. The checks before each append then have to do."""
    lock = try_lock(sessions.folders, session)
    try:
        yield
    finally:
        if lock:
            lock.release()


def _announce(sessions: Sessions, plan: Rewind, written: list[Restore]) -> None:
    log = sessions.log
    for _ in range(_TRIES):
        require_rest(state := load_runtime(log, plan.session))
        now = planned(log, state, plan.aim, plan.prompt, prompts := prompts_of(log, state))
        is_same = (now.leaving, now.returning, now.files) == (plan.leaving, plan.returning, plan.files)
        if not is_same or (plan.prompt and plan.prompt not in prompts):
            break
        changes = []
        contents: dict[str, bytes] = {}
        for file in written:
            path = Path(file.path)
            change, saved = announcement(path, file.present, file.target, missing_folders(path), plan.aim.by)
            changes.append(change)
            contents |= saved
        if not changes or _appended(sessions, state, changes, contents):
            return
    raise Refusal("The session or its files have changed since the preview, so nothing was done. Try again.")


def _conclude(sessions: Sessions, plan: Rewind, written: list[Restore]) -> None:
    log, to = sessions.log, plan.aim.conversation
    paths = (*(file.path for file in written), *plan.files.settled)
    for _ in range(_TRIES):
        state = load_runtime(log, plan.session)
        if state.in_turn:
            break
        then = state if to is None else load_runtime(log, state.id, to)
        gaps = after_rewind(then.gaps, then.seq, state.seq)
        tokens = load_history(log, then).tokens
        rewound = ev.Rewound(then.seq, gaps, then.plan, tokens, to is None, plan.aim.files, paths)
        if _appended(sessions, state, [rewound, *notes.after_rewind(log, plan, written, then, state)]):
            return
    done = "The files were put back, but the" if written else "The"
    raise ZsxError(f"{done} session went on before it was rewound. Stop it, and rewind again.")


def _appended(
    sessions: Sessions,
    state: SessionRuntime,
    events: Sequence[ev.StoredEvent],
    contents: Mapping[str, bytes] | None = None,
) -> bool:
    """False if the log has moved since `state`, as it does when a job ends."""
    try:
        records = sessions.log.append(state.id, events, durable=True, contents=contents, if_head=state.seq)
    except Refusal:
        return False
    for record in records:
        sessions.queue.put(record)
    return True
