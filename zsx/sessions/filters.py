"""What `--agent` and `--project` name."""

import os
from collections.abc import Collection
from functools import reduce
from pathlib import Path

from zsx.config.folders import Folders
from zsx.config.toml_files import suggestion
from zsx.core.driven import NATIVE
from zsx.core.errors import UsageError
from zsx.core.projects import in_repository
from zsx.core.text import one_line
from zsx.sessions.host import Sessions
from zsx.sessions.inputs import working_folder
from zsx.sessions.watching.spending import Spending
from zsx.sessions.worktrees.records import all_made
from zsx.store.checkpoints import load_all_runtimes


def agents_named(names: Collection[str], sessions: Sessions) -> set[str]:
    if not names:
        return set()
    driven = (state.agent for state in load_all_runtimes(sessions.log, only_driven=True))
    every = (NATIVE, *sessions.watched.registry.agents, *sessions.settings().agents, *driven)
    known = {name.lower(): name for name in every}
    for name in names:
        if name.lower() not in known:
            raise UsageError(f'zsx reads no agent "{one_line(name, 40)}". {suggestion(name, list(known))}')
    return {known[name.lower()] for name in names}


def projects_named(name: str, folders: Collection[str]) -> list[str]:
    """With the folders that stand for them in worktrees."""
    worktrees = [made.worktree for made in all_made(Folders.from_environment())]
    projects = {folder: reduce(in_repository, worktrees, folder) for folder in folders}
    named = set(_folders_named(name, set(projects.values())))
    return [folder for folder, project in projects.items() if project in named]


def in_projects(items: list[Spending], names: Collection[str]) -> list[Spending]:
    """With no names, all."""
    folders = {cwd for name in names for cwd in projects_named(name, {each.cwd for each in items})}
    return [each for each in items if each.cwd in folders] if names else items


def _folders_named(name: str, folders: Collection[str]) -> list[str]:
    """A folder need not exist any more, and an agent may have recorded it with or without its links."""
    if not name:
        raise UsageError("--project is empty. Give a folder, or a name from `zsx usage --by project`.")
    if named := [cwd for cwd in folders if cwd.endswith(f"/{name.rstrip('/')}") and name[0] != "/"]:
        if len(named) > 1:
            some = one_line(", ".join(sorted(named)[:5]))
            raise UsageError(f'The project "{one_line(name, 40)}" could be {some}. Give more of its path.')
        return named
    path = Path(os.path.expanduser(name))  # noqa: PTH111 - Path's own raises for an unknown user
    path = path if path.is_absolute() else working_folder() / path
    tops = tuple(f"{spell(path).rstrip('/')}/" for spell in (os.path.normpath, os.path.realpath))
    return [cwd for cwd in folders if cwd and f"{cwd}/".startswith(tops)]
