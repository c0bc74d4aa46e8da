"""Which folder of another machine stands for one of this machine's."""

import os
from collections.abc import Iterable
from pathlib import Path


def spellings(path: Path) -> list[str]:
    """The local shell has already put this machine's home in place of a ~, so that is tried there too."""
    homes = (home for home in (Path.home(), Path.home().resolve()) if path.is_relative_to(home))
    return list(dict.fromkeys([str(path), *(str("~" / path.relative_to(home)) for home in homes)]))


def first_folder(paths: Iterable[str]) -> Path | None:
    """On the other machine. A relative one starts at its home."""
    folders = (Path.home() / os.path.expanduser(path) for path in paths)  # noqa: PTH111 - Path's own can raise
    return next(filter(os.path.isdir, folders), None)
