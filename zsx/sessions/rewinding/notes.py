"""What the user and the model are told of a rewind."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from zsx.core import events as ev
from zsx.core.figures import plural
from zsx.core.runtime import SessionRuntime
from zsx.core.text import one_line
from zsx.sessions.rewinding.values import Restore, Rewind
from zsx.store.log import Log

_MOST_NAMES = 50
_STILL_TRUE = ("fork", "worktree_removed")
_READ_AGAIN = "Read these again before you rely on them:"


def summary(plan: Rewind, written: Sequence[Restore]) -> str:
    parts = []
    if plan.returning:
        parts.append(f"{plural(len(plan.returning), 'prompt')} came back")
    if plan.leaving:
        parts.append(f"{plural(len(plan.leaving), 'prompt')} left the conversation")
    if plan.what != "conversation":
        count = len(written)
        parts.append(
            f"{plural(count, 'file') if count else 'no file'} {'were' if count > 1 else 'was'} put back"
        )
        if skipped := len(plan.files.restores) - count:
            parts.append(f"{skipped} skipped")
    what = "the files " if plan.what == "files" else ""
    done = f"Rewound {what}to before prompt {plan.prompt.number}" if plan.prompt else "Undid the last rewind"
    return f"{done}: {', '.join(parts)}." if parts else f"{done}."


def conflict_advice(stuck: Sequence[Restore]) -> str:
    force = ""
    if all(file.can_force for file in stuck):
        force = ", or --force to overwrite (undo brings back what is there now)"
    names = _listed([f"{file.name}: {file.conflict}" for file in stuck])
    return (
        f"Nothing was changed, because of {plural(len(stuck), 'conflict')}:\n{names}\n"
        f"Give --skip-conflicts to rewind the rest{force}."
    )


def after_rewind(
    log: Log, plan: Rewind, written: Sequence[Restore], then: SessionRuntime, now: SessionRuntime
) -> list[ev.SystemNote]:
    names = _listed([file.name for file in written])
    notes = [ev.SystemNote("rewind", f"{summary(plan, written)} /rewind undo takes that back.", names)]
    return [*notes, *_of_files(plan, written), *_still_true(log, then, now)]


def _of_files(plan: Rewind, written: Sequence[Restore]) -> Iterator[ev.SystemNote]:
    """Where the files and what the model remembers of them part."""
    if plan.what == "files":
        names = [file.name + " (removed)" * (file.target is None) for file in written]
        message = "The user has put files back to an earlier state."
    else:
        skipped = {file.name for file in plan.files.restores} - {file.name for file in written}
        names = sorted({*plan.edited, *skipped, *(file.name for file in plan.files.uncovered)})
        message = "Some files are no longer as this conversation left them."
    if names:
        yield ev.SystemNote("files", message, f"{_READ_AGAIN}\n{_listed(names)}", for_model=True)


def _still_true(log: Log, then: SessionRuntime, now: SessionRuntime) -> Iterator[ev.SystemNote]:
    """The world does not go back with the conversation, so some of what leaves it is said again."""
    awaited = [job.id for job in then.running_jobs] + [subagent.id for subagent in then.active_subagents]
    moved_at = 0
    for record in log.read_kept(now, then.seq, (ev.SystemNote, ev.WorktreeRemoved)):
        if not isinstance(note := record.event, ev.SystemNote):
            moved_at = record.seq
        elif note.for_model and note.kind in _STILL_TRUE:
            yield note
        elif note.for_model and record.seq == moved_at + 1:
            yield replace(note, kind="worktree_removed")
        elif note.kind in ("job", "subagent") and not set(awaited).isdisjoint(note.message.split()[1:2]):
            yield replace(note, wakes=False)
    for job in now.running_jobs:
        if job.id not in then.jobs:
            yield ev.SystemNote(
                "job", f"Job {job.id} still runs: {one_line(job.command, 200)}", for_model=True
            )


def _listed(names: Sequence[str]) -> str:
    more = [f"and {len(names) - _MOST_NAMES:,} more"] if len(names) > _MOST_NAMES else []
    return "\n".join([*names[:_MOST_NAMES], *more])
