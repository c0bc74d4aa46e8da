"""Telling a Claude Code transcript by its content, and finding the files that go with it."""

import glob
import os
import re
from collections.abc import Iterator

from zsx.sources.source import head_of

_OWN_KEY = re.compile(rb'"(?:parentUuid|isSidechain|leafUuid|isSnapshotUpdate)": ?|"sessionId": ?"')
_OWN_TYPE = re.compile(
    rb'"type": ?"(?:assistant|summary|queue-operation|file-history-snapshot|api-request-route|permission-mode)"'
    rb'|"message": ?\{"role": ?"user"'
)
_SESSION = re.compile(rb'"sessionId": ?"([^"]+)"')
_HEAD = 1 << 16


def is_transcript(head: bytes) -> bool:
    if b'"projectHash"' in head or not head.lstrip(b"\xef\xbb\xbf \r\n").startswith(b"{"):
        return False  # Gemini CLI has a sessionId too
    return bool(_OWN_KEY.search(head) and _OWN_TYPE.search(head))


def subagents_beside(path: str) -> Iterator[str]:
    """Those of version 2.0, which only their rows tie to the session."""
    folder, name = os.path.split(path)
    if name.startswith("agent-"):
        return
    for other in sorted(glob.glob(os.path.join(glob.escape(folder), "agent-*.jsonl"))):
        if (session := _SESSION.search(head_of(other, _HEAD))) and session[1] + b".jsonl" == os.fsencode(
            name
        ):
            yield other
