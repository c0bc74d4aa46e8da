"""An agent's requests for permission, as requests in the inbox."""

import asyncio
from collections.abc import Callable
from typing import Any

from zsx.agent.requests import Requests
from zsx.core.commands import Answer
from zsx.core.text import revealed_line
from zsx.core.values import Choice, Request
from zsx.drivers.acp import wire
from zsx.drivers.acp.calls import Call
from zsx.drivers.acp.replies import Replies
from zsx.store.journal import Journal, new_id

# Ids and order differ between agents. No option is taken that says more than the user did, if another is there.
_KINDS: dict[Choice, tuple[str, ...]] = {
    "allow": ("allow_once", "allow_always"),
    "always": ("allow_always", "allow_once"),
}
_NOBODY = "Denied: it needs approval, and nobody is there to give it. Run in a terminal, with --detach, or with --mode."
_CANCELLED = {"outcome": {"outcome": "cancelled"}}


class Permissions:
    """`on_words` gets what the user wrote with a denial."""

    def __init__(
        self, journal: Journal, replies: Replies, on_words: Callable[[str], None], wake: Callable[[], None]
    ) -> None:
        self._journal, self._replies, self._on_words, self._wake = journal, replies, on_words, wake
        self.requests = Requests(journal)
        self._open: set[asyncio.Task[Answer]] = set()
        self.can_ask = True
        self.has_denied = False
        self.is_withdrawn = False  # the turn is being cancelled

    async def decide(self, asked: wire.Permission, allows_all: bool) -> dict[str, Any]:
        if self.is_withdrawn:
            return _CANCELLED
        call = self._replies.take_call(asked.tool_call, is_asked=True)
        options = {option.kind: option for option in reversed(asked.options)}
        if allows_all and "allow_once" in options:
            answer = Answer("", "allow")
        elif not self.can_ask:
            answer = Answer("", "deny")
        elif given := await self._ask(_request(call, options)):
            answer = given
        else:
            return _CANCELLED
        call.restart_clock()
        if answer.choice not in _KINDS:
            self.has_denied = True
            if answer.text.strip():
                self._on_words(answer.text)
            self._replies.refuse(call, "Denied by the user." if self.can_ask else _NOBODY)
        for kind in _KINDS.get(answer.choice, ("reject_once",)):
            if kind in options:
                return {"outcome": {"outcome": "selected", "optionId": options[kind].option_id}}
        return _CANCELLED

    async def withdraw(self) -> None:
        for task in self._open:
            task.cancel()
        await asyncio.gather(*self._open, return_exceptions=True)

    async def _ask(self, request: Request) -> Answer | None:
        self._open.add(task := asyncio.create_task(self.requests.ask(self._journal, request)))
        task.add_done_callback(self._open.discard)
        task.add_done_callback(lambda _: self._wake())
        try:
            self._wake()
            await asyncio.wait([task])
        finally:
            task.cancel()  # the agent may take its request back
        return None if task.cancelled() else task.result()


def _request(call: Call, options: dict[str, wire.Option]) -> Request:
    always = options.get("allow_always")
    words = (revealed_line(always.name, 300) or f"every {call.name} like it",) if always else ()
    reason = (
        f"It offers no single yes, only: {words[0]}"
        if words and "allow_once" not in options
        else call.remarks
    )
    diff = "".join(call.diffs().values()) or None
    return Request(new_id("r"), "approval", call.id, call.name, call.in_full, reason, diff, words)
