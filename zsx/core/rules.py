"""The written form of a permission rule: `tool(pattern)`, or a bare `tool` for every use of it."""

import re

RULE_TOOLS = ("bash", "read", "write", "edit", "grep", "glob", "mcp")
_RULE = re.compile(r"\s*(\w+)\s*(?:\(\s*(\S.*?)\s*\))?\s*", re.DOTALL)


def split_rule(rule: str) -> tuple[str, str | None] | None:
    """The rule's tool and pattern, or None when it is not written as a rule."""
    match = _RULE.fullmatch(rule)
    return (match[1], match[2]) if match else None
