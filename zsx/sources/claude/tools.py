"""Claude Code's tools: what a call is about, the arguments and outcomes that matter, and the diff of an edit."""

from typing import Any, TypeVar

import msgspec
from msgspec import Raw, Struct

from zsx.core.values import CallKind
from zsx.sources.edits import titled, unified_diff
from zsx.sources.fields import first_text, plan_of, questions, step_under_way

SHELLS = ("Bash", "PowerShell")
AGENTS = ("Agent", "Task")
EDITS = ("Edit", "MultiEdit", "Write", "NotebookEdit")
PLANS = ("TodoWrite", "TaskCreate", "TaskUpdate")
STOPS = ("TaskStop", "KillShell", "KillBash")
POLLS = ("TaskOutput", "BashOutput")
KINDS: dict[str, CallKind] = {
    **dict.fromkeys(SHELLS, "shell"),
    **dict.fromkeys(("AskUserQuestion", "ExitPlanMode", "exit_plan_mode"), "question"),
}
_SUBJECTS = (
    *("command", "file_path", "notebook_path", "pattern", "url", "query", "skill", "subject", "description"),
    *("path", "plan", "prompt", "task_id", "taskId", "shell_id", "bash_id", "to"),
)
_Shape = TypeVar("_Shape", bound=Struct)


class Change(Struct):
    old_string: str = ""
    new_string: str = ""


class Arguments(Change, rename={"todo_id": "taskId"}):
    file_path: str = ""
    notebook_path: str = ""
    content: str = ""
    new_source: str = ""
    edits: list[Change] = []
    description: str = ""
    prompt: str = ""
    subagent_type: str | None = None
    todos: Any = None
    todo_id: str | int = ""
    subject: str | None = None
    status: str | None = None
    task_id: str = ""
    shell_id: str = ""
    bash_id: str = ""


class Hunk(Struct, rename="camel"):
    old_start: int
    old_lines: int
    new_start: int
    new_lines: int
    lines: list[str]


class Outcome(Struct, rename="camel"):
    """A row's `toolUseResult`, which a subagent's rows often lack."""

    file_path: str | None = None
    structured_patch: list[Hunk] | None = None
    background_task_id: str | None = None
    background_output_path: str | None = None
    return_code_interpretation: str | None = None  # given in place of a harmless exit code, as grep's 1
    interrupted: bool | None = None
    agent_id: str | None = None
    status: str | None = None


def subject_of(name: str, arguments: dict[str, Any]) -> str:
    return (
        first_text(arguments, *_SUBJECTS)
        or questions(arguments)
        or step_under_way(plan_of(arguments.get("todos"), "content"))
        or ("Approve the plan?" if name == "ExitPlanMode" else "")
    )


def shaped(data: bytes | Raw, shape: type[_Shape]) -> _Shape:
    """A model may send anything, and a failure's outcome is a string."""
    try:
        return msgspec.json.decode(data, type=shape)
    except msgspec.ValidationError:
        return shape()


def diff_of(path: str, arguments: Arguments, outcome: Outcome) -> str:
    if hunks := outcome.structured_patch:
        body = "".join(
            f"@@ -{hunk.old_start},{hunk.old_lines} +{hunk.new_start},{hunk.new_lines} @@\n"
            + "".join(f"{line}\n" for line in hunk.lines)
            for hunk in hunks
        )
        return titled(path, body)
    changes = arguments.edits or [arguments]
    old, new = "\n".join(c.old_string for c in changes), "\n".join(c.new_string for c in changes)
    return unified_diff(path, old, new or arguments.content or arguments.new_source)
