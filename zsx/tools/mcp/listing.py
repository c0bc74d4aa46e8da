"""A server's tool as a model is told of it. One name or schema that a provider refuses would fail every request."""

import hashlib
import json
import re
from typing import Any, NamedTuple

from zsx.core.model import ToolSpec
from zsx.core.text import clipped, valid_data, valid_text

_LONGEST_NAME = 64
_LONGEST_DESCRIPTION = 4000
_LONGEST_SCHEMA = 50_000
_COMBINATIONS = ("allOf", "anyOf", "oneOf")
_NOT_AT_THE_TOP = frozenset({*_COMBINATIONS, "$schema", "const", "enum", "not", "required"})


class McpTool(NamedTuple):
    server: str
    name: str  # the server's own
    spec: ToolSpec


def name_prefix(server: str) -> str:
    return f"mcp__{server}__"


def model_name(server: str, tool: str) -> str:
    """It depends on no other tool, so it is the same in every session."""
    name = name_prefix(server) + tool
    plain = re.sub(r"[^A-Za-z0-9_-]", "_", name)
    if plain == name and len(name) <= _LONGEST_NAME:
        return name
    return f"{plain[: _LONGEST_NAME - 9]}_{hashlib.sha256(tool.encode()).hexdigest()[:8]}"


def listed(server: str, name: str, description: str, schema: dict[str, Any]) -> McpTool:
    name = valid_text(name)
    description = clipped(valid_text(description).strip(), _LONGEST_DESCRIPTION) or f"A tool of {server}."
    return McpTool(server, name, ToolSpec(model_name(server, name), description, _parameters(schema)))


def _parameters(schema: dict[str, Any]) -> dict[str, Any]:
    """Providers take only a plain object at the top. The server still checks what it is sent."""
    schema = valid_data(schema) if len(json.dumps(schema)) <= _LONGEST_SCHEMA else {}
    branches = [each for key in _COMBINATIONS for each in _of_type(schema.get(key), list)]
    properties: dict[str, Any] = {}
    for part in (*branches, schema):
        properties |= _of_type(_of_type(part, dict).get("properties"), dict)
    top = {key: value for key, value in schema.items() if key not in _NOT_AT_THE_TOP}
    if required := [name for name in _of_type(schema.get("required"), list) if name in list(properties)]:
        top["required"] = required
    return dict(_with_items(top | {"type": "object", "properties": properties}))


def _of_type(value: Any, kind: type) -> Any:
    return value if isinstance(value, kind) else kind()


def _with_items(value: Any) -> Any:
    """OpenAI refuses an array that does not say what it holds."""
    if isinstance(value, list):
        return list(map(_with_items, value))
    if not isinstance(value, dict):
        return value
    kind = value.get("type")
    is_bare = "array" in (kind if isinstance(kind, list) else [kind]) and "items" not in value
    return {key: _with_items(item) for key, item in value.items()} | ({"items": {}} if is_bare else {})
