"""JSON lines as they are really found: half written, glued to a torn one, or cut inside a character."""

import codecs
import json
import os
from collections.abc import Iterator
from contextlib import suppress
from io import BytesIO
from typing import Annotated, BinaryIO

import msgspec

from zsx.core.text import valid_data

# For a number that a reader remembers. JSON has no limit on them, and a bookmark has.
Count = Annotated[int, msgspec.Meta(gt=-(1 << 53), lt=1 << 53)]
LONGEST_LINE = 64 * 1024 * 1024
_BATCH = 1 << 17  # stays in the processor's cache while it is split and searched
_SALVAGE_BUDGET = 50_000_000  # bytes that may be scanned in search of a record inside a damaged line
_raw = msgspec.json.Decoder(msgspec.Raw)


def lines_from(file: BinaryIO) -> Iterator[tuple[bytes | None, int]]:
    """Each finished line with its size. One past the limit is None, and is never held in memory."""
    while line := file.readline(LONGEST_LINE):
        size = len(line)
        if line[-1] == 10:
            yield line, size
        elif size < LONGEST_LINE:
            if _is_record(line.removeprefix(codecs.BOM_UTF8)):  # it lacks only its newline
                yield line, size
            return
        else:
            del line
            while rest := file.readline(1 << 20):
                size += len(rest)
                if rest[-1] == 10:
                    yield None, size
                    break


def batches_from(file: BinaryIO) -> Iterator[tuple[list[bytes], int]]:
    """As `lines_from`, but many at a time, with the size of them all. What is over the limit is left out."""
    while chunk := file.read(_BATCH):
        lines = BytesIO(chunk).readlines()
        cut = 0 if chunk[-1] == 10 else len(lines.pop())
        file.seek(-cut, os.SEEK_CUR)
        if lines:
            yield lines, len(chunk) - cut
        elif found := next(lines_from(file), None):
            yield [found[0]] if found[0] else [], found[1]
        else:
            return


def mended(line: bytes) -> bytes | None:
    """The line without a BOM, NULs, stray bytes or half a surrogate pair; None if that does not make it JSON."""
    text = line.decode("utf-8", "replace").strip("\ufeff\0 \t\r\n")
    try:
        return msgspec.json.encode(valid_data(json.loads(text, strict=False))) if text else b""
    except (ValueError, RecursionError, OverflowError):
        return None


def salvaged(line: bytes) -> list[bytes]:
    """The whole records in a line that an append began after a torn one."""
    start = 0
    for _ in range(max(2, _SALVAGE_BUDGET // len(line))):
        if (start := line.find(b'{"', start + 1)) < 0:
            break
        if _is_record(line[start:]):
            return [part for part in (line[:start], line[start:]) if _is_record(part)]
    return []


def _is_record(text: bytes) -> bool:
    with suppress(msgspec.DecodeError, RecursionError):
        return text.rstrip().endswith(b"}") and bool(_raw.decode(text))
    return False
