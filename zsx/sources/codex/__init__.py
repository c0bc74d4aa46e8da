"""Codex: one rollout file for each thread, with the titles in an index beside them."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from zsx.sources.source import Place, Presence, Sought, Source, Transcript

if TYPE_CHECKING:
    from zsx.sources.scribe import Reader

ARCHIVE = "archived_sessions"
ROLLOUT_FOLDERS = ("sessions", ARCHIVE)
LOCKS = "thread-writer-locks"
_TITLES = "session_index.jsonl"


class CodexSource(Source):
    name = "codex"
    label = "Codex"

    def roots(self, environment: Mapping[str, str], home: str) -> list[str]:
        return [environment.get("CODEX_HOME") or os.path.join(home, ".codex")]

    def places(self, root: str) -> list[Place]:
        return [
            *(Place(os.path.join(root, folder)) for folder in ROLLOUT_FOLDERS),
            Place(root, recursive=False),
            Place(os.path.join(root, LOCKS), recursive=False, listed=False),
        ]

    def transcripts(self, root: str, path: str) -> Iterable[Transcript]:
        top = path[len(root) :].lstrip(os.sep).partition(os.sep)[0]
        if top == _TITLES or (top in ROLLOUT_FOLDERS and path.endswith(".jsonl")):
            return [Transcript.of_file(path)]
        return []

    def reader(self, transcript: Transcript) -> "Reader":
        from zsx.sources.codex.reader import RolloutReader, TitleReader

        return (
            TitleReader() if os.path.basename(transcript.path) == _TITLES else RolloutReader(transcript.path)
        )

    def presence(self, roots: Sequence[str], sought: Sequence[Sought]) -> dict[str, Presence]:
        from zsx.sources.codex.presence import presence

        return presence(roots, sought)

    def recognise(self, path: str, head: bytes) -> list[Transcript]:
        from zsx.sources.codex.rollouts import is_rollout, with_subagents

        return [Transcript.of_file(each) for each in with_subagents(path)] if is_rollout(head) else []
