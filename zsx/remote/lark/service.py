"""Lark's messaging API as a ChatService: its paths, rate limits and error codes."""

import threading
import time
from collections import deque
from collections.abc import Callable
from typing import NamedTuple
from urllib.parse import quote

from zsx.config.lark import LarkSettings
from zsx.core.text import one_line
from zsx.remote.chat.service import Card, Place, Rejected, Unsent, Withdrawn
from zsx.remote.lark.drawing import Json, content_of, fits

_MESSAGES = "/open-apis/im/v1/messages"
_WITHDRAWN = (230011, 230110, 230019)  # recalled, deleted, its topic is gone
_TAKES_NO_THREAD = (230071, 230072)
_TAKES_NO_REPLY = (230050, 230054, 230111)  # hidden from the bot, of a special kind, self-destructing
_OF_THE_MESSAGE = range(230000, 240000)
# The bot is switched off; too frequent; the app lacks a scope; it is being sent.
_PASSING = (230006, 230020, 230027, 230049)
_LONGEST_WAIT_S = 120


class Response(NamedTuple):
    body: Json
    wait_s: float = 0  # until the rate limit resets


Call = Callable[[str, str, Json | None], Response]  # takes a method, a path and a body; raises Unsent


class _Pace:
    """At most `count` calls for each key in any second."""

    def __init__(self, count: int) -> None:
        self._count, self._mutex = count, threading.Lock()
        self._turns: dict[str, deque[float]] = {}

    def wait(self, key: str = "") -> None:
        with self._mutex:
            now = time.monotonic()
            self._turns = {name: turns for name, turns in self._turns.items() if turns[-1] > now - 1}
            turns = self._turns.setdefault(key, deque(maxlen=self._count))
            turns.append(mine := max(now, turns[0] + 1) if len(turns) == self._count else now)
        time.sleep(mine - now)


class LarkService:
    def __init__(self, settings: LarkSettings, call: Call) -> None:
        self.name = "Feishu" if "feishu" in settings.domain else "Lark"
        self.app, self._call = f"lark:{settings.app_id}", call
        # Lark allows 5 a second for a chat or a message, and 1,000 a minute for each of an app's endpoints.
        self._each, self._posts, self._updates = _Pace(4), _Pace(16), _Pace(16)

    def fits(self, card: Card) -> bool:
        return fits(card)

    def bot(self) -> str:
        """Its own open id."""
        return str(self._ask("GET", "/open-apis/bot/v3/info").get("bot", {}).get("open_id", ""))

    def post(self, place: Place, card: Card, key: str) -> str:
        body: Json = {"msg_type": "interactive", "content": content_of(card), "uuid": key}
        if place.quoting:
            path, body["reply_in_thread"] = f"{_MESSAGES}/{quote(place.quoting, '')}/reply", place.in_thread
        else:
            path, body["receive_id"] = f"{_MESSAGES}?receive_id_type=chat_id", place.chat
        self._posts.wait()
        self._each.wait(place.chat)
        response = self._call("POST", path, body)
        if response.body.get("code") in _TAKES_NO_THREAD and place.in_thread:
            return self.post(place._replace(in_thread=False), card, key)
        if response.body.get("code") in _TAKES_NO_REPLY and place.quoting:
            return self.post(Place(place.chat), card, key)
        return str(self._checked(response).get("data", {}).get("message_id", ""))

    def update(self, message: str, card: Card) -> None:
        self._updates.wait()
        self._each.wait(message)
        self._ask("PATCH", f"{_MESSAGES}/{quote(message, '')}", {"content": content_of(card)})

    def _ask(self, method: str, path: str, body: Json | None = None) -> Json:
        return self._checked(self._call(method, path, body))

    def _checked(self, response: Response) -> Json:
        answer, wait_s = response
        if (code := answer.get("code")) == 0:
            return answer
        problem = f"{self.name} answered {code}: {one_line(str(answer.get('msg')), 300).rstrip('.')}."
        if code in _WITHDRAWN:
            raise Withdrawn(problem)
        if code in _OF_THE_MESSAGE and code not in _PASSING:
            raise Rejected(problem)
        raise Unsent(problem, min(wait_s, _LONGEST_WAIT_S))
