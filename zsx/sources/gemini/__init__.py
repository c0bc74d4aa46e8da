"""Gemini CLI: a file of JSON lines for each session and subagent. Older versions rewrite one JSON file."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from zsx.sources.source import Place, Presence, Sought, Source, Transcript

if TYPE_CHECKING:
    from zsx.sources.scribe import Reader


class GeminiSource(Source):
    name = "gemini"
    label = "Gemini CLI"

    def roots(self, environment: Mapping[str, str], home: str) -> list[str]:
        """The second is where it writes from inside the macOS sandbox."""
        home = environment.get("GEMINI_CLI_HOME") or home
        return [os.path.join(home, folder) for folder in (".gemini/tmp", ".cache/.gemini/tmp")]

    def places(self, root: str) -> list[Place]:
        inner = (os.path.join(root, folder) for folder in (".gemini/tmp", "tmp"))
        # In the folder of sessions, `tmp` is a project of that name.
        found = (each for each in inner if os.path.isdir(each) and not os.path.isdir(f"{each}/chats"))
        return [Place(root if os.path.basename(root) == "tmp" else next(found, root))]

    def transcripts(self, root: str, path: str) -> list[Transcript]:
        if not path.endswith((".jsonl", ".json")):
            return []
        folder, name = os.path.split(path)
        is_session = name.startswith("session-") and (folder.endswith("/chats") or folder == root)
        is_subagent = os.path.dirname(folder).endswith("/chats")
        return [Transcript.of_file(path, whole=name.endswith(".json"))] if is_session or is_subagent else []

    def reader(self, transcript: Transcript) -> "Reader":
        from zsx.sources.gemini.reader import GeminiReader

        return GeminiReader(os.fsencode(transcript.path))

    def rows(self, transcript: Transcript) -> Iterable[bytes]:
        from zsx.sources.gemini.documents import rows_of

        return rows_of(transcript.path)

    def presence(self, roots: Sequence[str], sought: Sequence[Sought]) -> dict[str, Presence]:
        from zsx.sources.gemini.presence import presence

        return presence(sought)

    def recognise(self, path: str, head: bytes) -> list[Transcript]:
        from zsx.sources.gemini.documents import with_subagents

        return with_subagents(path, head)
