"""What was said. Most of it is in a rollout twice: as the model saw it, and as an event for display."""

import re

from msgspec import Struct

from zsx.sources.codex.rows import CALLS, Row, listed, texts
from zsx.sources.fields import string
from zsx.sources.sums import digest

_REASONING = ("reasoning", "Reasoning", "agent_reasoning", "agent_reasoning_raw_content")
_INJECTED = re.compile(r"\s*(<([a-z]+(_[a-z]+)+|skill)[ >]|# AGENTS\.md instructions)")
_CONTEXT = ("<environment_context>", "<user_instructions>")
_IMAGE_FRAME = re.compile(r"</?image\b[^\n]*>")
_CITATION = "<oai-mem-citation>"
_ECHOES_KEPT = 32
_GIST = 400


def is_prompt(row: Row) -> bool:
    body = row.body
    if row.kind == "user_message":
        return body.kind in (None, "plain") and not string(body.message).startswith(_CONTEXT)
    if row.kind != "message" or body.role != "user":
        return row.kind == "UserMessage"
    if kinds := content_kinds(row):
        return any(kind.startswith("user.") for kind in kinds)
    return not all(_INJECTED.match(text) for text in texts(body.content))


def content_kinds(row: Row) -> list[str]:
    """Where the parts of a message came from, in the versions that say."""
    kinds = row.body.passthrough and row.body.passthrough.content_item_kinds
    return [kind for kind in kinds or () if kind != "unknown"]


def is_reply(row: Row) -> bool:
    if row.kind == "agent_message":  # as a response item, it is from another agent
        return row.channel == "event_msg"
    return row.kind in ("AgentMessage", "Plan") or (row.kind == "message" and row.body.role == "assistant")


def is_reasoning(row: Row) -> bool:
    return row.kind in _REASONING


def is_response(row: Row) -> bool:
    return row.kind in CALLS or is_reply(row) or is_reasoning(row)


def said(row: Row) -> list[str]:
    body = row.body
    sources = (body.message, body.text, body.summary, body.summary_text, body.content, body.raw_content)
    return [text for source in sources for text in texts(source)]


def prompt_text(row: Row) -> str:
    parts = [text for text in said(row) if not _IMAGE_FRAME.fullmatch(text)]
    if row.kind == "message":
        parts = [text for text in parts if not text.startswith(_CONTEXT)] or parts
    images = len(listed(row.body.images)) + len(listed(row.body.local_images))
    return "\n".join(parts + ["[image]"] * images)


def reply_parts(row: Row) -> list[str]:
    """As the events have them: without citations, and with a proposed plan as a part of its own."""
    parts = []
    for text in said(row):
        before, _, rest = text.partition(_CITATION)[0].partition("<proposed_plan>")
        plan, _, after = rest.partition("</proposed_plan>")
        parts += [before + after, plan]
    return parts


class Echoes(Struct):
    """Lets through the first telling of each thing, whichever channel it comes on."""

    heard: list[tuple[int, list[str]]] = []  # a text, and the channels that it has come on
    prompts: dict[str, int] = {}  # by channel, since the model last responded
    has_prompt_events: bool = False

    def is_new(self, what: str, text: str, channel: str) -> bool:
        key = digest(what + "".join(text[: _GIST * 4].split())[:_GIST])
        for other, channels in self.heard:
            if other == key and channel not in channels:
                channels.append(channel)
                return False
        self.heard = [*self.heard[1 - _ECHOES_KEPT :], (key, [channel])]
        return True

    def is_new_prompt(self, row: Row) -> bool:
        """By count, not by text: a prompt with attachments is worded differently in its two places."""
        if row.kind != "message":
            self.has_prompt_events = True
        elif self.has_prompt_events and not content_kinds(row):
            return False  # Codex puts its own words in the user's mouth too; an event follows a true prompt
        shown = max(self.prompts.values(), default=0)
        count = self.prompts[row.channel] = self.prompts.get(row.channel, 0) + 1
        return count > shown
