"""The model's view of a session: another fold of the same log, which it never rewrites.

It is given only the events outside the session's gaps, so a rewind needs no looking back.
"""

from collections.abc import Callable, Iterable
from itertools import takewhile
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from zsx.core import events as ev
from zsx.core.model import HistoryItem
from zsx.core.repair import Fault, repair, repaired
from zsx.core.size import item_tokens, text_tokens
from zsx.core.text import enclosed
from zsx.core.tools import left_open
from zsx.core.values import Part, Reasoning

# Raise this whenever this fold or its types change: older snapshots are then skipped.
HISTORY_VERSION = 3
HISTORY_EVENTS = (
    ev.SystemPromptSet,
    ev.ToolsOffered,
    ev.ModelChanged,
    ev.StepStarted,
    ev.UserMessage,
    ev.AssistantMessage,
    ev.UsageRecorded,
    ev.ToolResult,
    ev.SystemNote,
    ev.Pruned,
    ev.Stripped,
    ev.Repaired,
    ev.Compacted,
    ev.Forked,
    ev.Rewound,
)
CLEARED = "[This old result was cleared to save room. Make the call again if you need it.]"
_CUT = "\n[… the middle was cut to save room …]\n"
_OPEN_AT_FORK = left_open("the session was forked")
_WORK_LEFT_AT_FORK = ev.SystemNote(
    "fork",
    "This session was forked here. Earlier jobs and subagents are not its own, and will not report to it.",
)


class Aside(ev.UserMessage, frozen=True, tag="aside"):
    """What zsx tells the model in the user's place. It is no prompt, and so no turn."""

    kind: Literal["note", "summary"] = "note"


def system_note(text: str) -> Aside:
    return Aside(enclosed("system-note", text))


def as_summary(text: str) -> str:
    return enclosed("summary-of-earlier-work", text)


def is_prompt(item: HistoryItem) -> bool:
    return type(item) is ev.UserMessage


def is_summary(item: HistoryItem) -> bool:
    return isinstance(item, Aside) and item.kind == "summary"


_NO_START = system_note("The start of this conversation is missing.")


class History(Struct):
    seq: int = 0
    system: str = ""
    tools: ev.ToolsOffered = ev.ToolsOffered("", {})
    mode_note: str = ""  # what the model was last told of the permission mode
    items: list[ev.UserMessage | Aside | ev.AssistantMessage | ev.ToolResult] = []
    # A note can arrive while a reply streams. It joins at the next step, so what was sent stays a prefix.
    held_notes: list[Aside] = []
    prompts_since_pruning: int | None = None
    bare: int = 0  # so many of the first items have nothing left to prune
    weight: int = 0  # the estimate for the items and notes
    total: int = 0  # the provider's last count
    estimate_at_total: int = 0

    @property
    def fixed_tokens(self) -> int:
        return text_tokens(self.system) + sum(self.tools.tokens.values())

    @property
    def estimate(self) -> int:
        return self.fixed_tokens + self.weight

    @property
    def tokens(self) -> int:
        """The provider's last count, and an estimate of what was added since."""
        return max(0, self.total + self.estimate - self.estimate_at_total)

    @property
    def scale(self) -> float:
        """The provider's tokens for each estimated one."""
        return self.total / self.estimate_at_total if self.total and self.estimate_at_total else 1.0

    @property
    def last_prompt(self) -> HistoryItem | None:
        return next(filter(is_prompt, reversed(self.items)), None)

    @property
    def asides(self) -> list[Aside]:
        return [item for item in self.items if type(item) is Aside]

    def messages(
        self, repairing: Callable[[list[HistoryItem]], list[HistoryItem]] = repaired
    ) -> list[HistoryItem]:
        messages = repairing(self.items)
        # An imported transcript can start anywhere, and some providers want the user to speak first.
        starts_late = messages and not isinstance(messages[0], ev.UserMessage)
        return [_NO_START, *messages] if starts_late else messages

    def faults(self) -> list[Fault]:
        return repair(self.items).faults

    def after(self, event: ev.StoredEvent) -> "History":
        """What the event would make of it."""
        copy = replace(self, items=list(self.items), held_notes=list(self.held_notes))
        copy.apply(event)
        return copy

    def apply(self, event: ev.TurnEvent) -> None:
        match event:
            case ev.AssistantMessage():
                self._add(event)
            case ev.ToolResult():
                self._add(replace(event, diff=None) if event.diff else event)
            case ev.StepStarted():
                self._release_notes()
            case ev.UsageRecorded(subagent=None, is_compaction=False) if event.tokens.prompt:
                self.total, self.estimate_at_total = event.tokens.prompt + event.tokens.output, self.estimate
            case ev.UserMessage():
                self._release_notes()
                self._add(ev.UserMessage(_with_attachments(event), images=event.images))
                if self.prompts_since_pruning is not None:
                    self.prompts_since_pruning += 1
            case ev.SystemNote(for_model=True):
                self._hold(event)
            case ev.SystemPromptSet():
                if not self.system:  # any count so far came with an import, and was of another's request
                    self.total = self.estimate_at_total = 0
                self.system = event.text
                self._change_replies(_unsigned)
            case ev.ToolsOffered():
                self.tools = event
                self._change_replies(_unsigned)
            case ev.ModelChanged() | ev.Rewound():
                self._change_replies(_unchained)
            case ev.Forked():
                self._rewrite(repair(self.items, _OPEN_AT_FORK).items, keeps_signatures=True)
                if any(map(_starts_background_work, self.items)):
                    self._hold(_WORK_LEFT_AT_FORK)
            case ev.Repaired():
                self._rewrite(repaired(self.items), keeps_signatures=True)
            case ev.Pruned():
                self._rewrite(_pruned(self.items[self.bare :], event), start=self.bare)
                self.bare += len(list(takewhile(_is_bare, self.items[self.bare :])))
                self.prompts_since_pruning = 0
            case ev.Stripped("images"):
                self._rewrite(map(without_images, self.items))
            case ev.Stripped("signatures"):
                self._change_replies(_without_opaque)
            case ev.Compacted():
                self._rewrite(_compacted(self.items, event))
                if system_note(self.mode_note) not in (*self.items, *self.held_notes):
                    self.mode_note = ""  # so that it is told again

    def _add(self, item: HistoryItem) -> None:
        self.items.append(item)
        self.weight += item_tokens(item)

    def _hold(self, note: ev.SystemNote) -> None:
        lead = "The user ran this in their shell:" if note.kind == "shell" else ""
        self.held_notes.append(system_note(f"{lead}\n{note.message}\n{note.detail}".strip()))
        self.weight += item_tokens(self.held_notes[-1])
        if note.kind == "mode":
            self.mode_note = note.message

    def _release_notes(self) -> None:
        self.items += self.held_notes
        self.held_notes.clear()

    def _change_replies(
        self, change: Callable[[ev.AssistantMessage], ev.AssistantMessage], start: int = 0
    ) -> None:
        self.items[start:] = [
            change(item) if isinstance(item, ev.AssistantMessage) else item for item in self.items[start:]
        ]

    def _rewrite(
        self, items: Iterable[HistoryItem], *, start: int = 0, keeps_signatures: bool = False
    ) -> None:
        """They take the place of those from `start` on."""
        tokens, scale, weight = self.tokens, self.scale, self.weight
        self.weight -= sum(map(item_tokens, self.items[start:]))
        self.items, self.bare = [*self.items[:start], *items], start
        self._change_replies(_unchained if keeps_signatures else _unsigned, start)
        self.weight += sum(map(item_tokens, self.items[start:]))
        if self.weight < weight and self.total:
            # Too high a count compacts early. Too low a one is mended by the next reply.
            self.total, self.estimate_at_total = min(tokens, round(self.estimate * scale)), self.estimate


