"""The cards of a turn, a request and a session. Whatever they take from the session is masked."""

from collections.abc import Callable, Collection, Mapping
from hashlib import sha256
from string import ascii_letters, digits
from typing import NamedTuple

from zsx.config.web import WebSettings
from zsx.core import events as ev
from zsx.core.figures import short_cost, short_count
from zsx.core.runtime import SessionRuntime
from zsx.core.text import clipped, revealed
from zsx.core.values import Request
from zsx.drivers.panes.screens.menus import CUT
from zsx.remote.chat.prose import blocks_of, masked, masked_line
from zsx.remote.chat.service import Action, Block, Button, Card, Press, Tone

_STEPS_SHOWN = 5
_MOST_BUTTONS = 20  # the other options are chosen by their numbers
_EXCERPT = 1200
_LIVE_TEXT = 4000
_TOO_LONG_TO_TRY = 200_000
_TONES: dict[str, Tone] = {
    "working": "busy",
    "waiting": "waiting",
    "limited": "waiting",
    "success": "good",
    "no_action": "good",
    "cancelled": "plain",
    "idle": "plain",
    "ended": "plain",
}


def key_of(*parts: object) -> str:
    """The same for the same thing, also after a restart: a post's key, a card's nonce or a prompt's id."""
    return sha256(" ".join(map(str, parts)).encode()).hexdigest()[:24]


def turn_nonce(state: SessionRuntime) -> str:
    return key_of(state.id, state.turn_started_at)


