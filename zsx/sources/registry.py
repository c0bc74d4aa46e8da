"""Which sources there are, and which folders each one reads."""

import importlib
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from zsx.config.settings import Settings, SourceSettings
from zsx.sources.source import Place, Source

ENTRY_POINT_GROUP = "zsx.sources"
BUILT_IN = {
    "claude": "zsx.sources.claude:ClaudeSource",
    "codex": "zsx.sources.codex:CodexSource",
    "gemini": "zsx.sources.gemini:GeminiSource",
    "opencode": "zsx.sources.opencode:OpenCodeSource",
    "pi": "zsx.sources.pi:PiSource",
}


class Agent(NamedTuple):
    source: Source
    roots: list[str]
    version: str  # of the package that gave the source


class Registry:
    """A source that cannot be loaded is left out, and named in `problems`."""

    def __init__(self, settings: Settings) -> None:
        self.agents: dict[str, Agent] = {}
        self.problems: list[str] = []
        offered = {name: (target, "") for name, target in BUILT_IN.items()} | dict(_plug_ins())
        for name, (target, version) in offered.items():
            if settings.watch.enabled and (own := settings.sources.get(name, SourceSettings())).enabled:
                try:
                    agent = Agent(source := _load(name, target), _roots(source, own), version)
                    if target != BUILT_IN.get(name):
                        _check(agent)
                    self.agents[name] = agent
                except Exception as error:
                    self.problems.append(
                        f"The source {name} ({target}) cannot be loaded: {error!r}. Mend or uninstall its package."
                    )
        for name in sorted(settings.sources.keys() - offered.keys()):
            self.problems.append(
                f"[sources.{name}] in config.toml names no source. There are {', '.join(offered)}."
            )


def _load(name: str, target: str) -> Source:
    module, _, attribute = target.partition(":")
    source = getattr(importlib.import_module(module), attribute)()
    if not isinstance(source, Source) or source.name != name or name == "zsx":
        raise TypeError(f'it must be a Source whose name is "{name}", and not "zsx"')
    return source


def _check(agent: Agent) -> None:
    """A fault here would otherwise stop the listing of every source."""
    if not isinstance(agent.source.label, str):
        raise TypeError("its label must be a string")
    if not all(isinstance(place, Place) for root in agent.roots for place in agent.source.places(root)):
        raise TypeError("its places must be a list of Place")


def extra_roots(own: SourceSettings) -> list[str]:
    """A relative folder in config.toml must not depend on where zsx was started."""
    return [os.path.join(os.path.expanduser("~"), os.path.expanduser(folder)) for folder in own.folders]


def _roots(source: Source, own: SourceSettings) -> list[str]:
    if isinstance(roots := source.roots(os.environ, os.path.expanduser("~")), str):
        raise TypeError("its roots must be a list of folders")  # or "/" would be one
    return list(dict.fromkeys(map(os.path.realpath, (*roots, *extra_roots(own)))))


def _plug_ins() -> Iterator[tuple[str, tuple[str, str]]]:
    if not any(map(_offers_sources, sys.path)):
        return
    from importlib import metadata  # it takes longer to import than all the sources

    for entry in metadata.entry_points(group=ENTRY_POINT_GROUP):
        yield entry.name, (entry.value, entry.dist.version if entry.dist else "")


def _offers_sources(folder: str) -> bool:
    with suppress(OSError):
        for name in os.listdir(folder or "."):
            if name.endswith((".dist-info", ".egg-info")):
                with suppress(OSError), open(f"{folder or '.'}/{name}/entry_points.txt", "rb") as file:
                    if ENTRY_POINT_GROUP.encode() in file.read():
                        return True
    return False
