"""Which project a session belongs to, and short names for project folders."""

from collections import Counter
from collections.abc import Collection

from zsx.core.runtime import Job, SessionRuntime
from zsx.core.values import Worktree

SET_UP_MARK = "\n# worktree set-up"  # ends the command of that job
Place = tuple[str | None, str]  # a folder, after the other machine that it is on


def project_of(state: SessionRuntime) -> str:
    """Its folder; for a session in a worktree, the same folder in the main checkout."""
    worktree = state.worktree or state.shared_worktree
    return in_repository(state.cwd, worktree) if worktree else state.cwd


def in_repository(folder: str, worktree: Worktree) -> str:
    is_inside = worktree.path and f"{folder}/".startswith(f"{worktree.path}/")
    return worktree.repository + folder.removeprefix(worktree.path) if is_inside else folder


def set_up_job(state: SessionRuntime) -> Job | None:
    """The latest try at setting up a worktree that is not yet ready."""
    if not state.worktree or state.worktree_is_set_up:
        return None
    return next((job for job in reversed(state.jobs.values()) if job.command.endswith(SET_UP_MARK)), None)


def project_names(folders: Collection[str]) -> dict[str, str]:
    """Each folder by as few of its last parts as tell it from the others."""
    tails = {folder: _tails(folder) for folder in folders}
    uses = Counter(tail for own in tails.values() for tail in own)
    return {
        folder: next((tail for tail in own if uses[tail] == 1), folder) or "(no folder)"
        for folder, own in tails.items()
    }


def place_names(places: Collection[Place]) -> dict[Place, str]:
    """Another machine's as ssh writes them: box:api."""
    hosts = {host: project_names([it for on, it in places if on == host]) for host in dict(places)}
    return {(host, it): f"{host}:{hosts[host][it]}" if host else hosts[host][it] for host, it in places}


def _tails(folder: str) -> list[str]:
    parts = folder.split("/")
    return ["/".join(parts[start:]) for start in reversed(range(len(parts))) if parts[-1]]
