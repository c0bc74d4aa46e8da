"""Lark's events, as the bridge takes them."""

import re
from typing import Any

import msgspec
from msgspec import Struct

from zsx.core.text import valid_data
from zsx.remote.chat.service import Incoming, Press, Toast

_MENTION = re.compile(r"@_user_\d+ ?")
_WITH_TEXT = {"text": "{text}", "md": "{text}", "code_block": "```\n{text}\n```", "at": "{user_id} "}


class _Id(Struct):
    open_id: str | None = None


class _Mention(Struct):
    key: str
    id: _Id
    name: str | None = None


class _Sender(Struct):
    sender_id: _Id
    sender_type: str


class _Message(Struct):
    message_id: str
    chat_id: str
    chat_type: str
    message_type: str
    content: str
    root_id: str | None = None
    thread_id: str | None = None
    mentions: list[_Mention] | None = None


class _Event(Struct):
    sender: _Sender
    message: _Message


class _Piece(Struct):
    tag: str
    text: str = ""
    href: str = ""
    user_id: str = ""


class _Content(Struct):
    text: str = ""
    title: str | None = None
    content: list[list[_Piece]] = []


def incoming(event: object, bot: str) -> Incoming | None:
    """Of im.message.receive_v1. None for a bot's message, and for one that cannot be read."""
    try:
        parsed = msgspec.convert(valid_data(event), _Event)
    except msgspec.ValidationError:
        return None
    message, sender = parsed.message, parsed.sender.sender_id.open_id
    if parsed.sender.sender_type != "user" or not sender:
        return None
    mentions = message.mentions or []
    names = {each.key: "" if each.id.open_id == bot else f"@{each.name} " for each in mentions}
    text = _text(message)
    return Incoming(
        message.message_id,
        message.chat_id,
        "direct" if message.chat_type == "p2p" else "topics" if "topic" in message.chat_type else "group",
        sender,
        text and _MENTION.sub(lambda found: names.get(found[0].strip(), found[0]), text).strip(),
        message.root_id or "",
        message.thread_id or "",
        mentions_bot="" in names.values(),
        mentions_others=any(names.values()),
    )


def press_in(value: object) -> Press | None:
    try:
        return msgspec.convert(valid_data(value), Press, strict=False)
    except msgspec.ValidationError:
        return None


def response_with(toast: Toast | None) -> dict[str, Any]:
    return (
        {"toast": {"type": "warning" if toast.is_refusal else "info", "content": toast.text}} if toast else {}
    )


def _text(message: _Message) -> str | None:
    if message.message_type not in ("text", "post"):
        return None
    try:
        content = msgspec.json.decode(message.content, type=_Content)
    except msgspec.DecodeError:
        return None
    lines = [content.text, content.title, *("".join(map(_piece, line)) for line in content.content)]
    return "\n".join(line for line in lines if line is not None).strip() or None


def _piece(piece: _Piece) -> str:
    if piece.tag == "a":
        return piece.href if piece.text in ("", piece.href) else f"{piece.text} ({piece.href})"
    return _WITH_TEXT.get(piece.tag, "").format(text=piece.text.rstrip("\n"), user_id=piece.user_id)
