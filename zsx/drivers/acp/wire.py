"""The parts of the protocol's messages that zsx reads. Agents add fields and kinds, so none is refused."""

from typing import Any

from msgspec import Struct, field


class Wire(Struct, rename="camel"):
    pass


class Content(Wire):
    """A block of a message or of a tool call: text, a diff, or another block wrapped."""

    type: str = ""
    text: str | None = None
    uri: str | None = None
    content: "Content | None" = None
    path: str | None = None
    old_text: str | None = None
    new_text: str | None = None

    @property
    def words(self) -> str:
        if self.content:
            return self.content.words
        return self.text or self.uri or (f"[{self.type}]" if self.type in ("image", "audio") else "")


class Location(Wire):
    path: str = ""


class Call(Wire):
    """In an update, None leaves a field as it was."""

    tool_call_id: str
    name: str | None = None
    title: str | None = None
    kind: str | None = None
    status: str | None = None
    content: list[Content] | None = None
    locations: list[Location] | None = None
    raw_input: Any = None
    raw_output: Any = None
    meta: dict[str, Any] | None = field(default=None, name="_meta")


class Option(Wire):
    option_id: str
    kind: str = ""
    name: str = ""


class Permission(Wire):
    tool_call: Call
    options: list[Option]


class Hint(Wire):
    hint: str | None = None


class Entry(Wire):
    """A mode, a model, a slash command, a value of a config option, or a group of such values."""

    id: str | None = None
    model_id: str | None = None
    value: str | None = None
    name: str | None = None
    description: str | None = None
    input: Hint | None = None
    options: "list[Entry] | None" = None


class ConfigOption(Wire):
    id: str
    category: str | None = None
    current_value: Any = None
    options: list[Entry] | None = None


class Modes(Wire):
    current_mode_id: str = ""
    available_modes: list[Entry] = []


class Models(Wire):
    current_model_id: str = ""
    available_models: list[Entry] = []


class Opened(Wire):
    """The answer to starting or loading a conversation, and to setting one of its options."""

    session_id: str | None = None
    modes: Modes | None = None
    models: Models | None = None
    config_options: list[ConfigOption] | None = None


class Capabilities(Wire):
    load_session: bool | None = None
    session_capabilities: dict[str, Any] | None = None


class Greeting(Wire):
    protocol_version: int
    agent_capabilities: Capabilities | None = None


class Usage(Wire):
    input_tokens: int | None = None
    output_tokens: int | None = None
    thought_tokens: int | None = None
    cached_read_tokens: int | None = None
    cached_write_tokens: int | None = None


class Stop(Wire):
    stop_reason: str = "end_turn"
    usage: Usage | None = None


class Cost(Wire):
    amount: float = 0
    currency: str = "USD"


class Step(Wire):
    content: str = ""
    status: str = "pending"


class Update(Wire):
    """Any but a tool call's."""

    session_update: str
    content: Content | None = None
    message_id: str | None = None
    entries: list[Step] = []
    available_commands: list[Entry] = []
    current_mode_id: str = ""
    config_options: list[ConfigOption] | None = None
    title: str | None = None
    used: int = 0
    size: int | None = None
    cost: Cost | None = None
