"""A card in Lark's JSON 2.0, in which no text can mention, link in disguise, or show an image."""

import json
import re
from typing import Any

import msgspec

from zsx.remote.chat.service import Block, Button, Card

Json = dict[str, Any]
# Lark takes a request of 30 KB and a card of 200 elements. The rest is for a mention, and for its own additions.
_MOST_BYTES = 26_000
_MOST_BLOCKS = 60
_MOST_TABLES = 4
_TABLE_RULE = re.compile(r"(?m)^(?=.*\|)(?=.*-)[ \t>|:-]+$")
_COLOURS = {"busy": "blue", "waiting": "orange", "good": "green", "bad": "red", "plain": "grey"}
# A zero-width space ends the markup wherever it stands, so nothing depends on parsing Markdown as Lark does.
_BREAK = "\\g<0>\u200b"
_MENTION = re.compile(r"(?i)<(?=[\s/]{0,99}(?:at|person)\b)|@(?=_?all\b)")
_MARKUP = re.compile(r"<(?=[A-Za-z/!?])|\](?=[(:])|&(?=#|\w{1,32};)")
_NOT_FOR_A_FENCE = re.compile(r"(?i)```|<(?:a|link|font|raw|\w{1,9}_tag|local_datetime)\b")


def content_of(card: Card) -> str:
    blocks = [block for block in card.blocks if block.text.strip()]
    elements = list(map(_element, blocks))
    if re.fullmatch(r"ou_[\w-]+", card.mention, re.ASCII):
        elements.insert(0, {"tag": "markdown", "content": f"<at id={card.mention}></at>"})
    buttons = list(map(_callback, card.buttons))
    if card.link:
        buttons.append(_button(card.link[0], "text", {"type": "open_url", "default_url": card.link[1]}))
    if buttons:
        columns = [{"tag": "column", "width": "auto", "elements": [button]} for button in buttons]
        elements.append({"tag": "column_set", "flex_mode": "flow", "columns": columns})
    summary = card.title or " ".join("".join(block.text[:100] for block in blocks[:1]).split())
    drawn: Json = {
        "schema": "2.0",
        "config": {"update_multi": True, "summary": {"content": _inert(summary)}},
        "body": {"elements": elements},
    }
    if card.title:
        subtitle = {"subtitle": _plain(card.subtitle)} if card.subtitle else {}
        drawn["header"] = {"title": _plain(card.title), **subtitle, "template": _COLOURS[card.tone]}
    return msgspec.json.encode(drawn).decode()


def fits(card: Card) -> bool:
    """It goes as a JSON string inside JSON, so it is measured so."""
    tables = sum(len(_TABLE_RULE.findall(block.text)) for block in card.blocks if block.kind == "markdown")
    is_few = len(card.blocks) <= _MOST_BLOCKS and tables <= _MOST_TABLES
    return is_few and len(json.dumps(content_of(card), ensure_ascii=False).encode()) <= _MOST_BYTES


def _inert(markdown: str) -> str:
    return _MARKUP.sub(_BREAK, _MENTION.sub(_BREAK, markdown))


def _plain(text: str) -> Json:
    return {"tag": "plain_text", "content": _MENTION.sub(_BREAK, text)}


def _element(block: Block) -> Json:
    if block.kind == "markdown":
        return {"tag": "markdown", "content": _inert(block.text)}
    if block.kind == "code" and not (_NOT_FOR_A_FENCE.search(block.text) or _MENTION.search(block.text)):
        language = block.language if block.language.isascii() and block.language.isalnum() else ""
        return {"tag": "markdown", "content": f"```{language}\n{block.text}\n```"}
    style = {"text_size": "notation", "text_color": "grey"} if block.kind == "aside" else {}
    return {"tag": "div", "text": _plain(block.text) | style}


def _callback(button: Button) -> Json:
    behaviour = {"type": "callback", "value": msgspec.to_builtins(button.press)}
    return _button(button.label, "primary_filled" if button.is_main else "default", behaviour)


def _button(label: str, look: str, behaviour: Json) -> Json:
    return {"tag": "button", "text": _plain(label), "type": look, "behaviors": [behaviour]}
