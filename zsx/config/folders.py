"""Where zsx keeps its files."""

import os
from pathlib import Path
from typing import NamedTuple


class Folders(NamedTuple):
    config: Path
    data: Path
    cache: Path

    @classmethod
    def under(cls, home: Path) -> "Folders":
        return cls(home, home, home / "cache")

    @classmethod
    def from_environment(cls) -> "Folders":
        if home := os.environ.get("ZSX_HOME"):
            return cls.under(Path(home).expanduser().absolute())
        import platformdirs

        platform = platformdirs.PlatformDirs("zsx", appauthor=False)
        return cls(platform.user_config_path, platform.user_data_path, platform.user_cache_path)

    @property
    def config_file(self) -> Path:
        return self.config / "config.toml"

    @property
    def themes(self) -> Path:
        return self.config / "themes"

    @property
    def database(self) -> Path:
        return self.data / "zsx.db"

    @property
    def locks(self) -> Path:
        return self.data / "locks"

    @property
    def signals(self) -> Path:
        """Where other agents' hooks leave word."""
        return self.data / "signals"

    @property
    def worktrees(self) -> Path:
        """A record of each, and by default the worktrees themselves."""
        return self.data / "worktrees"

    @property
    def trust(self) -> Path:
        """A file for each repository whose own config the user has trusted."""
        return self.data / "trust"

    @property
    def web(self) -> Path:
        """The tokens of the web view."""
        return self.data / "web"

    def job_output(self, session: str) -> Path:
        return self.data / "jobs" / session
