import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.mcp.helpers import GIF
from zsx.config.settings import parse_settings
from zsx.config.toml_files import ConfigError
from zsx.tools.mcp.listing import listed, model_name
from zsx.tools.mcp.results import outcome_of
from zsx.tools.permissions.policy import Policy

SERVERS = st.sampled_from(["a", "a_b", "a-b", "s" * 32])
TOOLS = st.text("ab_./ü[*) ", max_size=4) | st.text("ab", min_size=1, max_size=3).map(
    lambda end: "t" * 70 + end
)


@given(st.sets(st.tuples(SERVERS, TOOLS), max_size=30))
def test_names_are_valid_and_unique(tools):
    names = {model_name(*each) for each in tools}
    assert len(names) == len(tools) and all(
        re.fullmatch(r"mcp__[\w-]{1,59}", name, re.ASCII) for name in names
    )


@given(SERVERS, TOOLS, TOOLS)
def test_always_allows_that_tool_and_no_other(server, tool, other):
    rules = Policy(Path("/"), "ask", [], []).judge_mcp(server, tool).always
    assert rules or tool != tool.strip()
    verdict = Policy(Path("/"), "ask", rules, []).judge_mcp
    assert (verdict(server, tool).action == "allow") == bool(rules)
    assert verdict("z", tool).action == "ask" and (other == tool or verdict(server, other).action == "ask")


@pytest.mark.parametrize(
    ("mode", "allow", "deny", "action"),
    [
        ("ask", [], [], "ask"),
        ("edit", ["bash", "mcp(git)", "mcp(github/list_*)"], [], "ask"),
        ("auto", [], ["mcp(git)"], "allow"),
        ("plan", ["mcp"], [], "deny"),
        ("ask", ["mcp"], [], "allow"),
        ("ask", ["mcp(github)"], [], "allow"),
        ("ask", ["mcp(*/get_*)"], [], "allow"),
        ("auto", ["mcp(github/get_issue)"], ["mcp(GitHub)"], "deny"),
        ("auto", [], ["mcp"], "deny"),
    ],
)
def test_rules(mode, allow, deny, action):
    assert Policy(Path("/"), mode, allow, deny).judge_mcp("github", "get_issue").action == action


def test_a_schema_is_made_into_one_that_providers_take():
    either = [{"properties": {"a": {"type": "array"}}, "required": ["a"]}, True]
    schema = {"$schema": "x", "anyOf": either, "properties": {"b": {}}, "required": ["b", "lost", []]}
    assert listed("s", "t", "", schema).spec.parameters == {
        "type": "object",
        "properties": {"a": {"type": "array", "items": {}}, "b": {}},
        "required": ["b"],
    }


def test_every_kind_of_content():
    content = [
        {"type": "text", "text": "Hi \x1b[2J\ud83d"},
        {"type": "image", "data": GIF, "mimeType": "image/png"},
        {"type": "image", "data": "bm8=", "mimeType": "image/png"},
        {"type": "audio", "data": "", "mimeType": "audio/wav"},
        {"type": "resource", "resource": {"uri": "x:1", "text": "Inside"}},
        {"type": "resource", "resource": {"uri": "x:2", "blob": "AA=="}},
        {"type": "resource_link", "uri": "x:3", "name": "Three"},
    ]
    outcome = outcome_of("t", {"content": content, "structuredContent": {"n": 1}, "isError": True})
    lines = outcome.output.split("\n")
    assert outcome.is_error and [image.media_type for image in outcome.images] == ["image/gif"]
    assert lines[0] == "Hi \ufffd" and "left out" in lines[2] and "audio" in lines[3] and "x:2" in lines[6]
    assert (lines[5], *lines[7:]) == ("Inside", "[Link to the resource x:3] Three", '{"n": 1}')


@pytest.mark.parametrize(("text", "structured"), [('{"n":1}', {"n": 1}), ("Hi", {"result": "Hi"})])
def test_structured_content_is_not_said_twice(text, structured):
    result = {"content": [{"type": "text", "text": text}], "structuredContent": structured}
    assert outcome_of("t", result).output == text


def test_a_long_result_keeps_both_ends():
    output = outcome_of("t", {"content": [{"type": "text", "text": f"<{'x' * 1_000_000}>"}]}).output
    assert output[0] + output[-1] == "<>" and "characters cut" in output and len(output) < 31_000


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("mcp.a = {}", "either a command or a url"),
        ('mcp.a = {command = "x", url = "http://x"}', "either a command or a url"),
        ('mcp.a__b.command = "x"', "a name has"),
        ('mcp.a.url = "ftp://x"', "http://"),
        ('mcp.a = {url = "http://x", args = ["y"]}', "mcp.a.args is for a server with a command"),
        ('mcp.a = {command = "x", env = {"A=B" = ""}}', "not a valid name"),
        ('mcp.a.command = "x\\u0000"', "NUL"),
        ('mcp.a.comand = "x"', 'Did you mean "command"'),
        ('permissions.allow = ["mcp__a__b"]', "mcp(SERVER/TOOL)"),
    ],
)
def test_a_wrong_config_names_the_fix(text, words):
    with pytest.raises(ConfigError, match=re.escape(words)):
        parse_settings(text, Path("config.toml"))
