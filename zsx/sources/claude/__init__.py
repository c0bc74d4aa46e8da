"""Claude Code: a file of JSON lines for each session, and for each subagent since 2.0."""

import os
import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from zsx.core.text import valid_text
from zsx.sources.source import Place, Presence, Sought, Source, Transcript, names_in

if TYPE_CHECKING:
    from zsx.sources.scribe import Reader

_META = ".meta.json"
_SIDE_CALLS = "calls.jsonl.record"
_PROJECTS = "projects"


class ClaudeSource(Source):
    name = "claude"
    label = "Claude Code"

    def roots(self, environment: Mapping[str, str], home: str) -> list[str]:
        if folder := environment.get("CLAUDE_CONFIG_DIR"):
            return [os.path.join(home, folder[2:]) if folder.startswith("~/") else folder]
        config = environment.get("XDG_CONFIG_HOME") or os.path.join(home, ".config")
        return [os.path.join(home, ".claude"), os.path.join(config, "claude")]

    def places(self, root: str) -> list[Place]:
        projects = root if _holds_projects(root) else os.path.join(root, _PROJECTS)
        return [Place(projects), Place(_registry(root), recursive=False, listed=False)]

    def transcripts(self, root: str, path: str) -> list[Transcript]:
        *folders, name = path[len(root) :].lstrip("/").removeprefix(f"{_PROJECTS}/").split("/")
        if "subagents" in folders:
            return _of_subagent(path, name)
        return [Transcript.of_file(path)] if len(folders) < 2 and name.endswith(".jsonl") else []

    def reader(self, transcript: Transcript) -> "Reader":
        from zsx.sources.claude.reader import ClaudeReader
        from zsx.sources.claude.side_files import MetaReader, SideCallsReader

        folder, name = os.path.split(valid_text(transcript.path))  # ids are made of it
        above, is_nested, _ = f"{folder}/".rpartition("/projects/")[2].partition("/subagents/")
        session = os.path.basename(above) if is_nested else ""
        if name == _SIDE_CALLS:
            return SideCallsReader(session)
        if transcript.whole:
            return MetaReader(session, name.removeprefix("agent-").removesuffix(_META))
        stem = name.removesuffix(".jsonl")
        if name.startswith("agent-"):
            return ClaudeReader(session, stem.removeprefix("agent-"))
        return ClaudeReader(stem)

    def presence(self, roots: Sequence[str], sought: Sequence[Sought]) -> dict[str, Presence]:
        from zsx.sources.claude.presence import presence

        return presence({_registry(root) for root in roots}, sought)

    def recognise(self, path: str, head: bytes) -> list[Transcript]:
        from zsx.sources.claude.importing import is_transcript, subagents_beside

        if not is_transcript(head):
            return []
        found = [Transcript.of_file(each) for each in (path, *subagents_beside(path))]
        for folder, _, names in sorted(os.walk(os.path.join(path.removesuffix(".jsonl"), "subagents"))):
            for name in sorted(names):
                found += _of_subagent(os.path.join(folder, name), name)
        return found


def _holds_projects(root: str) -> bool:
    """A folder from config.toml may be `projects` itself, a copy of it, or one project's folder."""
    if os.path.isdir(os.path.join(root, _PROJECTS)):
        return False
    is_ours = re.compile(r"-|[0-9a-f-]{36}\.jsonl$").match
    return os.path.basename(root) == _PROJECTS or any(map(is_ours, names_in(root)))


def _registry(root: str) -> str:
    return os.path.join(root.removesuffix(f"/{_PROJECTS}"), "sessions")


def _of_subagent(path: str, name: str) -> list[Transcript]:
    if name == _SIDE_CALLS or (name.startswith("agent-") and name.endswith((".jsonl", _META))):
        return [Transcript.of_file(path, whole=name.endswith(_META))]
    return []
