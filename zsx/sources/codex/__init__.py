"""Codex: one rollout file for each thread, with the titles in an index beside them."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from zsx.sources.source import Place, Presence, Sought, Source, Transcript, names_in

if TYPE_CHECKING:
    from zsx.sources.scribe import Reader

ARCHIVE = "archived_sessions"
ROLLOUT_FOLDERS = ("sessions", ARCHIVE)
_LOCKS = "thread-writer-locks"
_TITLES = "session_index.jsonl"


class CodexSource(Source):
    name = "codex"
    label = "Codex"

    def roots(self, environment: Mapping[str, str], home: str) -> list[str]:
        return [environment.get("CODEX_HOME") or os.path.join(home, ".codex")]

    def places(self, root: str) -> list[Place]:
        locks = Place(_locks(root), recursive=False, listed=False)
        if _holds_rollouts(root):
            return [Place(root), locks]
        rollouts = (Place(os.path.join(root, folder)) for folder in ROLLOUT_FOLDERS)
        return [*rollouts, Place(root, recursive=False), locks]

    def transcripts(self, root: str, path: str) -> Iterable[Transcript]:
        name = path[len(root) :].lstrip(os.sep)
        # The other files at the top of its home, such as the history of prompts, are no transcripts.
        is_ours = os.sep in name or name == _TITLES or name.startswith("rollout-")
        return [Transcript.of_file(path)] if is_ours and name.endswith(".jsonl") else []

    def reader(self, transcript: Transcript) -> "Reader":
        from zsx.sources.codex.reader import RolloutReader, TitleReader

        is_titles = os.path.basename(transcript.path) == _TITLES
        return TitleReader() if is_titles else RolloutReader(os.fsencode(transcript.path))

    def presence(self, roots: Sequence[str], sought: Sequence[Sought]) -> dict[str, Presence]:
        from zsx.sources.codex.presence import presence

        return presence({_locks(root) for root in roots}, sought)

    def recognise(self, path: str, head: bytes) -> list[Transcript]:
        from zsx.sources.codex.rollouts import is_rollout, with_subagents

        return [Transcript.of_file(each) for each in with_subagents(path)] if is_rollout(head) else []


def _holds_rollouts(root: str) -> bool:
    """A folder from config.toml may be `sessions` itself, a copy of it, or a part of it."""
    names = names_in(root)
    if not set(names).isdisjoint(ROLLOUT_FOLDERS):
        return False
    return os.path.basename(root) in ROLLOUT_FOLDERS or any(
        re.match(r"\d+$|rollout-", name) for name in names
    )


def _locks(root: str) -> str:
    return os.path.join(root.removesuffix("/sessions"), _LOCKS)
