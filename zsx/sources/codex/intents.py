"""What a tool call sets out to do."""

import os
import re
import shlex
from typing import Any

from msgspec import Struct

from zsx.core.values import CallKind, PlanItem
from zsx.sources.codex.patches import PATCH_START, Edit, edits_of_patch
from zsx.sources.codex.rows import listed
from zsx.sources.codex.scripts import read_script
from zsx.sources.fields import plan_item, plan_of, questions, step_under_way, string

SCRIPT = "exec"
_SHELLS = ("exec_command", "shell", "shell_command", "local_shell", "container.exec", "unified_exec")
_QUESTIONS = ("request_user_input", "request_permissions")
_SUBJECTS = ("task_name", "target", "path", "query", "pattern", "url", "file_path", "dir_path", "reason")
_PATCH_COMMAND = re.compile(r"\s*(?:cd ['\"]?([^'\"&\n]+?)['\"]? && )?apply_?patch\b")
_POLLED = re.compile(r"session_id[\"']?\s*:\s*(\d+)")
_CIPHER = "gAAAA"


class Intent(Struct):
    about: str = ""
    kind: CallKind = "other"
    commands: list[str] = []
    edits: list[Edit] = []
    plan: tuple[PlanItem, ...] | None = None
    process: str = ""  # the one that it writes to or waits for
    steps: int = 0  # the calls that a script names


def intent_of(name: str, arguments: dict[str, Any], cwd: str) -> Intent:
    if name == SCRIPT:
        return _of_script(string(arguments.get("input")), cwd)
    if name == "apply_patch":
        return _of_patches([string(arguments.get("input") or arguments.get("patch"))], cwd, cwd)
    if name in _SHELLS:
        return _of_command(arguments, cwd)
    if name == "update_plan":
        plan = plan_of(arguments.get("plan"), "step")
        return Intent(step_under_way(plan), plan=plan)
    if name == "write_stdin":
        process = str(arguments.get("session_id", ""))
        return Intent(string(arguments.get("chars")).strip() or f"job {process}", process=process)
    values = (string(value) for value in (*map(arguments.get, _SUBJECTS), *arguments.values()))
    about = questions(arguments) or next((value for value in values if value and not is_encrypted(value)), "")
    return Intent(about, "question" if name in _QUESTIONS else "other")


def command_line(command: object) -> str:
    if not isinstance(command, list):
        return string(command)
    words = [str(word) for word in command]
    is_wrapped = len(words) == 3 and words[0].endswith("sh") and words[1] in ("-c", "-lc")
    return words[2] if is_wrapped else shlex.join(words)


def is_encrypted(text: str) -> bool:
    return text.startswith(_CIPHER)


def _of_command(arguments: dict[str, Any], cwd: str) -> Intent:
    words = arguments.get("cmd") or arguments.get("command") or arguments.get("input")
    command = command_line(words)
    if PATCH_START in command and (patching := _PATCH_COMMAND.match(command)):
        folder = os.path.join(cwd, string(arguments.get("workdir")), patching[1] or "")
        return _of_patches([str(listed(words)[-1])], folder, cwd)
    return Intent(command, "shell", [command])


def _of_patches(patches: list[str], folder: str, cwd: str) -> Intent:
    edits = [edit for patch in patches for edit in edits_of_patch(patch, folder)]
    return Intent(", ".join(short_path(edit.path, cwd) for edit in edits), edits=edits)


def _of_script(source: str, cwd: str) -> Intent:
    script = read_script(source)
    intent = _of_patches(script.patches if "apply_patch" in script.tools else [], cwd, cwd)
    intent.steps = len(script.tools)
    if any(tool in _SHELLS for tool in script.tools) and script.commands:
        intent.kind, intent.commands = "shell", script.commands
    if "update_plan" in script.tools and (steps := script.values.get("step")):
        intent.plan = tuple(map(plan_item, steps, script.values.get("status", [])))
    if "write_stdin" in script.tools and (polled := _POLLED.search(source)):
        intent.process = polled[1]
    named = "\n".join(intent.commands) or intent.about or (intent.process and f"job {intent.process}")
    intent.about = named or ", ".join(dict.fromkeys(script.tools)) or source
    return intent


def short_path(path: str, cwd: str) -> str:
    return path.removeprefix(os.path.join(cwd, ""))
