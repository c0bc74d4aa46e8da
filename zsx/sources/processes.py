"""Telling which session a process runs, for agents that leave no pid or lock behind."""

from collections.abc import Callable, Sequence

from zsx.sources.source import Presence, Sought

_CLOCK_SLACK_MS = 2000


def presence_by_folder(
    is_agent: Callable[[list[str]], bool], sought: Sequence[Sought]
) -> dict[str, Presence]:
    """`is_agent` is given a process's arguments."""
    import psutil

    found: dict[str, Presence] = {}
    for process in psutil.process_iter():
        try:
            if not is_agent(process.cmdline()):
                continue
            cwd, started = process.cwd(), process.create_time() * 1000 - _CLOCK_SLACK_MS
        except psutil.Error:
            continue
        free = [each for each in sought if each.cwd == cwd and each.updated_at >= started]
        if free := [each for each in free if each.native_id not in found]:
            found[max(free, key=lambda each: each.updated_at).native_id] = Presence(pid=process.pid)
    return found
