"""The part of the report that is about other agents."""

import os
from collections.abc import Iterator
from contextlib import closing

from zsx.cli.doctor.checks import Check
from zsx.cli.output import progress
from zsx.config.folders import Folders
from zsx.config.settings import Settings, SourceSettings
from zsx.core.errors import ZsxError
from zsx.core.figures import plural
from zsx.core.text import one_line
from zsx.sessions.watching.health import Skipped, check_up
from zsx.sessions.watching.watched import Watched
from zsx.sources.hooks.installing import hook_statuses
from zsx.sources.registry import Agent, extra_roots

_LINES_SHOWN = 5  # of each file; --json has more
_LONGEST_PATH = 4096


def agent_checks(folders: Folders, settings: Settings, in_full: bool) -> Iterator[Check]:
    if not settings.watch.enabled:
        yield Check("watch", "ok", "off, by watch.enabled in config.toml")
        return
    with closing(Watched(folders, settings)) as watched:
        yield from (Check("source", "error", problem) for problem in watched.registry.problems)
        try:
            health = check_up(watched, progress("Reading other agents' transcripts"))
        except ZsxError as error:
            yield Check("index", "error", str(error))
            return
        if watched.why_unsaved:
            yield Check("index", "warning", watched.why_unsaved)
    for name, agent in watched.registry.agents.items():
        yield _found(agent, health.sessions[name])
        for folder in extra_roots(settings.sources.get(name, SourceSettings())):
            if not os.path.exists(folder):  # noqa: PTH110
                yield Check(name, "warning", f"{folder} does not exist. Mend sources.{name}.folders.")
    for path, why in health.unreadable.items():
        yield Check("unread", "warning", f"{_shown(path)}: {why.rstrip('.')}. zsx keeps what it read before.")
    for file in health.skipped:
        yield from _skipped(file, None if in_full else _LINES_SHOWN)
    for hooks in hook_statuses(folders):
        if health.sessions[hooks.agent] and hooks.state not in ("unneeded", "absent"):
            status = f"{hooks.state} in {hooks.agent}: {hooks.detail}"
            yield Check("hooks", "ok" if hooks.state == "installed" else "warning", status)


def _found(agent: Agent, sessions: int) -> Check:
    there = [root for root in agent.roots if os.path.exists(root)]  # noqa: PTH110
    count = plural(sessions, "session") if sessions else "no sessions"
    return Check(agent.source.name, "ok", f"{count} in {', '.join(map(_shown, there or agent.roots[:1]))}")


def _skipped(file: Skipped, limit: int | None) -> Iterator[Check]:
    path, named = _shown(file.path), file.first[:limit]
    for line, reason in named:
        place = f"{path}, session {file.part}, record {line}" if file.part else f"{path}:{line}"
        yield Check("skipped", "warning", f"{place}: {reason}")
    if more := file.count_in_all - len(named):
        yield Check("skipped", "warning", f"{path}: {more:,} more, {file.count_in_all:,} in all")


def _shown(path: str) -> str:
    return path if path.isprintable() else one_line(path, _LONGEST_PATH)