class Cards(NamedTuple):
    words: Mapping[str, str]
    web: WebSettings
    fits: Callable[[Card], bool]

    def note(self, phrase: str, **values: str) -> Card:
        return Card((Block("plain", self.words[phrase].format(**values)),))

    def alert(self, phrase: str, detail: str, tone: Tone, state: SessionRuntime | None = None) -> Card:
        blocks = (Block("plain", _excerpt(detail)),)
        return (
            self._about(state, phrase, tone, blocks) if state else Card(blocks, self.words[phrase], "", tone)
        )

    def status(self, state: SessionRuntime, screen: str) -> Card:
        facts = " · ".join(filter(None, (state.id[:8], state.agent, state.model, state.cwd)))
        blocks = (Block("plain", _excerpt(facts)), Block("code", _excerpt(screen)), self._footer(state))
        return self._about(state, state.status, _TONES.get(state.status, "bad"), blocks)

    def turn(self, state: SessionRuntime, began: int, asked: str, streamed: str, screen: str) -> Card:
        """`began` is its seq. A reply that has ended well is left to the answer."""
        phase = state.status if state.in_turn else state.outcome or "ended"
        events = [record.event for record in state.messages if record.seq > began]
        steps = [(each.glyph, each.name, each.subject) for each in events if isinstance(each, ev.ToolResult)]
        steps += [("…", tool.call.name, tool.call.subject) for tool in state.pending_tools]
        lines = [f"› {asked}"] * bool(asked)
        lines += [masked_line(" ".join(step), 100) for step in steps[-_STEPS_SHOWN:]]
        lines += [masked_line(state.retry.scheduled.reason, 200)] if state.retry else []
        said = [each.text for each in events if isinstance(each, ev.AssistantMessage) and each.text]
        # The start of a key, which is too short yet to be known for one, waits for the rest.
        text = streamed.rstrip(f"{ascii_letters}{digits}_-") or "".join(said[-1:])
        shown = [Block("code", masked(screen).rstrip())] if screen else blocks_of(masked(text))
        stop = Button(self.words["stop"], Press(state.id, turn_nonce(state), "stop"))
        card = self._about(state, phase, _TONES.get(phase, "bad"), (), (stop,) * state.in_turn)
        room = 0 if phase == "success" and not screen else _LIVE_TEXT * (2 if screen else 1)
        while True:
            blocks = (Block("aside", "\n".join(lines)), *_end_of(shown, room), self._footer(state))
            if self.fits(card := card._replace(blocks=blocks)) or not room:
                return card
            room //= 2

    def request(self, state: SessionRuntime, request: Request, marked: Collection[int] = ()) -> Card:
        def button(phrase: str, action: Action, is_main: bool = False) -> Button:
            return Button(self.words[phrase], Press(state.id, key_of(state.id, request.id), action), is_main)

        if request.kind == "approval":
            always = (button("always", "always"),) * bool(request.always)
            buttons = (button("allow", "allow", True), *always, button("deny", "deny"))
            whole = self._whole(request)
            if whole and self.fits(card := self._about(state, "authz", "waiting", whole, buttons)):
                return card
            pointer = Block("plain", self.words["not_whole"].format(session=state.id[:8]))
            return self._about(state, "authz", "waiting", (_subject(request), pointer), buttons[-1:])
        options = [f"{n}. {masked_line(revealed(each), 200)}" for n, each in enumerate(request.options, 1)]
        choices = tuple(
            Button(
                "✓ " * (number in marked) + masked_line(option, 40),
                Press(state.id, key_of(state.id, request.id), "choose", number),
            )
            for number, option in enumerate(options[:_MOST_BUTTONS])
        )
        ends = (button("submit", "submit", True),) * request.multiple + (button("skip", "deny"),)
        hint = "type_several" if request.multiple else "type_one" if options else "type"
        is_listed = len(options) > _MOST_BUTTONS or any(len(option) > 40 for option in options)
        details = _excerpt("\n".join([request.reason, *options * is_listed]).strip(), 2 * _EXCERPT)
        blocks = (_subject(request), Block("plain", details), Block("aside", self.words[hint]))
        return self._about(state, "decision", "waiting", blocks, choices + ends)

    def closed(self, state: SessionRuntime, request: Request, closing: ev.RequestClosed) -> Card:
        phrase = f"after_{closing.choice}" if closing.choice else "withdrawn"
        tone: Tone = "plain" if closing.choice in (None, "deny") else "good"
        return self._about(state, phrase, tone, (_subject(request), Block("plain", _excerpt(closing.text))))

    def _whole(self, request: Request) -> tuple[Block, ...]:
        """Nothing, if any of it would be hidden: a mask could cover a command as well as a secret."""
        rules = self.words["always_means"].format(rules=", ".join(request.always)) if request.always else ""
        blocks = (
            Block("code", request.with_tool(request.subject)),
            Block("code", request.diff or "", "diff"),
            Block("aside", f"{request.reason}\n{rules}".strip()),
        )
        if CUT in request.reason or sum(len(block.text) for block in blocks) > _TOO_LONG_TO_TRY:
            return ()
        blocks_shown = tuple(block._replace(text=revealed(block.text)) for block in blocks)
        return blocks_shown if all(masked(block.text) == block.text for block in blocks_shown) else ()

    def _footer(self, state: SessionRuntime) -> Block:
        total, facts = state.usage.total, []
        if total.calls:
            cost = short_cost(total, state.usage.incomplete)
            facts.append(self.words["spent"].format(tokens=short_count(total.total), cost=cost))
        if state.queue:
            facts.append(
                self.words["queued" if state.is_queue_due else "held"].format(count=len(state.queue))
            )
        return Block("aside", " · ".join(facts))

    def _about(
        self,
        state: SessionRuntime,
        phrase: str,
        tone: Tone,
        blocks: tuple[Block, ...],
        buttons: tuple[Button, ...] = (),
    ) -> Card:
        link = (self.words["open"], url) if (url := self.web.link_to(state.id)) else None
        return Card(blocks, self.words[phrase], masked_line(state.title, 80), tone, buttons, link=link)


def _excerpt(text: str, limit: int = _EXCERPT) -> str:
    return clipped(masked(text), limit)


def _subject(request: Request) -> Block:
    text = revealed(request.with_tool(request.subject))
    return Block("code" if request.kind == "approval" else "plain", _excerpt(text))


def _end_of(blocks: list[Block], room: int) -> list[Block]:
    kept: list[Block] = []
    for block in reversed(blocks):
        if room <= 0:
            break
        kept.insert(0, block if len(block.text) <= room else block._replace(text=f"…{block.text[-room:]}"))
        room -= len(block.text)
    return kept
