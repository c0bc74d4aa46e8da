"""The older file that is one JSON document, and telling either kind of file by its content."""

import glob
import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress

import msgspec

from zsx.config.files import DOCUMENT_MB, read_whole
from zsx.sources.lines import mended
from zsx.sources.source import Transcript

_MESSAGES = re.compile(r'"messages"\s*:\s*\[')
_BETWEEN = re.compile(r"[\s,]*")
_SESSION = re.compile(rb'"sessionId"\s*:\s*"([\w-]+)"')
_members = msgspec.json.Decoder(dict[str, msgspec.Raw])
_items = msgspec.json.Decoder(list[msgspec.Raw])


def rows_of(path: str) -> list[bytes]:
    """The document as the newer format has it: a header, then each message."""
    data = read_whole(path, DOCUMENT_MB)
    with suppress(ValueError, RecursionError):
        return _split(data)
    with suppress(ValueError, RecursionError):
        return _split(mended(data) or b"")
    return list(_salvaged(data.decode("utf-8-sig", "replace")))


def _split(data: bytes) -> list[bytes]:
    members = _members.decode(data)
    messages = _items.decode(members.pop("messages", b"[]"))
    return [msgspec.json.encode(members), *map(bytes, messages)]


def _salvaged(text: str) -> Iterator[bytes]:
    """The messages up to the damage, and then the rest, so that it is counted as damaged."""
    if not (start := _MESSAGES.search(text)):
        raise ValueError("it is not a whole Gemini CLI session")
    yield f"{text[: start.end()]}]}}".encode()
    at, decoder = start.end(), json.JSONDecoder(strict=False)
    while gap := _BETWEEN.match(text, at):
        try:
            _, at = decoder.raw_decode(text, gap.end())
        except (ValueError, RecursionError):
            if not text.startswith("]", gap.end()):
                yield b"{" + text[gap.end() :][:100].encode()
            return
        yield text[gap.end() : at].encode()


def with_subagents(path: str, head: bytes) -> list[Transcript]:
    start = head.lstrip(b"\xef\xbb\xbf \t\r\n")
    first_line = start.partition(b"\n")[0].rstrip()
    header = first_line if first_line.endswith(b"}") else start
    if not (start.startswith(b"{") and b'"projectHash"' in header and (session := _SESSION.search(header))):
        return []
    whole = not first_line.endswith(b"}") or b'"messages"' in first_line
    folder = glob.escape(os.path.join(os.path.dirname(path), session[1].decode()))
    subagents = sorted(glob.glob(f"{folder}/*.jsonl") + glob.glob(f"{folder}/*.json"))
    found = (Transcript.of_file(each, whole=each.endswith(".json")) for each in subagents)
    return [Transcript.of_file(path, whole), *found]
