"""Lark's messaging API, with its limits: sizes, rates, the uuid rule, and withdrawn messages."""

import itertools
import json
import re
import threading
import time
from collections import defaultdict
from dataclasses import dataclass, field

from tests.support.rig import until

BOT, OWNER, COLLEAGUE, STRANGER = "ou_bot", "ou_owner", "ou_colleague", "ou_stranger"
_TAGS = {"markdown", "div", "plain_text", "column_set", "column", "button"}


def elements(node):
    if isinstance(node, dict):
        yield from [node] if "tag" in node else ()
    for child in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
        yield from elements(child)


@dataclass
class Posted:
    id: str
    chat: str
    quoting: str | None
    in_thread: bool
    cards: list = field(default_factory=list)  # each version

    @property
    def title(self):
        return self.cards[-1].get("header", {}).get("title", {}).get("content", "")

    @property
    def text(self):
        return "\n".join(each["content"] for each in elements(self.cards[-1]["body"]) if "content" in each)

    @property
    def buttons(self):
        found = (each for each in elements(self.cards[-1]) if each["tag"] == "button")
        return {each["text"]["content"]: each["behaviors"][0] for each in found}


class FakeLark:
    def __init__(self):
        self.posted, self.faults = [], []
        self.withdrawn = set()
        self.interfere = lambda chat, content: None  # gives an error code to answer with
        self.after_post = lambda posted: None
        self.per_second = 5
        self._chats, self._by_uuid, self._times = {}, {}, defaultdict(list)
        self._numbers, self._mutex = itertools.count(1), threading.Lock()

    def message(self, text, *, sender=OWNER, chat="oc_direct", kind="text", mentions=(), by="user", **more):
        """The event of a new message. Chats whose ids start with oc_direct are direct ones."""
        self._chats[id := f"om_in{next(self._numbers)}"] = chat
        return {
            "sender": {"sender_id": {"open_id": sender, "user_id": None}, "sender_type": by},
            "message": {
                "message_id": id,
                "chat_id": chat,
                "chat_type": "p2p" if chat.startswith("oc_direct") else "group",
                "message_type": kind,
                "content": json.dumps({"text": text} if isinstance(text, str) else text),
                "mentions": [
                    {"key": f"@_user_{number}", "id": {"open_id": user}, "name": user[3:]}
                    for number, user in enumerate(mentions, 1)
                ],
                **more,
            },
        }

    def having(self, text="", title=None):
        return [each for each in list(self.posted) if text in each.text and title in (None, each.title)]

    def wait(self, text="", title=None, count=1):
        return until(lambda: self.having(text, title)[count - 1 :])[0]

    def answer(self, method, path, body):
        if path == "/open-apis/bot/v3/info":
            return {"code": 0, "bot": {"open_id": BOT}}
        target = re.fullmatch(
            r"/open-apis/im/v1/messages(?:/(\w+)(/reply)?|\?receive_id_type=chat_id)", path
        )[1]
        chat = self._chats[target] if target else body["receive_id"]
        card = json.loads(body["content"])
        if code := self.interfere(chat, body["content"]) or (target in self.withdrawn and 230011):
            return {"code": code, "msg": "As the test wished."}
        with self._mutex:
            if code := self._fault(target if method == "PATCH" else chat, body, card):
                self.faults.append((code, body["content"][:200]))
                return {"code": code, "msg": "Over a limit."}
            if method == "PATCH":
                next(each for each in self.posted if each.id == target).cards.append(card)
                return {"code": 0}
            if (posted := self._by_uuid.get(body["uuid"])) is None:
                posted = Posted(
                    f"om_out{next(self._numbers)}", chat, target, body.get("reply_in_thread"), [card]
                )
                self._by_uuid[body["uuid"]], self._chats[posted.id] = posted, chat
                self.posted.append(posted)
        self.after_post(posted)
        return {"code": 0, "data": {"message_id": posted.id}}

    def _fault(self, counted_for, body, card):
        self._times[counted_for].append(now := time.monotonic())
        found = list(elements(card))
        if sum(now - at < 0.5 for at in self._times[counted_for]) > self.per_second:  # the rest is for jitter
            return 230020
        if len(json.dumps(body, ensure_ascii=False).encode()) > 30_000:
            return 230025
        if len(body.get("uuid", "")) > 50:
            return 230001
        is_card = card["schema"] == "2.0" and card["config"]["update_multi"] and len(found) <= 200
        return None if is_card and {each["tag"] for each in found} <= _TAGS else 230099
