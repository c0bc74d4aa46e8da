"""From a session to its thread. What is owed is the log after a cursor, which moves once a post is made."""

import time
from contextlib import suppress
from datetime import datetime

import msgspec

from zsx.core import events as ev
from zsx.core.runtime import SessionRuntime
from zsx.remote.chat.cards import key_of
from zsx.remote.chat.context import Context
from zsx.remote.chat.prose import blocks_of, masked, masked_line, spread
from zsx.remote.chat.replies import REPLY
from zsx.remote.chat.service import Block, Card, Rejected, Unsent, Withdrawn
from zsx.store.chats import Asker, Outlet

FRAME_S = 0.6
_WHILE_WAITING_S = 5  # only a dead worker changes things without a word in the log
_SAME_REPLY_MS = 10 * 60 * 1000
_TOLD = (
    *(ev.TurnStarted, ev.UserMessage, ev.TurnEnded, ev.RequestOpened, ev.RequestClosed),
    *(ev.AttentionRaised, ev.LimitReached, ev.SystemNote),
)


class Progress(msgspec.Struct, omit_defaults=True):
    turn: int = 0  # the seq at which the open turn began
    card: str = ""  # its message
    asker: Asker | None = None
    asked: str = ""  # its prompt, if that came from elsewhere
    requests: dict[str, tuple[int, str]] = {}  # the seq and the message of each open one
    replies: dict[str, int] = {}  # when each recent `zsx reply` was made, by its digest
    parts: int = 0  # of a long text, that are posted already


