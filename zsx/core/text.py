"""The one door for untrusted text on its way to the log or a terminal."""

import re
import unicodedata
from collections.abc import Callable
from typing import Any

from zsx.core.keys import without_keys

_SURROGATE = re.compile("[\ud800-\udfff]")
_ESCAPE_SEQUENCE = re.compile(
    r"(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]"  # CSI
    r"|\x1b[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)?"  # OSC and the other strings
    r"|\x1b[ -/]*[0-~]"
)
_OPEN_ESCAPE = re.compile(r"(?:(?:\x1b\[|\x9b)[0-?]*[ -/]*|\x1b[\]PX^_][^\x07\x1b\n]*\x1b?|\x1b[ -/]*)\Z")
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_UNSAFE_IN_JSON = re.compile("[\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_HIDDEN_CATEGORIES = frozenset({"Cc", "Cf", "Cs", "Co", "Zl", "Zp", "Zs"})
# Unicode's other default-ignorable characters, such as fillers and variation selectors, and the blank of Braille.
_IGNORABLE = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2065\u2800\u3164\ufe00-\ufe0f\uffa0\ufff0-\ufff8"
    "\U000e0000-\U000e0fff]"
)
_NOT_PLAIN = re.compile(r"[^ -~\n\t]")


def safe_json(text: str) -> str:
    """Escape what JSON allows raw, though terminals act on it and some line readers split at it."""
    if text.isascii() and "\x7f" not in text:
        return text
    return _UNSAFE_IN_JSON.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def valid_text(text: str) -> str:
    """Join the halves of a surrogate pair and replace lone ones, so that the text encodes as UTF-8."""
    if text.isascii() or not _SURROGATE.search(text):
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def storable(text: str) -> str:
    """As it may be written to disk: valid, and without the user's keys."""
    return without_keys(valid_text(text))


def valid_data(value: Any) -> Any:
    return with_texts(valid_text, value)


def with_texts(change: Callable[[str], str], value: Any) -> Any:
    """JSON-like data with every string changed."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, dict):
        return {with_texts(change, key): with_texts(change, item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [with_texts(change, item) for item in value]
    return value


def terminal_safe(text: str) -> str:
    """The text with no control codes but newline and tab. Of a line redrawn with CR, the last draw stays."""
    if not _UNSAFE.search(text):
        return text
    text = _ESCAPE_SEQUENCE.sub("", valid_text(text))
    if "\r" in text:
        text = "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in text.split("\n"))
    return _CONTROL.sub("", text).replace("\u2028", "\n").replace("\u2029", "\n")


def split_open_escape(text: str) -> tuple[str, str]:
    """Streamed text that is ready to show, and the escape sequence at its end that the next piece may finish."""
    match = _OPEN_ESCAPE.search(text)
    return (text[: match.start()], match[0]) if match else (text, "")


def one_line(text: str, limit: int = 400) -> str:
    """Terminal-safe text on a single line of at most `limit` characters."""
    line = " ".join(without_keys(terminal_safe(text[: limit * 8])).split())  # a key cut short is not known
    is_whole = len(line) <= limit and (len(text) <= limit * 8 or text[limit * 8 :].isspace())
    return line if is_whole else line[: limit - 1] + "…"


def revealed(text: str) -> str:
    """Terminal-safe text with every invisible character spelt out, for what the user is asked to approve."""
    return _NOT_PLAIN.sub(_spelt_if_hidden, text)


def _spelt_if_hidden(match: re.Match[str]) -> str:
    char, before = match[0], match.string[max(0, match.start() - 1)]
    if char == "\ufe0f" and unicodedata.category(before) == "So":  # it is part of an emoji
        return char
    is_hidden = unicodedata.category(char) in _HIDDEN_CATEGORIES or _IGNORABLE.match(char)
    return f"<U+{ord(char):04X}>" if is_hidden else char


def revealed_line(text: str, limit: int) -> str:
    """As much of it as fits one line. A line break shows, as it can start another command."""
    start = revealed(text[: limit * 8].strip(" \n")).replace("\n", " ↵ ")
    return one_line(start + "…" * (len(text) > limit * 8), limit)


def enclosed(tag: str, text: str, attributes: str = "") -> str:
    """A block of a prompt, which nothing in the text can close."""
    inside = re.sub(rf"(?i)<(?=\s{{0,20}}/\s{{0,20}}{tag}\b)", r"<\\", text)
    return f"<{tag}{attributes}>\n{inside}\n</{tag}>"


def clipped(text: str, limit: int) -> str:
    """Both ends of a text that is longer than `limit`, with the cut marked."""
    if len(text) <= limit:
        return text
    half = limit // 2
    return text[:half] + cut_mark(len(text) - 2 * half) + text[-half:]


def cut_mark(characters: int) -> str:
    return f"\n[… {characters:,} characters cut …]\n"
