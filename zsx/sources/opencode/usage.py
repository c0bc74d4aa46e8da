"""What a message cost. The meaning of OpenCode's counts has changed twice."""

import re

from zsx.core.usage import TICKS_PER_DOLLAR, Tokens
from zsx.sources.opencode.records import Cache, Counts, Message, Part
from zsx.sources.scribe import Scribe

Version = tuple[int, ...]

_LAST_WITH_CACHE_IN_INPUT = (1, 0, 61)
_LAST_WITH_REASONING_IN_OUTPUT = (1, 3, 15)


def release(version: str | None) -> Version:
    """Nothing for a local or a preview build, whose number does not tell its age."""
    match = re.fullmatch(r"(\d{1,6})\.(\d{1,6})\.(\d{1,6})", version or "")
    return tuple(map(int, match.groups())) if match else ()


def spend(
    id: str, message: Message, parts: list[Part], model: str, version: Version, is_cut: bool, out: Scribe
) -> None:
    """`is_cut` is for a message that will never be finished."""
    # Before messages had a `finish`, one held a whole turn, and the counts of its last step alone.
    steps = [] if message.finish else [part for part in parts if part.type == "step-finish" and part.tokens]
    requests: list[Message | Part] = [*steps] or [message]
    has_counts = False
    for number, request in enumerate(requests):
        tokens = _tokens(request.tokens or Counts(), message, version)
        has_counts |= tokens != Tokens()
        cost = round((request.cost or 0) * TICKS_PER_DOLLAR)
        out.usage(f"{id} {number}" if number else id, model, tokens, recorded_cost=cost)
    was_stopped = not message.error.is_refusal if message.error else is_cut
    # A task that the user starts is logged as a step with a call, though no model was asked.
    was_answered = message.finish not in (None, "tool-calls", "error")
    if (was_stopped and (steps or not has_counts)) or (was_answered and not has_counts):
        out.usage(f"{id} lost", model, Tokens(), incomplete=True)


def _tokens(counts: Counts, message: Message, version: Version) -> Tokens:
    cache, provider = counts.cache or Cache(), message.provider_id or ""
    fields = (counts.input, counts.output, counts.reasoning, cache.read, cache.write)
    sent, output, reasoning, read, written = (max(0, int(count or 0)) for count in fields)
    # A session keeps the version that began it, so what the message itself shows comes first.
    if counts.total:
        is_included = counts.total == sent + output + read + written
    else:
        is_old = bool(provider and version) and version <= _LAST_WITH_REASONING_IN_OUTPUT
        is_included = is_old and not provider.startswith("google")
        is_anthropic = provider in ("anthropic", "amazon-bedrock", "google-vertex-anthropic")
        if is_old and version <= _LAST_WITH_CACHE_IN_INPUT and not (message.finish or is_anthropic):
            sent -= read if read <= sent else 0
    return Tokens(sent, output if is_included and reasoning <= output else output + reasoning, read, written)
