"""Replacing text in a file's bytes, so that all the other bytes stay as they are."""

import re
from bisect import bisect_left

from zsx.core.tools import ToolError
from zsx.tools.text_files import codec_of, is_binary, readable

MAX_REPLACEMENTS = 10_000
_ENDING = re.compile(r"\r?\n")
_DECODED_NON_ASCII = re.compile("[^\x00-\x7f\udc80-\udcff]")
_LATIN1_TO_ESCAPED = {byte: 0xDC00 + byte for byte in range(0x80, 0x100)}


def replaced(content: bytes, old: str, new: str, every: bool) -> tuple[bytes, int]:
    """The new content, and the number of replacements. A line ending in `old` matches LF and CRLF alike."""
    old, new = old.replace("\r\n", "\n"), new.replace("\r\n", "\n")
    if old == new:
        raise ToolError("`old` and `new` are the same, so there is nothing to change.")
    if is_binary(content):
        raise ToolError("The file is binary. Only text can be edited.")
    codec = codec_of(content)
    try:
        text = content.decode(*codec)
    except UnicodeError:
        raise ToolError("The file starts as UTF-16 but is damaged. Replace it with write.") from None
    view = readable(text)
    starts = _matches(view.replace("\r\n", "\n"), old, every)

    # What `old` and `new` share at both ends is context: it keeps its own bytes.
    lead = _shared_length(old, new)
    trail = _shared_length(old[lead:][::-1], new[lead:][::-1])
    inserted = new[lead : len(new) - trail]
    if view != text and codec[0] == "utf-8" and not _DECODED_NON_ASCII.search(text):
        inserted = _as_latin1(inserted)

    crlfs = [match.start() - count for count, match in enumerate(re.finditer("\r\n", text))]
    last_newline = text.rfind("\n")
    pieces, done = [], 0
    for start in starts:
        begin, end = (at + bisect_left(crlfs, at) for at in (start + lead, start + len(old) - trail))
        newline = text.find("\n", begin) if begin <= last_newline else last_newline
        nearby = "\r\n" if newline > 0 and text[newline - 1] == "\r" else "\n"
        pieces += [text[done:begin], _with_endings(inserted, _ENDING.findall(text[begin:end]), nearby)]
        done = end
    return "".join([*pieces, text[done:]]).encode(*codec), len(starts)


def _shared_length(one: str, other: str) -> int:
    differences = (at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differences, min(len(one), len(other)))


def _matches(view: str, old: str, every: bool) -> list[int]:
    first = view.find(old)
    if first < 0:
        spaced = " ".join(old.split())
        if spaced and spaced in " ".join(view.split()):
            raise ToolError(
                "`old` is there only with other whitespace. Read those lines and copy them exactly."
            )
        raise ToolError("`old` is not in the file. Read it again and copy the text, without line numbers.")
    if not every and (second := view.find(old, first + 1)) >= 0:
        one, two = (view.count("\n", 0, at) + 1 for at in (first, second))
        raise ToolError(
            f"`old` matches {max(2, view.count(old)):,} places, first at lines {one} and {two}. "
            "Include more of the text around it, or set `all`."
        )
    if view.count(old) > MAX_REPLACEMENTS:
        raise ToolError(f"`old` matches more than {MAX_REPLACEMENTS:,} places. Use a command such as sed.")
    starts = [first]
    while (following := view.find(old, starts[-1] + len(old))) >= 0:
        starts.append(following)
    return starts


def _as_latin1(text: str) -> str:
    if beyond := re.search("[^\x00-\xff]", text):
        raise ToolError(
            f'The file is Latin-1, which has no "{beyond[0]}". Use an escape or convert the file.'
        )
    return text.translate(_LATIN1_TO_ESCAPED)


def _with_endings(text: str, replaced_endings: list[str], nearby: str) -> str:
    """New lines take the endings of the lines that they replace, in order, and then that of their neighbour."""
    endings = iter(replaced_endings)
    return re.sub("\n", lambda _: next(endings, nearby), text)
