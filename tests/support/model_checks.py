"""What the checks of all four protocols share."""

import base64
import hashlib
import json
import re
from dataclasses import dataclass, field

_IMAGE_TOKENS = 765
_MAGIC = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF....WEBP",
}
_BAD_IMAGE = {
    "openai-chat": "You uploaded an unsupported image. Please make sure your image is valid.",
    "openai-responses": "The image data you provided does not represent a valid image.",
    "anthropic": "Could not process image",
    "gemini": "Unable to process input image.",
}
_CAPTION = re.compile(r"\[From the result of [^\]]*:\]")


class Rejected(Exception):
    pass


@dataclass
class Received:
    """`messages` has one (role, text) for each user text, assistant message and tool result.

    That is so in every protocol, and with a chain it includes what the server stored.
    `images` has the (media type, bytes) of each image. The caption of a tool's image is no message.
    """

    protocol: str
    body: dict
    headers: dict  # names in lower case
    model: str = ""
    system: str = ""
    tools: list = field(default_factory=list)
    messages: list = field(default_factory=list)
    images: list = field(default_factory=list)
    items: list = field(default_factory=list)  # the whole input of a Responses request
    other_bytes: int = 0  # of tool definitions, calls and reasoning

    @property
    def last(self):
        return self.messages[-1][1]

    @property
    def text(self):
        return "\n".join(text for _, text in self.messages)

    @property
    def first_prompt(self):
        return next((text for role, text in self.messages if role == "user"), "")

    @property
    def size(self):
        """In tokens, as the server counts them."""
        count = len(self.system.encode()) + len(self.text.encode()) + self.other_bytes
        return -(-count // 4) + _IMAGE_TOKENS * len(self.images)

    def count(self, *values):
        texts = (v if isinstance(v, str) else json.dumps(v, ensure_ascii=False) for v in values)
        self.other_bytes += sum(len(text.encode()) for text in texts)

    def add_prompt(self, text):
        if not _CAPTION.fullmatch(filled(text)):
            self.messages.append(("user", text))

    def add_tool(self, name, description, schema):
        check_name(name)
        require(name not in self.tools, f"tool names must be unique: {name!r}")
        require(schema.get("type") == "object", f"Invalid schema for {name!r}: it must be of type object")
        require(isinstance(schema.get("properties"), dict), f"Invalid schema for {name!r}: no properties")
        banned = {"anyOf", "oneOf", "allOf", "enum", "not", "$ref"} & set(schema)
        require(not banned, f"Invalid schema for {name!r}: {banned} at the top level")
        _check_schema(schema, schema)
        self.tools.append(name)
        self.count(name, description, schema)

    def add_image(self, media_type, encoded):
        complaint = _BAD_IMAGE[self.protocol]
        try:
            data = base64.b64decode(encoded, validate=True)
        except ValueError as error:
            raise Rejected(complaint) from error
        require(media_type in _MAGIC and re.match(_MAGIC[media_type], data, re.DOTALL), complaint)
        self.images.append((media_type, data))

    def add_image_url(self, url):
        found = re.fullmatch(r"data:([^;]*);base64,(.*)", url)
        require(found, _BAD_IMAGE[self.protocol])
        self.add_image(*found.groups())


def signature(model, signed):
    return hashlib.sha256(json.dumps([model, signed]).encode()).hexdigest()


def require(condition, complaint):
    if not condition:
        raise Rejected(complaint)


def filled(text):
    require(text.strip(), "content must not be empty or only whitespace")
    return text


def check_name(name):
    require(re.fullmatch(r"[\w-]{1,64}", name, re.ASCII), f"ill-formed tool name {name!r}")


def parsed_arguments(text):
    require(isinstance(arguments := json.loads(text), dict), "arguments must be a JSON object")
    return arguments


def _check_schema(schema, root):
    require(isinstance(schema, dict), "Invalid schema: a schema must be an object")
    require(schema.get("type") != "array" or "items" in schema, "Invalid schema: array schema missing items")
    require(isinstance(schema.get("required", []), list), "Invalid schema: required must be an array")
    if "$ref" in schema:
        found = re.fullmatch(r"#/(\$defs|definitions)/([^/]+)", schema["$ref"])
        require(found and found[2] in root.get(found[1], {}), "Invalid schema: a reference leads nowhere")
    members = [
        member for key in ("properties", "$defs", "definitions") for member in schema.get(key, {}).values()
    ]
    branches = [branch for key in ("anyOf", "oneOf", "allOf") for branch in schema.get(key, [])]
    for inner in (*members, *branches, *([schema["items"]] if "items" in schema else [])):
        _check_schema(inner, root)


class Calls:
    """Each call must be answered once, before anything else is said."""

    def __init__(self, received):
        self._received = received
        self._open = []
        self._answered = []

    def open(self, id, name, arguments):
        check_name(name)
        require(isinstance(arguments, dict), "arguments must be an object")
        require(id and id not in self._open, f"missing or duplicate tool call id {id!r}")
        self._open.append(id)
        self._received.count(name, arguments)

    def answer(self, id, text):
        require(id not in self._answered, f"tool call {id!r} is answered twice")
        require(id in self._open, f"orphaned tool result {id!r}")
        self._open.remove(id)
        self._answered.append(id)
        self._received.messages.append(("tool", filled(text)))

    def settle(self):
        require(not self._open, f"unanswered tool calls {self._open}")
        self._answered.clear()
