"""MCP servers describe their tools in any JSON Schema."""

import asyncio
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from jsonschema import Draft202012Validator
from msgspec.structs import replace

from tests.providers.helpers import HELLO, READ, sent
from zsx.core.model import ToolSpec
from zsx.providers.schemas import tool_parameters

TEXT, NUMBER = {"type": "string"}, {"type": "number"}


def having(*required, **properties):
    return {"type": "object", "properties": properties} | ({"required": list(required)} if required else {})


def offering(schema):
    return replace(HELLO, tools=[ToolSpec("mcp__a__b", "", schema)])


@pytest.mark.parametrize(
    ("schema", "wanted"),
    [
        (READ.parameters, READ.parameters),
        ({}, having()),
        (
            {"$schema": "http://json-schema.org/draft-07/schema#", "properties": None, "required": ["a"]},
            having(),
        ),
        (
            having(title=TEXT, definitions={"type": "array"}),
            having(title=TEXT, definitions={"type": "array", "items": {}}),
        ),
        ({"$ref": "#/definitions/A", "definitions": {"A": having("a", a=TEXT)}}, having("a", a=TEXT)),
        (having(a=TEXT, b={"$ref": "#/properties/a", "title": "B"}), having(a=TEXT, b=TEXT | {"title": "B"})),
        (having(a={"$ref": "#"}, b={"$ref": "other.json"}), having(a={"type": "object"}, b={})),
        ({"allOf": [having("a", a=TEXT), having(b=TEXT)]}, having("a", a=TEXT, b=TEXT)),
        (
            {"oneOf": [having("a", "b", a=TEXT, b=TEXT), having("a", a=NUMBER)]},
            having("a", a={"anyOf": [TEXT, NUMBER]}, b=TEXT),
        ),
        (having(a=NUMBER | {"required": True, "exclusiveMinimum": True}), having(a=NUMBER)),
    ],
)
def test_a_schema_keeps_its_meaning(schema, wanted):
    assert tool_parameters(schema) == wanted


def test_references_that_multiply_stay_small():
    levels = {str(n): having(**{name: {"$ref": f"#/$defs/{n + 1}"} for name in "abc"}) for n in range(30)}
    assert len(json.dumps(tool_parameters({"$ref": "#/$defs/0", "$defs": levels}))) < 50_000


def _grown(inner):
    members, branches = st.dictionaries(st.sampled_from("ab"), inner), st.lists(inner, max_size=2)
    keywords = {
        "type": st.sampled_from(["object", "array", "string", ["array", "null"]]),
        "$ref": st.sampled_from(["#", "#/$defs/a", "#/properties/a", "#/anyOf/0", "other.json"]),
        "required": st.booleans() | st.lists(st.sampled_from("abc")),
        "items": inner | branches,
        "not": inner,
        **dict.fromkeys(["properties", "$defs"], members),
        **dict.fromkeys(["anyOf", "allOf"], branches),
    }
    return st.fixed_dictionaries({}, optional=keywords)


@given(schema=_grown(st.recursive(st.sampled_from([True, {}, TEXT]), _grown, max_leaves=4)))
def test_any_schema_is_sent_validly(server, target, schema):
    Draft202012Validator.check_schema(tool_parameters(schema))
    asyncio.run(sent(server, target, offering(schema)))
    assert server.requests[-1].tools == ["mcp__a__b"]


async def test_a_refused_schema_is_sent_plainly(server, target):
    schema = having("a", a=TEXT | {"pattern": "(?<=x)", "description": "Kept."})
    body = json.dumps(await sent(server, target, offering(schema), "Invalid schema for function 'mcp__a__b'"))
    assert "pattern" in str(server.requests[0].body) and "pattern" not in body and "Kept." in body
