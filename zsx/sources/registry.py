"""Which sources there are, and which folders each one reads."""

import importlib
from typing import NamedTuple

from zsx.sources.source import Source

ENTRY_POINT_GROUP = "zsx.sources"
BUILT_IN = {
    "claude": "zsx.sources.claude:ClaudeSource",
    "codex": "zsx.sources.codex:CodexSource",
    "gemini": "zsx.sources.gemini:GeminiSource",
    "opencode": "zsx.sources.opencode:OpenCodeSource",
    "pi": "zsx.sources.pi:PiSource",
}


class Watched(NamedTuple):
    source: Source
    roots: list[str]


def load(name: str) -> Source:
    module, _, attribute = BUILT_IN[name].partition(":")
    source: Source = getattr(importlib.import_module(module), attribute)()
    return source
