"""Any JSON Schema, as the parameters of a tool that every server takes."""

from functools import partial
from typing import Any
from urllib.parse import unquote

Schema = dict[str, Any]

_DEEPEST = 24
_MOST_REFERENCES = 300  # each is written out in its place, which could otherwise grow without end
_UNIONS = ("anyOf", "oneOf")
_LISTS = (*_UNIONS, "allOf", "prefixItems")
_MAPS = ("properties", "patternProperties")
_SINGLES = ("items", "additionalProperties", "not", "if", "then", "else", "contains", "propertyNames")
_DROPPED = ("$schema", "$id", "$ref", "$defs", "definitions", "$comment", "discriminator", "additionalItems")
_NOT_AT_THE_TOP = (*_LISTS, "$ref", "enum", "const", "not")
_PLAIN = ("type", "description", "properties", "required", "items")


def tool_parameters(schema: Schema, *, plain: bool = False) -> Schema:
    """An object with properties, in draft 2020-12 and with no references. It may allow more than `schema` does.

    `plain` keeps only names, types and descriptions, for a server that refuses the rest.
    """
    kept = {key: value for key, value in schema.items() if key not in _NOT_AT_THE_TOP}
    properties, required = _members(schema, schema, set())
    kept |= {"type": "object", "properties": properties, "required": required}
    return _Mender(schema, plain).mended(kept, ("#",), 0)


def _members(schema: object, root: Schema, followed: set[str]) -> tuple[Schema, list[str]]:
    """All the properties that the schema's branches name, and those that each branch needs."""
    if not isinstance(schema, dict) or len(followed) > _MOST_REFERENCES:
        return {}, []
    properties, required = dict(_of_type(schema, "properties", dict)), _names(schema)
    always = [*_of_type(schema, "allOf", list)]
    if isinstance(pointer := schema.get("$ref"), str) and pointer not in followed:
        followed.add(pointer)
        always.append(_target(pointer, root))
    for branch in always:
        more, needed = _members(branch, root, followed)
        properties, required = more | properties, required + needed
    for union in _UNIONS:
        branches = [_members(branch, root, followed) for branch in _of_type(schema, union, list)]
        for name in dict.fromkeys(name for more, _ in branches for name in more):
            forms = [more[name] for more, _ in branches if name in more]
            forms = [form for index, form in enumerate(forms) if form not in forms[:index]]
            properties.setdefault(name, forms[0] if len(forms) == 1 else {"anyOf": forms})
            if all(name in needed for _, needed in branches):
                required.append(name)
    return properties, [name for name in dict.fromkeys(required) if name in properties]


class _Mender:
    def __init__(self, root: Schema, plain: bool) -> None:
        self._root, self._plain = root, plain
        self._references = 0

    def mended(self, schema: object, inside: tuple[str, ...], depth: int) -> Schema:
        """`inside` has the references that led here. One that comes round again keeps only its type."""
        if not isinstance(schema, dict) or depth > _DEEPEST:
            return {}
        mended: Schema = {}
        if isinstance(pointer := schema.get("$ref"), str):
            target = _target(pointer, self._root)
            self._references += 1
            if isinstance(target, dict) and (pointer in inside or self._references > _MOST_REFERENCES):
                target = {"type": target["type"]} if "type" in target else {}
            mended = self.mended(target, (*inside, pointer), depth + 1)
        inner = partial(self.mended, inside=inside, depth=depth + 1)
        for key, value in schema.items():
            if key in _DROPPED or (self._plain and key not in _PLAIN):
                continue
            if key in _MAPS:
                mended[key] = {name: inner(member) for name, member in _of_type(schema, key, dict).items()}
            elif key in _LISTS:
                if branches := _of_type(schema, key, list):
                    mended[key] = list(map(inner, branches))
            elif key in _SINGLES:
                if isinstance(value, dict):
                    mended[key] = inner(value)
                elif key == "additionalProperties" and isinstance(value, bool):
                    mended[key] = value
            elif key == "required":
                if names := _names(schema):
                    mended[key] = names
            elif not (key.startswith("exclusiveM") and isinstance(value, bool)):  # draft 4's form
                mended[key] = value
        kind = mended.get("type")
        if kind == "array" or (isinstance(kind, list) and "array" in kind):
            mended.setdefault("items", {})
        return mended


def _target(pointer: str, root: Schema) -> object:
    start, *steps = unquote(pointer).split("/")
    found: object = root if start == "#" else None
    for step in steps:
        if isinstance(found, list):
            found = {str(index): branch for index, branch in enumerate(found)}
        found = found.get(step.replace("~1", "/").replace("~0", "~")) if isinstance(found, dict) else None
    return found


def _names(schema: Schema) -> list[str]:
    return list(dict.fromkeys(name for name in _of_type(schema, "required", list) if isinstance(name, str)))


def _of_type(schema: Schema, key: str, kind: type) -> Any:
    return value if isinstance(value := schema.get(key), kind) else kind()
