"""Keeping one turn's requests inside the model's window: pruning first, and then compaction."""

import sys

from msgspec.structs import replace

from zsx.agent.agent import Agent
from zsx.agent.asker import Asker
from zsx.agent.summary import NoSummary, summarise, summary_room
from zsx.config.settings import ContextSettings
from zsx.core import events as ev
from zsx.core.commands import Compact
from zsx.core.compaction import Split, digest, live_state, newest_results, split
from zsx.core.errors import ZsxError
from zsx.core.model import ModelError, Reply
from zsx.core.repair import repaired
from zsx.core.rewrites import CompactionCause
from zsx.core.size import BYTES_PER_TOKEN, IMAGE_TOKENS, item_tokens, text_tokens

_ATTEMPTS = 2  # in a row, with no request between them that had room to spare
_ASSUMED_WINDOW = 200_000  # for pruning and planning, where the real one is unknown
_SMALLEST_CAPACITY = 1000
_SHORTEST_CUT = 400  # characters
_NEWEST_SHARE = 0.5  # of the room for messages, for the results of one step
_TAIL_SHARE = 0.3  # of the messages at most, so that there is something to gain
_MARGIN = 1.15  # pruning that gains less would be needed again at the next turn
_NEVER = sys.maxsize >> 32


class Window:
    def __init__(self, agent: Agent, asker: Asker) -> None:
        self._agent, self._asker = agent, asker
        self._attempts = 0
        self._problem = ""  # with the last attempt
        self._ceiling = _NEVER  # what overflow errors have shown of the capacity

    @property
    def _rules(self) -> ContextSettings:
        return self._agent.scope.settings.context

    @property
    def _size(self) -> int | None:
        return self._asker.connection.facts.context_window

    @property
    def _capacity(self) -> int:
        """The window in estimated tokens, which is less where the provider counts more than the estimate."""
        capacity = (self._size or _ASSUMED_WINDOW) / max(1.0, self._agent.history().scale)
        return max(_SMALLEST_CAPACITY, min(int(capacity), self._ceiling))

    @property
    def _room(self) -> int:
        """For messages, short of the next compaction."""
        return max(0, int(self._capacity * self._rules.compact_at) - self._agent.history().fixed_tokens)

    @property
    def _prompt_tokens(self) -> int:
        return item_tokens(prompt) if (prompt := self._agent.history().last_prompt) else 0

    def _is_full(self, tokens: float) -> bool:
        """Never, if the system prompt and tools fill it alone: only the provider can then say what fits."""
        limit = (self._size or 0) * self._rules.compact_at
        return tokens >= limit > self._agent.history().fixed_tokens

    def heard(self, reply: Reply) -> None:
        if not (reply.tokens and self._is_full(reply.tokens.prompt)):
            self._attempts = 0

    async def make_room(self) -> None:
        agent = self._agent
        await self.compact_if_asked()
        is_full = self._is_full(agent.history().tokens)
        self._prune(is_full)
        if is_full:
            self._require_room_for_prompt()
            self._cut_newest_results()
            if self._is_full(agent.history().tokens * _MARGIN) and self._split(self._attempts).is_worthwhile:
                await self._compact("full")

    async def compact_if_asked(self) -> None:
        order, self._agent.compaction_order = self._agent.compaction_order, None
        if order:
            await self._compact("asked", order)

    async def recover(self, overflow: ModelError) -> None:
        """Make the history smaller, or raise ZsxError."""
        self._ceiling = min(self._ceiling, int(self._agent.history().estimate * 0.9))
        if self._cut_newest_results():
            return
        self._require_room_for_prompt()
        is_hopeless = self._agent.history().fixed_tokens + self._prompt_tokens > self._ceiling
        if is_hopeless or not self._split(_ATTEMPTS).is_worthwhile or self._attempts >= _ATTEMPTS:
            raise ZsxError(f"{self._too_full()} ({overflow.message})") from overflow
        await self._compact("overflow")

    def _prune(self, is_full: bool) -> None:
        """In steps of several turns, as each one costs the prompt cache and the signed reasoning."""
        history, rules = self._agent.history(), self._rules
        since = history.prompts_since_pruning
        is_due = self._agent.state.steps == 0 and (since is None or since >= rules.prune_every)
        if (is_due or is_full) and history.tokens > (self._size or _ASSUMED_WINDOW) * rules.prune_at:
            self._record_if_smaller(
                ev.Pruned(rules.trim_age, rules.clear_age, rules.trim_over, rules.trim_keep)
            )

    def _cut_newest_results(self) -> bool:
        """No summary helps with results that fill the window by themselves."""
        results, room = newest_results(self._agent.history().items), int(self._room * _NEWEST_SHARE)
        if sum(map(item_tokens, results)) <= room:
            return False
        images = min(sum(len(each.images) for each in results), max(1, room // 2 // IMAGE_TOKENS))
        density = max(
            1 / BYTES_PER_TOKEN, *(text_tokens(each.output) / (len(each.output) or 1) for each in results)
        )
        length = max(_SHORTEST_CUT, int((room - images * IMAGE_TOKENS) / density / len(results)) - 100)
        pruning = ev.Pruned(0, _NEVER, length, length // 2, only_newest=True, most_images=images)
        if is_cut := self._record_if_smaller(pruning):
            words = "These results were too large for the window, and were cut. Ask for less at once."
            self._agent.record(ev.SystemNote("context", words, for_model=True))
        return is_cut

    def _record_if_smaller(self, pruning: ev.Pruned) -> bool:
        history = self._agent.history()
        after = history.after(pruning)
        if is_smaller := after.weight < history.weight:
            self._agent.record(replace(pruning, tokens=after.tokens))
        return is_smaller

    def _require_room_for_prompt(self) -> None:
        """A prompt is never cut: half of an instruction can be worse than none."""
        history, size, prompt = self._agent.history(), self._size, self._prompt_tokens
        if size and history.fixed_tokens < size < history.fixed_tokens + prompt:
            raise ZsxError(
                f"The message is about {prompt:,} tokens, and the model has room for"
                f" {size - history.fixed_tokens:,}. Send a shorter one, pick a larger model,"
                " or correct its context_window in config.toml."
            )

    def _split(self, attempt: int) -> Split:
        """A second attempt keeps only what the model has not seen."""
        history = self._agent.history()
        items = repaired(history.items)
        room = min(self._capacity * self._rules.keep_recent, min(self._room, history.weight) * _TAIL_SHARE)
        cut = split(items, 0 if attempt else int(room), int(self._room * (_NEWEST_SHARE + 0.1)))
        return cut if cut.is_worthwhile or attempt < _ATTEMPTS else split(items, 0)

    async def _compact(self, cause: CompactionCause, order: Compact | None = None) -> None:
        """Until a summary is there, nothing is logged that changes the history."""
        agent, order = self._agent, order or Compact()
        self._problem = ""
        while self._attempts < _ATTEMPTS:
            cut = self._split(self._attempts)
            cut = cut if cut.is_worthwhile else self._split(_ATTEMPTS)
            if not cut.is_worthwhile:
                agent.record(ev.SystemNote("context", "There is nothing to compact yet."))
                return
            if summary := await self._summary(cut, order):
                state = live_state(agent.state, agent.scope.root.state)
                history = agent.history()
                kept = len(repaired(history.items)) - len(cut.older)  # steering may have added some meanwhile
                event = ev.Compacted(summary, kept, True, state, cause)
                agent.record(replace(event, tokens_before=history.tokens, tokens=history.after(event).tokens))
                self._attempts += cause != "asked"
                return
        if not self._problem:
            raise ZsxError(self._too_full())
        raise ZsxError(
            f"Compaction failed, and the conversation is as it was. {self._problem}"
            " Try again, pick another model, or use `/compact --no-model`."
        )

    async def _summary(self, cut: Split, order: Compact) -> str | None:
        capacity = self._capacity
        if order.without_model:
            return digest(cut.older, summary_room(capacity)) or "Nothing was said."
        try:
            return await summarise(self._agent, self._asker, cut.older, capacity, order.focus)
        except (NoSummary, ModelError) as error:
            self._problem = str(error)
            is_overflow = isinstance(error, ModelError) and error.kind == "context_overflow"
            if is_overflow and capacity > _SMALLEST_CAPACITY:
                # A refused request costs nothing, and says that the window is smaller than was thought.
                self._ceiling = min(capacity, sum(map(item_tokens, cut.older))) // 2
            else:
                self._attempts += 1
            return None

    def _too_full(self) -> str:
        history = self._agent.history()
        window = f"the model's window of {self._size:,} tokens" if self._size else "the model's window"
        return (
            f"Compaction cannot make enough room in {window}. The system prompt and tools take about"
            f" {history.fixed_tokens:,}, and the messages {history.weight:,}; /context shows more."
            " Pick a larger model, send a shorter message, or correct its context_window in config.toml."
        )
