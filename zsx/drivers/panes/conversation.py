"""The conversation that runs in a pane, which can change under zsx, as with /clear."""

from collections.abc import Iterator
from contextlib import contextmanager

from zsx.core import events as ev
from zsx.core.driven import ConversationLinked, Pane
from zsx.core.errors import Refusal, UsageError
from zsx.drivers.mirror import Mirror, mark_at
from zsx.drivers.panes.matching import Clues, conversation_in, conversation_named
from zsx.drivers.transcripts import Sighting, Transcripts
from zsx.store.journal import Journal
from zsx.store.log import now_ms

_SLACK_MS = 3000  # between the start of a turn in a transcript and on the screen
_AWAITED_MS = 1500  # so long, a turn is kept open for its transcript to be found
_MATCH_EVERY_MS = 400
_MATCH_FOR_MS = 5000  # after that, an unmatched pane is tried less often
_MATCH_SELDOM_MS = 5000


class Conversation:
    """Keeps the session linked to the conversation in its pane, and its log level with that transcript."""

    def __init__(self, journal: Journal, transcripts: Transcripts) -> None:
        self._journal, self._state, self._transcripts = journal, journal.state, transcripts
        self.mirror = Mirror(journal, transcripts)
        self.mirror.recall_sent()
        self._was_held = False  # by the agent's own word
        self._matched_at = 0
        self.sent, self._since = "", 0

    @property
    def is_awaited(self) -> bool:
        return bool(self.sent and not self._state.native_id and now_ms() - self._since < _AWAITED_MS)

    def turn_began(self) -> None:
        self.mirror.ending, self.sent, self._since = None, "", now_ms() - _SLACK_MS

    @contextmanager
    def sending(self, prompt: str) -> Iterator[None]:
        self.mirror.sent.append(prompt)
        self.mirror.ending, self.sent, self._since = None, prompt, now_ms()
        try:
            yield
        except (Refusal, UsageError):  # it was not typed, and must not hide the like of it that is
            self.mirror.sent[:] = [each for each in self.mirror.sent if each is not prompt]
            raise

    def follow(self, pane: Pane, screen: str, *, runs_turn: bool) -> Sighting | None:
        state, opened = self._state, round(pane.process_started * 1000)
        twin = self._transcripts.look(state.agent, state.native_id, opened) if state.native_id else None
        if twin:
            self.mirror.follow(twin.state, runs_turn=runs_turn)
        other = self._match(pane, screen) if self._may_be_another(twin) else None
        if other and (native_id := other.state.native_id) and native_id != state.native_id:
            self._link(native_id)
            if twin := self._transcripts.look(state.agent, native_id, opened):
                self.mirror.follow(twin.state, runs_turn=runs_turn)
        self._was_held |= bool(twin and twin.pid)
        return twin

    def _may_be_another(self, twin: Sighting | None) -> bool:
        if twin is None or (self._was_held and not twin.pid):
            return True
        return not twin.is_said and twin.state.prompted_at < self._since

    def _match(self, pane: Pane, screen: str) -> Sighting | None:
        state, now, is_first = self._state, now_ms(), not self._matched_at
        is_early = now - self._since < _MATCH_FOR_MS or self._was_held
        if now - self._matched_at < (_MATCH_EVERY_MS if is_early else _MATCH_SELDOM_MS):
            return None
        self._matched_at = now
        clues = Clues(screen, self.sent, self._since, now)
        found = conversation_in(pane, state.agent, self._transcripts, clues)
        if found is None and is_first and not state.native_id:
            return conversation_named(pane, state.agent, self._transcripts)
        return found

    def _link(self, native_id: str) -> None:
        note = ev.SystemNote("agent", "The agent has turned to another conversation.")
        events: list[ev.StoredEvent] = [ConversationLinked(native_id), *[note] * bool(self._state.native_id)]
        if left_at := self._state.driven.left.get(native_id):  # the log has what was said until then
            events.append(mark_at(left_at))
        self._journal.record(*events)
        self.mirror.forget_place()
        self._was_held = False
