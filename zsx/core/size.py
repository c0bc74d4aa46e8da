"""How many tokens something takes, as far as can be told without the provider."""

import msgspec

from zsx.core.events import AssistantMessage, ToolResult, UserMessage
from zsx.core.values import Part, ToolCall

BYTES_PER_TOKEN = 4
IMAGE_TOKENS = 765


def text_tokens(text: str) -> int:
    size = len(text) if text.isascii() else len(text.encode(errors="replace"))
    return -(-size // BYTES_PER_TOKEN)


def data_tokens(data: object) -> int:
    return -(-len(msgspec.json.encode(data)) // BYTES_PER_TOKEN)


def part_tokens(part: Part) -> int:
    return data_tokens((part.name, part.arguments)) if isinstance(part, ToolCall) else text_tokens(part.text)


def item_tokens(item: UserMessage | AssistantMessage | ToolResult) -> int:
    if isinstance(item, ToolResult):
        return text_tokens(item.output) + IMAGE_TOKENS * len(item.images)
    if isinstance(item, AssistantMessage):
        return sum(map(part_tokens, item.parts))
    tokens = text_tokens(item.text) + IMAGE_TOKENS * len(item.images)
    for file in item.attachments:
        tokens += text_tokens(file.text)
    return tokens
