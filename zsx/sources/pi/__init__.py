"""pi: a file of JSON lines for each session, whose entries form a tree."""

import os
import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from zsx.sources.source import Place, Presence, Sought, Source, Transcript, side_file

if TYPE_CHECKING:
    from zsx.sources.scribe import Reader

_HEADER = rb'(?:\xef\xbb\xbf)?\s*\{(?=.*"type": ?"session")(?=.*"cwd": ?")(?=.*"id": ?")'


class PiSource(Source):
    name = "pi"
    label = "pi"

    def roots(self, environment: Mapping[str, str], home: str) -> list[str]:
        def expanded(folder: str) -> str:
            return home + folder[1:] if f"{folder}/".startswith("~/") else folder

        agent = expanded(environment.get("PI_CODING_AGENT_DIR") or "~/.pi/agent")
        flat = environment.get("PI_CODING_AGENT_SESSION_DIR") or _folder_in_settings(agent)
        return [os.path.join(agent, "sessions"), *([expanded(flat)] if flat else [])]

    def places(self, root: str) -> list[Place]:
        inner = (os.path.join(root, folder) for folder in ("sessions", "agent/sessions"))
        return [Place(next(filter(os.path.isdir, inner), root))]

    def transcripts(self, root: str, path: str) -> list[Transcript]:
        return [Transcript.of_file(path)] if path.endswith(".jsonl") else []

    def reader(self, transcript: Transcript) -> "Reader":
        from zsx.sources.pi.reader import PiReader, id_in_name

        return PiReader(id_in_name(transcript.path))

    def presence(self, roots: Sequence[str], sought: Sequence[Sought]) -> dict[str, Presence]:
        from zsx.sources.pi.presence import presence

        return presence(sought)

    def recognise(self, path: str, head: bytes) -> list[Transcript]:
        return [Transcript.of_file(path)] if re.match(_HEADER, head) else []


def _folder_in_settings(agent: str) -> str:
    """A relative one differs with each project, so it cannot be watched."""
    match side_file(os.path.join(agent, "settings.json")):
        case {"sessionDir": str(folder)} if folder.startswith(("/", "~/")) and "\0" not in folder:
            return folder
    return ""
