"""The notices that a session's state calls for. Every process derives the same keys from it."""

import time
from pathlib import PurePath
from typing import Literal, NamedTuple

from zsx.core.runtime import MAX_REASON, SessionRuntime
from zsx.core.text import one_line
from zsx.core.values import AttentionKind, Request

Event = Literal["request", "attention", "limit", "finished", "failed", "interrupted", "test"]
ENDINGS = ("finished", "failed", "interrupted")
KIND_WORDS: dict[AttentionKind, str] = {
    "authz": "needs approval",
    "decision": "needs a decision",
    "blocked": "is blocked",
    "help": "needs help",
}
_EVENT_WORDS = {"limit": "hit a limit", "interrupted": "was interrupted", "test": "can reach you"}
_AN_HOUR_MS = 3600 * 1000


class Moment:
    """Now, as the start of what is news. It goes back with the clock, or nothing would be news for as long."""

    def __init__(self) -> None:
        self._wall, self._steady = time.time(), time.monotonic()

    @property
    def at(self) -> int:
        then = time.time() - (time.monotonic() - self._steady)
        return int((then if then < self._wall - 1 else self._wall) * 1000)


class Notice(NamedTuple):
    key: str
    event: Event
    at: int
    text: str
    session: str = ""
    agent: str = "zsx"
    title: str = ""
    cwd: str = ""
    kind: AttentionKind | None = None
    request: Request | None = None
    host: str | None = None

    @property
    def heading(self) -> str:
        words = KIND_WORDS[self.kind] if self.kind else _EVENT_WORDS.get(self.event, self.event)
        place = f" in {one_line(PurePath(self.cwd).name, 40)}" if self.cwd else ""
        return f"{self.agent}{place}{f' on {self.host}' if self.host else ''} {words}"

    @property
    def body(self) -> str:
        return ": ".join(filter(None, (one_line(self.title, 60), one_line(self.text, 180))))


def notices_of(state: SessionRuntime, *, is_at_rest: bool | None = None) -> list[Notice]:
    """Only a worker knows `is_at_rest` for certain."""
    found = []

    def add(
        event: Event,
        which: object,
        at: int,
        text: str,
        kind: AttentionKind | None = None,
        request: Request | None = None,
    ) -> None:
        about = state.id, state.agent, state.title, state.cwd
        key = f"{state.id}-{event}-{which}"
        found.append(Notice(key, event, at, one_line(text, MAX_REASON), *about, kind, request, state.host))

    for item in state.requests:
        request = item.request
        add("request", request.id, item.since, request.in_brief(MAX_REASON), request.attention_kind, request)
    if raised := state.raised:
        add("attention", raised.at, raised.at, raised.reason, raised.kind)
    if limit := state.limit:
        from zsx.core.periods import clock_time

        # Subagents that run into one limit each hear of a slightly different reset.
        which = f"{state.prompted_at}-{limit.resets_at // _AN_HOUR_MS}"
        when = clock_time(limit.resets_at, state.updated_at)
        add("limit", which, state.updated_at, f"Resets at {when}. {limit.reason}")
    if (_seems_at_rest(state) if is_at_rest is None else is_at_rest) and (event := _ending(state)):
        helpers = (
            each.ended_at or 0 for each in state.own_work.subagents.values() if not each.is_auto_review
        )
        at = max((state.turn_ended_at, *helpers))
        # Another agent's turn ends at one time by its process's word, and at another by its transcript's.
        turn = f"{state.prompted_at}-{state.tool_calls}" if state.is_watched else state.turn_ended_at
        add(event, turn, at, state.outcome_detail)
    return found


def _seems_at_rest(state: SessionRuntime) -> bool:
    goes_on = state.outcome == "success" and not state.is_watched and (state.is_queue_due or state.news)
    return state.status in ("idle", "failed") and not goes_on


def _ending(state: SessionRuntime) -> Event | None:
    """None when the user stopped it, or when another notice has said why it rests."""
    if state.outcome in (None, "cancelled") or any(not limit.brief for limit in state.limits):
        return None
    if state.outcome != "success":
        return "interrupted" if state.outcome == "interrupted" else "failed"
    later = {
        each.status
        for each in state.own_work.subagents.values()
        if not each.is_auto_review and (each.ended_at or 0) > state.turn_ended_at
    }
    if "interrupted" in later:
        return "interrupted"
    return None if state.raised or "cancelled" in later else "finished"
