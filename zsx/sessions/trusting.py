"""Giving trust to a repository's config, and taking it back. Only the user may."""

import json
import os
from contextlib import suppress
from pathlib import Path

from zsx.agent.configuration import config_owner
from zsx.config.folders import Folders
from zsx.config.layers import Layers
from zsx.config.trust import give_trust, revoke_trust
from zsx.core.errors import UsageError
from zsx.core.text import revealed
from zsx.sessions.senders import is_from_a_pane
from zsx.sessions.workers.locks import holder

CAUTION = "Trust covers this content of the file, not the programs that it names."
_NOT_THE_USER = "A command that a session's tools started cannot change trust. Use your own terminal."


def in_full(layers: Layers) -> dict[str, list[str]]:
    """Each setting that waits, whole and with its hidden characters spelt out, under why it does."""
    groups: dict[str, list[str]] = {}
    for key, value, reason in layers.waiting:
        line = f"{key} = {json.dumps(value, ensure_ascii=False)}"
        groups.setdefault(f"It {reason}:", []).append(revealed(line).replace("\n", "<U+000A>"))
    return groups


def trust(folders: Folders, shown: Layers) -> None:
    """The content that was read for `shown`, whatever the file holds by now."""
    require_user(folders)
    if shown.flaw:
        raise UsageError(shown.flaw)
    give_trust(folders, shown.repository, shown.digest, shown.deny, shown.providers)


def revoke(folders: Folders, cwd: Path) -> bool:
    """Whether anything was trusted."""
    require_user(folders)
    return revoke_trust(folders, config_owner(cwd)[1])


def require_user(folders: Folders) -> None:
    if not is_the_user(folders):
        raise UsageError(_NOT_THE_USER)


def is_the_user(folders: Folders) -> bool:
    is_marked = os.environ.get("ZSX_SESSION")
    return not (is_marked or _is_run_by_a_worker(folders) or is_from_a_pane(folders, os.getpid()))


def _is_run_by_a_worker(folders: Folders) -> bool:
    """A worker gives each command a session of its own, which whatever that command starts stays in."""
    import psutil

    workers = {holder(folders, lock.stem) for lock in folders.locks.glob("*.lock")}
    me = psutil.Process()
    for process in (me, *me.parents()):
        with suppress(psutil.Error, OSError):
            if psutil.Process(os.getsid(process.pid)).ppid() in workers:
                return True
    return False
