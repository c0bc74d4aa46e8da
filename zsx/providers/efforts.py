"""A level of effort as the words that servers take, the best match first."""

import re

from zsx.core.values import Effort

_NEAREST: dict[Effort, tuple[str, ...]] = {
    "off": ("none", "minimal", "low"),
    "low": ("low", "medium"),
    "medium": ("medium", "high"),
    "high": ("high", "medium"),
    "max": ("max", "xhigh", "high"),
}
USUAL_WORDS = ("low", "medium", "high")
_GPT_VERSION = re.compile(r"(?<![a-z])(?:chat)?gpt-(\d)(?:\.(\d+))?")
# From this GPT version on, the words that it may take.
_GPT_GENERATIONS = (
    ((5, 6), ("none", *USUAL_WORDS, "xhigh", "max")),
    ((5, 2), ("none", *USUAL_WORDS, "xhigh")),
    ((5, 1), ("none", *USUAL_WORDS)),
    ((5, 0), ("minimal", *USUAL_WORDS)),
    ((0, 0), ()),
)


def nearest(effort: Effort | None, known: tuple[str, ...]) -> list[str]:
    return [word for word in _NEAREST[effort] if word in known] if effort else []


def openai_words(model: str) -> tuple[str, ...] | None:
    """Empty for a model of OpenAI's that does not reason, and None for one that is not OpenAI's."""
    name = model.lower().rpartition("/")[2]
    if re.match(r"o\d(-|$)", name):
        return USUAL_WORDS
    if not (version := gpt_version(name)):
        return None
    words = next(words for since, words in _GPT_GENERATIONS if version >= since)
    return () if name.startswith("gpt-5-chat") else words


def gpt_version(model: str) -> tuple[int, ...]:
    """Empty for any other model."""
    named = _GPT_VERSION.search(model.lower())
    return (int(named[1]), int(named[2] or 0)) if named else ()
