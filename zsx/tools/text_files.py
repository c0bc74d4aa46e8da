"""Files as text. Reading and editing see the same characters, and no byte is lost on the way."""

import codecs
import io
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

from zsx.config import files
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


def plain_text(data: bytes) -> str:
    """What was piped in or saved by an editor, as `open_text` would give it, with LF endings."""
    return with_lf(readable(data.decode(*_lenient_codec(data))))


def with_lf(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _lenient_codec(start: bytes) -> tuple[str, str]:
    return files.encoding_of(start), "replace" if start[:2] in _UTF16 else "surrogateescape"


def open_regular(path: Path, name: str) -> io.BufferedReader:
    try:
        return files.open_regular(path)
    except FileNotFoundError:
        raise ToolError(f"{name} does not exist. Check the path.") from None
    except files.UnfitFileError as error:
        problem = "is a directory. Name a file in it; glob lists them." if path.is_dir() else error.problem
        raise ToolError(f"{name} {problem}") from None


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
    return io.TextIOWrapper(file, *_lenient_codec(start), newline="\n")


def line_starts(file: TextIO, width: int) -> Iterator[str | None]:
    """Each line without its ending, cut a little past `width`. None is a pause within a very long line."""
    while line := file.readline(width + 2):
        yield line.removesuffix("\n").removesuffix("\r")
        while line and not line.endswith("\n"):
            line = file.readline(_CHUNK)
            yield None
