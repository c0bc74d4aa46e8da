"""A copy of each prompt that has left the composer and is not yet in the log.

They are plain files, as the log may be locked by another program. The app that wrote one holds its lock, so a
free one was left by an app that died.
"""

import fcntl
import os
from collections.abc import Iterable
from contextlib import suppress
from io import FileIO

import msgspec

from zsx.config.folders import Folders
from zsx.core.text import storable, valid_text


class Unsent(msgspec.Struct, frozen=True):
    draft: str  # the key of the one that it came from
    text: str


class Outbox:
    """It never fails: a prompt is worth sending even if no copy can be kept."""

    def __init__(self, folders: Folders) -> None:
        self._folder = folders.data / "outbox"
        self._held: dict[str, FileIO] = {}  # by the prompt's id

    @property
    def ids(self) -> list[str]:
        return list(self._held)

    def keep(self, prompt: str, draft: str, text: str) -> None:
        unsent = Unsent(valid_text(draft), storable(text))
        with suppress(OSError):
            self._folder.mkdir(mode=0o700, exist_ok=True)
            self._hold(prompt, "x").write(msgspec.json.encode(unsent))

    def adopt_abandoned(self) -> dict[str, Unsent]:
        """By id, newest first. They are this outbox's from now on."""
        found = {}
        with suppress(OSError):
            for path in sorted(self._folder.iterdir(), key=lambda path: -path.stat().st_mtime):
                try:
                    found[path.name] = msgspec.json.decode(self._hold(path.name, "r").readall(), type=Unsent)
                except (msgspec.DecodeError, UnicodeDecodeError):  # its app died while writing it
                    self.drop([path.name])
                except OSError:  # its app lives
                    continue
        return found

    def drop(self, prompts: Iterable[str]) -> None:
        for prompt in prompts:
            if file := self._held.pop(prompt, None):
                with suppress(OSError), file:
                    (self._folder / prompt).unlink()

    def _hold(self, prompt: str, mode: str) -> FileIO:
        file = FileIO(self._folder / prompt, mode, opener=lambda path, flags: os.open(path, flags, 0o600))
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            file.close()
            raise
        self._held[prompt] = file
        return file
