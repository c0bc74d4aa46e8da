"""Which folder of another machine stands for one of this machine's."""

import os
from collections.abc import Iterable
from pathlib import Path

from zsx.sessions.inputs import project_folder


def spellings(path: Path) -> list[str]:
    """The local shell has already put this machine's home in place of a ~, so that is tried there too."""
    homes = (home for home in (Path.home(), Path.home().resolve()) if path.is_relative_to(home))
    return list(dict.fromkeys([str(path), *(str("~" / path.relative_to(home)) for home in homes)]))


def first_folder(paths: Iterable[str]) -> Path | None:
    return next(filter(os.path.isdir, map(_from_home, paths)), None)


def folder_named(path: str) -> Path:
    return project_folder(_from_home(path))


def _from_home(path: str) -> Path:
    """On the other machine, a relative path starts at the home folder."""
    return Path.home() / os.path.expanduser(path)  # noqa: PTH111 - Path's own raises for an unknown user
