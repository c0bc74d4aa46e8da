"""Files as text. Reading and editing see the same characters, and no byte is lost on the way."""

import codecs
import io
import os
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

from zsx.core.text import valid_text
from zsx.core.tools import ToolError

BOM = "\ufeff"
SNIFFED_BYTES = 8192
_CHUNK = 1 << 16
_UTF16 = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
_ESCAPED_TO_LATIN1 = {0xDC00 + byte: byte for byte in range(0x80, 0x100)}


def codec_of(start: bytes) -> tuple[str, str]:
    """The encoding and error handler that turn a file into text and back into the same bytes."""
    return (_UTF16[start[:2]], "surrogatepass") if start[:2] in _UTF16 else ("utf-8", "surrogateescape")


def is_binary(start: bytes) -> bool:
    return start[:2] not in _UTF16 and b"\0" in start[:SNIFFED_BYTES]


def readable(text: str) -> str:
    """Bytes that were not UTF-8 are shown as Latin-1, one character for one."""
    return text if text.isascii() or valid_text(text) is text else text.translate(_ESCAPED_TO_LATIN1)


def open_regular(path: Path, name: str) -> io.BufferedReader:
    """Looks before it opens, as opening a FIFO waits and opening a device may act."""
    try:
        mode = path.stat().st_mode
    except FileNotFoundError:
        raise ToolError(f"{name} does not exist. Check the path.") from None
    if stat.S_ISDIR(mode):
        raise ToolError(f"{name} is a directory. Name a file in it; glob lists them.")
    if not stat.S_ISREG(mode):
        raise ToolError(f"{name} is a pipe, socket or device. Name a regular file.")
    return os.fdopen(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb")


def open_text(path: Path, name: str) -> TextIO:
    file = open_regular(path, name)
    try:
        start = file.peek(SNIFFED_BYTES)
        if is_binary(start):
            raise ToolError(
                f"{name} is a binary file. Only text and PNG, JPEG, GIF or WebP images can be read."
            )
    except BaseException:
        file.close()
        raise
    encoding, errors = ("utf-16", "replace") if start[:2] in _UTF16 else ("utf-8-sig", "surrogateescape")
    return io.TextIOWrapper(file, encoding, errors, newline="\n")


def line_starts(file: TextIO, width: int) -> Iterator[str | None]:
    """Each line without its ending, cut a little past `width`. None is a pause within a very long line."""
    while line := file.readline(width + 2):
        yield line.removesuffix("\n").removesuffix("\r")
        while line and not line.endswith("\n"):
            line = file.readline(_CHUNK)
            yield None