def without_images(item: HistoryItem) -> HistoryItem:
    if isinstance(item, ev.AssistantMessage) or not item.images:
        return item
    notice = "".join(f"\n[The image {image.name} is left out.]" for image in item.images)
    if isinstance(item, ev.ToolResult):
        return replace(item, output=item.output + notice, images=())
    return replace(item, text=item.text + notice, images=())


def _is_bare(item: HistoryItem) -> bool:
    return not isinstance(item, ev.ToolResult) or (len(item.output) <= len(CLEARED) and not item.images)


def _pruned(items: list[HistoryItem], rule: ev.Pruned) -> Iterable[HistoryItem]:
    age = sum(map(is_prompt, items))
    replies = (index for index, item in enumerate(items) if isinstance(item, ev.AssistantMessage))
    first = max(replies, default=0) if rule.only_newest else 0
    images = 0
    for index, item in enumerate(items):
        age -= is_prompt(item)
        if isinstance(item, ev.ToolResult) and index >= first:
            text = item.output
            if age >= rule.clear_age and not _is_bare(item):
                item = replace(item, output=CLEARED, images=())
            elif age >= rule.trim_age and len(text) > max(rule.trim_over, 2 * rule.keep + len(_CUT)):
                item = replace(item, output=text[: rule.keep] + _CUT + text[len(text) - rule.keep :])
            images += len(item.images)
            if rule.most_images is not None and images > rule.most_images:
                item = without_images(item)
        yield item


def _compacted(items: list[HistoryItem], event: ev.Compacted) -> list[HistoryItem]:
    items = repaired(items)
    kept = items[-event.kept :] if event.kept > 0 else []
    prompts = [] if any(map(is_prompt, kept)) or not event.keeps_prompt else list(filter(is_prompt, items))
    text = as_summary(event.summary)
    if event.live_state:
        text += "\n" + system_note(event.live_state).text
    return [*prompts[-1:], Aside(text, kind="summary"), *kept]


def _starts_background_work(item: HistoryItem) -> bool:
    return isinstance(item, ev.AssistantMessage) and any(
        call.execution == "async" for call in item.tool_calls
    )


def _with_attachments(message: ev.UserMessage) -> str:
    files = (enclosed("file", file.text, f' path="{file.path}"') for file in message.attachments)
    return "\n\n".join([message.text, *files])


def _unchained(reply: ev.AssistantMessage) -> ev.AssistantMessage:
    """The provider's copy of the conversation is no longer the one to go on from."""
    return replace(reply, response_id=None) if reply.response_id else reply


def _unsigned(reply: ev.AssistantMessage) -> ev.AssistantMessage:
    """Signed reasoning is bound to all that came before it, so it cannot be replayed once that changes."""
    parts: list[Part] = [
        Reasoning(part.text) if isinstance(part, Reasoning) else part for part in reply.parts
    ]
    return replace(reply, parts=tuple(parts), response_id=None)


def _without_opaque(reply: ev.AssistantMessage) -> ev.AssistantMessage:
    return replace(reply, parts=tuple(replace(part, opaque=None) for part in reply.parts), response_id=None)
