"""Noticing that the user corrects the agent. The model judges whether it is a lesson, in its next step."""

import re

from zsx.core import events as ev
from zsx.core.runtime import SessionRuntime

NOTE = ev.SystemNote(
    "correction",
    "That may be a correction worth remembering",
    "If it is a rule that would hold in later sessions too, save it with `remember` (kind feedback) beside"
    " your next calls. If it is only about this task, save nothing. Do not mention this note.",
    for_model=True,
)
DENIED_WITH_WORDS = "Denied by the user, who says: "
_READ = 400
_FEWEST_WORDS = 3  # "no thanks" and "go on" teach nothing
_OBJECTION = re.compile(
    r"(?i)^\W*(?:(?:no|nope|wrong|stop|wait|actually) ?[,.!:;–—-]|(?:please )?(?:don['’]?t|do not|never|always) "
    r"|that(?:['’]?s| is| was) (?:wrong|not)|you (?:should|forgot|broke))"
    r"|\b(?:from now on|next time|i (?:already )?told you|we (?:don['’]?t|do not|never|always))\b"
)
_RULE = re.compile(
    r"(?i)n['’]t\b|\b(?:no|not|dont|never|always|instead|rather|should|must|prefer|use|avoid|only|wrong|stop)\b"
)
_LONG = 8  # words, which is all there is to go by in another language


def is_corrected(state: SessionRuntime) -> bool:
    """Whether the user has objected since the model last spoke, and the note is not yet given."""
    said: list[tuple[str, bool]] = []  # the words, and whether they broke in on the agent's work
    has_acted = False
    for record in reversed(state.messages):
        match record.event:
            case ev.SystemNote(kind=NOTE.kind) | ev.AssistantMessage():
                has_acted = True
                break
            case ev.SystemNote(kind="stopped"):
                said, has_acted = [(text, True) for text, _ in said], True
                break
            case ev.UserMessage(text) if record.at >= (state.turn_started_at or 0):
                said.append((text, record.at != state.turn_started_at))
            case ev.ToolResult(output=output, is_error=True) if output.startswith(DENIED_WITH_WORDS):
                said.append((output.removeprefix(DENIED_WITH_WORDS), True))
    return has_acted and any(_objects(text[:_READ], broke_in) for text, broke_in in said)


def _objects(text: str, broke_in: bool) -> bool:
    words = len(text.split()) if text.isascii() else len(text) // 3
    if not broke_in:
        return words >= _FEWEST_WORDS and bool(_OBJECTION.search(text))
    return words >= _LONG or (words > 1 and bool(_RULE.search(text) or _OBJECTION.search(text)))


def follows_correction(state: SessionRuntime) -> bool:
    return any(
        record.event == NOTE and record.at >= (state.turn_started_at or 0) for record in state.messages
    )