class Poster:
    def __init__(self, context: Context, session: str, outlet: Outlet) -> None:
        self._context, self._session, self._log = context, session, context.sessions.log
        self._thread, self._cursor = context.chats.thread(outlet.thread), outlet.cursor
        self._progress = msgspec.json.decode(outlet.progress, type=Progress)
        self._shown: dict[str, Card] = {}  # by message
        self._next_frame = 0.0

    def catch_up(self) -> float | None:
        """Gives the seconds until it should look again, unless it need not."""
        sessions, chats = self._context.sessions, self._context.chats
        state = sessions.runtime(self._session)
        try:
            for record in self._log.read(self._session, self._cursor, state.seq, _TOLD):
                self._tell(record, state)
                self._progress.parts = 0
                self._save(record.seq)
        except Withdrawn:
            sessions.archive(self._session, "its thread was withdrawn")
            chats.release(self._session)
            return None
        if self._cursor < state.seq:
            self._save(state.seq)
        if state.ended_reason and chats.thread(self._thread.id).session != self._session:
            chats.release(self._session)
        if not state.needs_worker:
            return None
        if (early := self._next_frame - time.monotonic()) > 0:
            return early
        self._refresh(state)
        return _WHILE_WAITING_S if state.requests or state.limit or not state.in_turn else FRAME_S

    def _tell(self, record: ev.Record, state: SessionRuntime) -> None:
        progress, cards, key = self._progress, self._context.cards, key_of(self._session, record.seq)
        match record.event:
            case ev.TurnStarted(prompt, only_compacts=False):
                progress.turn, progress.asked = record.seq, ""
                progress.asker = self._context.chats.asker(prompt or "")
                opening = self._context.sessions.runtime(self._session, record.seq + 1)
                progress.card = self._post(cards.turn(opening, record.seq, "", "", ""), key)
            case ev.UserMessage(text, queued_as=prompt):
                progress.asker = self._context.chats.asker(prompt or "") or progress.asker
                progress.asked = "" if progress.asker else masked_line(text, 200)
            case ev.RequestOpened(request) if any(each.request.id == request.id for each in state.requests):
                progress.requests[request.id] = (
                    record.seq,
                    self._post(cards.request(state, request), key, True),
                )
            case ev.RequestClosed(id) as closing if id in progress.requests:
                seq, message = progress.requests[id]
                if isinstance(
                    opened := next(self._log.read(self._session, seq - 1, seq)).event, ev.RequestOpened
                ):
                    self._finish(message, cards.closed(state, opened.request, closing))
                del progress.requests[id]
                self._context.marked.pop(id, None)
            case ev.AttentionRaised(kind, reason):
                self._post(cards.alert(kind, reason, "waiting", state), key, True)
            case ev.LimitReached(reason, resets_at, subagent=None, brief=False):
                self._post(
                    cards.alert("limit", f"{reason}\n{self._resets(resets_at)}", "waiting", state), key
                )
            case ev.SystemNote(kind, detail=text) if kind == REPLY:
                self._deliver(text, key, calls=False)
                recent = {
                    said: at for said, at in progress.replies.items() if record.at - at <= _SAME_REPLY_MS
                }
                progress.replies = recent | {key_of(text): record.at}
            case ev.TurnEnded() as ending if progress.turn:
                self._end_turn(record, ending, key)

    def _end_turn(self, record: ev.Record, ending: ev.TurnEnded, key: str) -> None:
        progress, state = self._progress, self._context.sessions.runtime(self._session, record.seq)
        self._finish(progress.card, self._turn_card(state, ""))
        if ending.outcome == "success":
            replies = self._log.read(self._session, progress.turn, record.seq, [ev.AssistantMessage])
            texts = [
                each.event.text.strip() for each in replies if isinstance(each.event, ev.AssistantMessage)
            ]
            answer = next(filter(None, reversed(texts)), "")
            if answer and record.at - progress.replies.get(key_of(answer), 0) > _SAME_REPLY_MS:
                self._deliver(answer, key, calls=True)
        elif ending.outcome not in ("cancelled", "no_action"):
            self._post(self._context.cards.alert(ending.outcome, ending.detail, "bad", state), key, True)
        progress.turn, progress.card = 0, ""

    def _deliver(self, text: str, key: str, *, calls: bool) -> None:
        progress = self._progress
        parts = list(spread(blocks_of(masked(text)), self._context.service.fits))
        for number in range(progress.parts, len(parts)):
            self._post(parts[number], key_of(key, number), calls and not number)
            progress.parts = number + 1
            self._save(self._cursor)

    def _post(self, card: Card, key: str, calls: bool = False) -> str:
        """A card that is rejected is tried without Markdown, and then as a pointer to the app."""
        context, (quoting, sender) = self._context, self._progress.asker or ("", "")
        plain = card._replace(blocks=tuple(Block("plain", block.text) for block in card.blocks))
        pointer = context.cards.note("rejected", service=context.service.name, session=self._session[:8])
        for attempt in (card, plain, pointer):
            try:
                message = context.post(self._thread, attempt._replace(mention=sender * calls), key, quoting)
            except Withdrawn:
                raise
            except Rejected as error:
                context.report(f"Session {self._session[:8]}: {error}")
            else:
                return message if attempt is not pointer else ""
        return ""

    def _refresh(self, state: SessionRuntime) -> None:
        """What fails here is tried again with the next frame."""
        progress, context = self._progress, self._context
        live = {
            progress.requests[request.id][1]: context.cards.request(state, request, marked)
            for request in (each.request for each in state.requests)
            if request.multiple and request.id in progress.requests
            for marked in [context.marked.get(request.id, frozenset())]
        }
        if state.in_turn:
            live[progress.card] = self._turn_card(state, self._log.partial_reply(self._session))
        pause = FRAME_S
        for message, card in live.items():
            if message and self._shown.get(message) != card:
                try:
                    with suppress(Rejected):
                        context.service.update(message, card)
                    self._shown[message] = card
                except Unsent as error:
                    pause = max(error.wait_s, _WHILE_WAITING_S)
        self._next_frame = time.monotonic() + pause

    def _finish(self, message: str, card: Card) -> None:
        self._shown.pop(message, None)
        if message:
            with suppress(Rejected):  # it is gone, or too old to change
                self._context.persist(lambda: self._context.service.update(message, card))

    def _turn_card(self, state: SessionRuntime, streamed: str) -> Card:
        progress, context = self._progress, self._context
        return context.cards.turn(state, progress.turn, progress.asked, streamed, context.screen(state))

    def _resets(self, at: int) -> str:
        with suppress(OverflowError, ValueError, OSError):
            moment = datetime.fromtimestamp(at / 1000).astimezone()
            return self._context.cards.words["resets"].format(time=f"{moment:%Y-%m-%d %H:%M %Z}")
        return ""

    def _save(self, cursor: int) -> None:
        self._context.chats.advance(self._session, cursor, msgspec.json.encode(self._progress))
        self._cursor = cursor
