"""Changing one value of a JSON file, with or without comments, and no other byte of it."""

import json
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from zsx.core.nesting import MOST_LEVELS, is_too_deep

_STRING = r'"(?:[^"\\\n]|\\.)*+"?'
_COMMENT = r"//[^\r\n]*|/\*[\s\S]*?(?:\*/|\Z)"
_STRING_OR_COMMENT = re.compile(f"{_STRING}|({_COMMENT})")
_TOKEN = re.compile(rf'({_STRING})(\s*:)?|{_COMMENT}|[^\s"/,:\[\]{{}}]+')
_PLAIN_KEY = re.compile(r'"[A-Za-z_$]{1,30}"')
_BETWEEN_TOKENS = re.compile(r"[\s,:]*")
_INDENT = re.compile(r"[ \t]*")
_DECODER = json.JSONDecoder()

Keys = Sequence[str | int]


class _Member(NamedTuple):
    key: str | int
    lead: int  # where its key starts, or in a list its value
    start: int
    end: int


def parse(text: str, allows_comments: bool) -> Any:
    with suppress(RecursionError):
        value = json.loads(_without_comments(text) if allows_comments else text, object_pairs_hook=_once_each)
        if not is_too_deep(value):
            return value
    raise ValueError(f"it is nested over {MOST_LEVELS} levels deep")


def append(text: str, keys: Keys, key: str | None, value: Any) -> str:
    """Add a last member to the object or list at `keys`."""
    container, members = _find(text, keys)
    close = container.end - 1
    at = len(text[:close].rstrip())
    name = "" if key is None else f"{json.dumps(key)}: "
    if members and "\n" not in text[container.start : close]:
        added = f" {name}{json.dumps(value, ensure_ascii=False)}"
    else:
        outer = _indent_at(text, container.lead)
        inner = _indent_at(text, members[-1].lead) if members else outer + _step(text)
        added = _laid_out(text, f"\n{name}{_dumped(text, value)}", inner)
        added += "" if members or "\n" in text[at:close] else _laid_out(text, "\n", outer)
    if not members:
        return text[:at] + added + text[at:]
    return f"{text[: members[-1].end]},{text[members[-1].end : at]}{added}{text[at:]}"


def replace(text: str, keys: Keys, value: str) -> str:
    member, _ = _find(text, keys)
    return text[: member.start] + json.dumps(value, ensure_ascii=False) + text[member.end :]


def remove(text: str, keys: Keys) -> str:
    """Take out the member at `keys`, and its comma. Comments around it stay."""
    _, members = _find(text, keys[:-1])
    member, bare = next(each for each in members if each.key == keys[-1]), _without_comments(text)
    start = len(text[: member.lead].rstrip())
    if bare[start - 1] != text[start - 1]:  # the line break may be what ends a comment
        start = start if re.match(r",?[ \t]*\r?\n", text[member.end :]) else member.lead
    if member != members[-1]:
        comma = bare.index(",", member.end)
        return text[:start] + text[member.end : comma] + text[comma + 1 :]
    if len(members) == 1:
        return text[:start] + text[member.end :]
    comma = bare.index(",", members[-2].end)
    return text[:comma] + text[comma + 1 : start] + text[member.end :]


def holds_comment(text: str, keys: Keys) -> bool:
    member, _ = _find(text, keys)
    piece = text[member.lead : member.end]
    return _without_comments(piece) != piece


def masked(text: str, shown: Collection[str]) -> str:
    """The same lines, with an ellipsis for each comment, value and odd key that is not among the `shown` tokens."""

    def mask(token: re.Match[str]) -> str:
        string, colon = token[1], token[2] or ""
        if (string or token[0]) in shown or (colon and _PLAIN_KEY.fullmatch(string)):
            return token[0]
        return f'"…"{colon}' if string else "…" + "\n" * token[0].count("\n")

    return _TOKEN.sub(mask, text)


def _once_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(members := dict(pairs)) < len(pairs):
        raise ValueError("an object has the same key twice")
    return members


def _without_comments(text: str) -> str:
    """With spaces in their place, so that positions stay. One that is never closed stays, for the parser."""

    def blank(token: re.Match[str]) -> str:
        is_closed = token[1] and (token[1][1] == "/" or token[1][2:].endswith("*/"))
        return re.sub(r"[^\n]", " ", token[0]) if is_closed else token[0]

    return _STRING_OR_COMMENT.sub(blank, text)


def _find(text: str, keys: Keys) -> tuple[_Member, list[_Member]]:
    """The value at `keys`, and its own members."""
    bare = _without_comments(text)
    start = len(bare) - len(bare.lstrip())
    found = _Member("", start, start, len(bare.rstrip()))
    for key in keys:
        found = next(member for member in _members(bare, found.start) if member.key == key)
    return found, _members(bare, found.start) if bare[found.start] in "[{" else []


def _members(bare: str, opening: int) -> list[_Member]:
    members: list[_Member] = []
    end = opening + 1
    while bare[lead := _end_of(_BETWEEN_TOKENS, bare, end)] not in "]}":
        key, end = _DECODER.raw_decode(bare, lead) if bare[opening] == "{" else (len(members), lead)
        start = _end_of(_BETWEEN_TOKENS, bare, end)
        _, end = _DECODER.raw_decode(bare, start)
        members.append(_Member(key, lead, start, end))
    return members


def _end_of(pattern: re.Pattern[str], text: str, at: int) -> int:
    return match.end() if (match := pattern.match(text, at)) else at


def _indent_at(text: str, at: int) -> str:
    line = text.rfind("\n", 0, at) + 1
    return text[line : _end_of(_INDENT, text, line)]


def _step(text: str) -> str:
    first = re.search(r'^([ \t]+)"', text, re.MULTILINE)
    return first[1] if first else "  "


def _dumped(text: str, value: Any) -> str:
    return json.dumps(value, indent=_step(text), ensure_ascii=False)


def _laid_out(text: str, piece: str, indent: str) -> str:
    return piece.replace("\n", ("\r\n" if "\r\n" in text else "\n") + indent)
