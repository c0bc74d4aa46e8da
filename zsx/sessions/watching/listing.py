"""Finding the transcripts in the agents' folders."""

import os
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from zsx.core.text import one_line
from zsx.sessions.file_changes.polling import leads_back
from zsx.sources.registry import Agent
from zsx.sources.source import Place, Source, Transcript

_DEEPEST = 12  # a link can lead back to a folder above it


class Found(NamedTuple):
    source: Source
    transcript: Transcript

    @property
    def key(self) -> tuple[str, str, str]:
        return self.source.name, self.transcript.path, self.transcript.part


def places(agents: Mapping[str, Agent]) -> list[tuple[Source, str, Place]]:
    """Each with its source and root."""
    return [
        (agent.source, root, place)
        for agent in agents.values()
        for root in agent.roots
        for place in agent.source.places(root)
    ]


def is_under(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder + os.sep)


def reason(error: Exception) -> str:
    return one_line((error.strerror if isinstance(error, OSError) else None) or str(error) or repr(error))


class Listing:
    """Of everything, or only of what the `changed` paths concern."""

    def __init__(self, agents: Mapping[str, Agent], changed: Iterable[str] | None = None) -> None:
        self.found: dict[tuple[str, str, str], Found] = {}
        self.unreadable: dict[str, str] = {}  # path -> why. What is known of all below it is kept.
        # Where it looked, and for which agent: what it did not find there is gone. None is everywhere.
        self.scopes: set[tuple[str, str]] | None = None if changed is None else set()
        paths = None if changed is None else list(changed)
        for source, root, place in places(agents):
            for path in [place.path] if paths is None else paths:
                self._consider(source, root, place, path)

    def _consider(self, source: Source, root: str, place: Place, path: str) -> None:
        if is_under(place.path, path):
            path = place.path
        elif not (is_under(path, place.path) if place.recursive else os.path.dirname(path) == place.path):
            return
        if path == place.path or os.path.isdir(path):
            if place.listed and (place.recursive or path == place.path):
                self._walk(source, root, path, _DEEPEST if place.recursive else 0)
                self._looked(source, path, below=place.recursive)
            return
        try:
            path = source.concerns(root, path)
        except Exception as error:
            self.unreadable[path] = reason(error)
        if self.scopes is not None and (source.name, path) not in self.scopes:
            self._ask(source, root, path)
            self._looked(source, path, below=True)

    def _looked(self, source: Source, path: str, *, below: bool) -> None:
        if self.scopes is not None and below:
            self.scopes.add((source.name, path))

    def _walk(self, source: Source, root: str, folder: str, depth: int) -> None:
        try:
            with os.scandir(folder) as scan:
                entries = list(scan)
        except (FileNotFoundError, NotADirectoryError):
            return
        except OSError as error:
            self.unreadable[folder] = reason(error)
            return
        for entry in entries:
            try:
                if entry.is_file():
                    self._ask(source, root, entry.path)
                elif depth and entry.is_dir() and not (entry.is_symlink() and leads_back(entry.path)):
                    self._walk(source, root, entry.path, depth - 1)
            except OSError as error:
                self.unreadable[entry.path] = reason(error)

    def _ask(self, source: Source, root: str, path: str) -> None:
        try:
            for transcript in source.transcripts(root, path):
                self.found[source.name, transcript.path, transcript.part] = Found(source, transcript)
        except (FileNotFoundError, NotADirectoryError):
            pass
        except Exception as error:  # a locked database, say, or a plug-in's fault
            self.unreadable[path] = reason(error)
