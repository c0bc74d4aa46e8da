"""The ways in which tools of this kind fail. `pytest -m prevents` runs the tests that rule them out."""

import ast
from pathlib import Path

KINDS = {
    # What a provider would refuse for ever
    "call without a result",
    "blank content",
    "reasoning sent to the wrong model",
    "invalid Unicode",
    "false image",
    "truncated call",
    # The window, and streams
    "endless compaction",
    "oversized summary request",
    "split tool round",
    "silent stream",
    "hidden rate limit",
    # Files and the log
    "half-written line",
    "record split at a separator",
    "rival workers",
    "no disk space",
    "locked database",
    "merged projects",
    "damaged config",
    # Tools and permissions
    "held pipe",
    "command that wants a terminal",
    "stray process",
    "output flood",
    "re-encoded file",
    "lost edit",
    "overreaching rewind",
    "bypassed rule",
    "dropped request",
    # The screen
    "accidental approval",
    "data as markup",
    "raw control code",
    "jumping view",
    "long session that lags",
    "mangled input",
    "unrestored terminal",
    # Other agents
    "Claude Code's tokens summed wrongly",
    "Codex's tokens counted again",
    "stale index",
    "archive read again",
    "misread pane",
    "mismatched conversation",
    "unsent prompt",
    "ACP overflow or echo",
}


def marked_kinds():
    for path in Path(__file__).parent.rglob("test_*.py"):
        source = path.read_text()
        for test in ast.parse(source).body if "mark.prevents" in source else []:
            for mark in test.decorator_list if getattr(test, "name", "").startswith("test_") else []:
                if isinstance(mark, ast.Call) and ast.unparse(mark.func) == "pytest.mark.prevents":
                    yield from map(ast.literal_eval, mark.args)


def test_every_kind_has_a_test_and_every_mark_names_a_kind():
    assert set(marked_kinds()) == KINDS
