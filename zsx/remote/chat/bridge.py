"""The bridge: a service hands it messages and presses, and it posts what sessions do."""

import threading
import time
from functools import partial

import msgspec

from zsx.remote.chat.cards import key_of
from zsx.remote.chat.context import Context
from zsx.remote.chat.intake import Received, take_in
from zsx.remote.chat.lanes import Lanes
from zsx.remote.chat.posting import Poster
from zsx.remote.chat.presses import pressed
from zsx.remote.chat.routing import goes_on_with, is_addressed, thread_of
from zsx.remote.chat.service import Incoming, Press, Toast
from zsx.store.chats import Asker
from zsx.store.log import now_ms

LOOK_S = 0.2
_REPEAT_S = 300
_STRANGER_S = 600


class _Lately:
    def __init__(self, seconds: float) -> None:
        self._seconds, self._seen = seconds, dict[str, float]()

    def is_new(self, key: str) -> bool:
        now = time.monotonic()
        self._seen = {seen: at for seen, at in self._seen.items() if now - at < self._seconds}
        if is_new := key not in self._seen:
            self._seen[key] = now
        return is_new


class Bridge:
    """One thread calls `receive` and `press`, and another `run`. Neither waits for the service."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._intake = Lanes[int](partial(take_in, context), context.report)
        self._output = Lanes[str](self._post, context.report)
        self._posters: dict[str, Poster] = {}  # of the sessions at work
        self._strangers, self._presses = _Lately(_STRANGER_S), _Lately(_REPEAT_S)

    def receive(self, message: Incoming) -> None:
        """When it returns, the message is on disk, if it is one to act on."""
        context, app = self._context, self._context.service.app
        thread, prompt = thread_of(context.chats, app, message), f"q{key_of(app, message.id)}"
        if not (is_addressed(message) or goes_on_with(message, thread)):
            return
        if context.admits(message.sender):
            body = msgspec.json.encode(Received(message, now_ms()))
            if id := context.chats.keep(thread, prompt, Asker(message.id, message.sender), body):
                self._intake.wake(id)
        elif is_addressed(message) and self._strangers.is_new(message.sender):
            context.report(f"Refused {message.sender}, who is not among the users in config.toml.")
            refusal = context.cards.note("stranger", user=message.sender)
            threading.Thread(
                target=context.remark, args=(thread, refusal, prompt, message.id), daemon=True
            ).start()

    def press(self, event: str, user: str, press: Press | None) -> Toast | None:
        """`event` is the same when the service says it again. `press` is None for a button that is not zsx's."""
        context = self._context
        if not context.admits(user):
            return Toast(context.cards.words["stranger"].format(user=user), True)
        if press is None:
            return Toast(context.cards.words["stale"], True)
        if not self._presses.is_new(event):
            return None
        toast = pressed(context, press)
        if not toast.is_refusal:
            self._output.wake(press.session)
        return toast

    def run(self) -> None:
        """Until the context is closing."""
        context, changes = self._context, None
        sessions, app = context.sessions, context.service.app
        for thread in context.chats.with_unhandled(app):
            self._intake.wake(thread)
        # A turn that was open may have lost its worker, which leaves no word in the log.
        at_work = {state.id for state in sessions.own_runtimes() if state.needs_worker}
        seen = {
            id: head for id, cursor, head in context.chats.heads(app) if cursor == head and id not in at_work
        }
        while not context.is_closing.is_set():
            has_news = bool(sessions.queue.drain())
            if changes != (changes := sessions.log.database.change_count) or has_news:
                heads = {session: head for session, _, head in context.chats.heads(app)}
                for session, _ in heads.items() - seen.items():
                    self._output.wake(session)
                seen = heads
            context.is_closing.wait(LOOK_S)
        self._intake.close()
        self._output.close()

    def _post(self, session: str) -> float | None:
        context, poster = self._context, self._posters.pop(session, None)
        if not context.sessions.is_own(session):
            context.chats.release(session)
        if (outlet := context.chats.outlet(session)) is None:
            return None
        poster = poster or Poster(context, session, outlet)
        if (pause := poster.catch_up()) is not None:  # after a failure, it starts again from what is stored
            self._posters[session] = poster
        return pause
