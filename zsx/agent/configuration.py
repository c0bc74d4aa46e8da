"""The settings in force in a folder."""

import os
from contextlib import suppress
from pathlib import Path

from zsx.config.credentials import learn_keys, learn_web_tokens
from zsx.config.folders import Folders
from zsx.config.layers import REPOSITORY_FILE, Layers, load_layers
from zsx.config.settings import Settings, load_settings
from zsx.config.toml_files import ConfigError
from zsx.tools.repository import checkout_root, repository_id


def layers_at(folders: Folders, cwd: Path) -> Layers:
    layers = load_layers(folders, *config_owner(cwd))
    learn_keys(layers.users)
    learn_keys(layers.settings)
    learn_web_tokens(folders)
    return layers


def settings_near(folders: Folders, cwd: Path | None = None) -> Settings:
    """For what runs no turn, and so need not stop at a repository's broken file. By default, of this process."""
    try:
        return layers_at(folders, cwd or Path.cwd()).settings
    except (ConfigError, FileNotFoundError):
        return load_settings(folders.config_file)


def config_owner(cwd: Path) -> tuple[Path, str]:
    """The checkout whose file counts, and the repository that trust is given to.

    A worktree with no copy of its own takes the main checkout's, which may never have been committed.
    """
    try:
        root = checkout_root(Path(os.path.realpath(cwd)))
        main = Path(repository_id(root))
        if main == root or not _is_worktree_of(root, main):
            return root, str(root)
        is_bare = not (main / ".git").exists()
    except (OSError, ValueError):  # a folder that cannot be looked into
        return cwd, str(cwd)
    return root if is_bare or os.path.lexists(root / REPOSITORY_FILE) else main, str(main)


def _is_worktree_of(root: Path, repository: Path) -> bool:
    """Any folder can say that it is one, to borrow the repository's trust. Only git's own list counts."""
    for git_folder in (repository / ".git", repository):
        for entry in git_folder.glob("worktrees/*/gitdir"):
            with suppress(OSError, ValueError):
                if Path(os.path.realpath(entry.parent / entry.read_text().strip())).parent == root:
                    return True
    return False
