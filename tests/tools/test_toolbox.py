import json
import subprocess
import sys

import pytest

from zsx.core.events import Decision, PlanUpdated
from zsx.core.tools import ToolError
from zsx.core.values import PlanItem, ToolCall
from zsx.tools.permissions.policy import Policy
from zsx.tools.toolbox import Toolbox

INTERFACE = {
    "read": "path offset? limit?",
    "write": "path content",
    "edit": "path old new all?",
    "grep": "pattern path?",
    "glob": "pattern path?",
    "bash": "command timeout? background?",
    "job_output": "id",
    "job_kill": "id",
    "ask": "question options?",
    "plan": "items",
    "decide": "summary rationale",
    "task": "prompt role? background?",
    "remember": "text kind cites? replaces?",
}


def test_specs_have_the_published_names_and_plain_schemas(bench):
    found = {
        spec.name: " ".join(
            name + "?" * (name not in spec.parameters["required"]) for name in spec.parameters["properties"]
        )
        for spec in bench.toolbox.specs
    }
    assert found == INTERFACE
    schemas = json.dumps([spec.parameters for spec in bench.toolbox.specs])
    assert "$ref" not in schemas and "anyOf" not in schemas and "in_progress" in schemas


def test_only_reads_and_tasks_run_side_by_side(bench):
    parallel = {name for name in [*INTERFACE, "nope"] if bench.toolbox.is_parallel(ToolCall("c", name, {}))}
    assert parallel == {"read", "grep", "glob", "job_output", "task"}


def test_a_tool_left_out_cannot_be_called(bench, project):
    toolbox = Toolbox(bench.workspace, bench.jobs, bench, names={"read", "grep"})
    assert [spec.name for spec in toolbox.specs] == ["read", "grep"]
    with pytest.raises(ToolError, match="The tools are: read, grep"):
        toolbox.prepare(ToolCall("c", "bash", {"command": "true"}), Policy(project, "auto", (), ()))


def test_malformed_arguments_never_run(bench, project):
    call = ToolCall("c", "bash", {"command": "true"}, malformed="[1]")
    with pytest.raises(ToolError, match="not a JSON object"):
        bench.toolbox.prepare(call, Policy(project, "auto", (), ()))


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("read", {}, "missing required field `path`"),
        ("read", {"path": "a", "limit": "many"}, r"\$.limit"),
        ("read", {"path": "a\0b"}, "NUL"),
        ("write", {"path": "a", "content": None}, "`content`"),
        ("write", {"path": "a" * 300, "content": ""}, "too long"),
        ("edit", {"path": "a", "old": "x", "new": "y", "replace_all": True}, "unknown field `replace_all`"),
        ("bash", {"command": "true", "timeout": 120_000}, "<= 3600"),
        ("bash", {"command": "true", "timeout": "nan"}, "timeout"),
        ("bash", {"command": "a\0"}, "NUL"),
        ("bash", {"command": "a" * 100_001}, "Put it in a file"),
        ("plan", {"items": [{"text": "a", "status": "completed"}]}, "in_progress"),
    ],
)
def test_bad_arguments_name_the_fix(bench, name, arguments, message):
    with pytest.raises(ToolError, match=message):
        bench.prepare(name, **arguments)


async def test_nulls_and_quoted_numbers_are_tolerated(bench, project):
    (project / "a").write_text("one\ntwo\n")
    assert await bench.output("read", path="a", offset="2", limit=None) == "2\ttwo"


async def test_agent_tools_reach_the_agent_without_approval(bench):
    calls = {
        "ask": {"question": "Colour?", "options": ["red", "blue"]},
        "task": {"prompt": "look"},
        "remember": {"text": "tabs", "kind": "user", "cites": ["a"]},
        "plan": {"items": [{"text": "a", "status": "done"}, {"text": "b", "status": None}]},
        "decide": {"summary": "s", "rationale": "r"},
    }
    prepared = [bench.prepare(name, mode="plan", **arguments) for name, arguments in calls.items()]
    assert {call.verdict.action for call in prepared} == {"allow"}
    assert [(await bench.approve(call)).output for call in prepared][:3] == ["blue", "report", "saved"]
    assert bench.served == [
        ("c1", "Colour?", ("red", "blue")),
        ("look", "general", False),
        ("tabs", "user", ("a",), None),
    ]
    assert bench.recorded == [PlanUpdated((PlanItem("a", "done"), PlanItem("b"))), Decision("s", "r")]


def test_heavy_modules_wait_until_they_are_needed():
    program = "import sys, zsx.tools.toolbox; print({'tree_sitter', 'psutil'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "set()"
