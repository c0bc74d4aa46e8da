"""Tool calls and what they leave behind: edits, jobs, subagents and the plan."""

import os
import re
from typing import Any

import msgspec
from msgspec import Struct

from zsx.core import events as ev
from zsx.core.values import CallKind, PlanItem, SubagentStatus, ToolCall
from zsx.sources.edits import titled, unified_diff
from zsx.sources.fields import first_text, plan_of, questions, step_under_way
from zsx.sources.gemini.rows import Call, Response, pieces_of, text_of
from zsx.sources.scribe import Scribe

ENDED = ("success", "error", "cancelled")
_SHELL = "run_shell_command"
_KINDS: dict[str, CallKind] = {_SHELL: "shell", "ask_user": "question", "exit_plan_mode": "question"}
_SUBJECTS = (
    *("command", "pattern", "file_path", "absolute_path", "dir_path", "path", "url", "query", "prompt"),
    *("objective", "request", "title", "name", "fact", "reason"),
)
_WRAPPED = re.compile(r"<untrusted_context>\n(.*)\n</untrusted_context>\s*", re.DOTALL)
_OUTPUT = re.compile(r"(?:Command: .*?\nDirectory: [^\n]*\n)?Output: ", re.DOTALL)
_FOOTER = re.compile(r"(Error|Exit Code|Signal|Background PIDs|Process Group PGID): (.*)")
_JOB = re.compile(r"Command (?:moved to background \(|is running in background\. )PID: (\d{1,9})")
_JOB_END = re.compile(r"\[Background command completed (successfully)?.*?background-(\d+)\.log\]")


class Display(Struct, rename="camel"):
    """What Gemini CLI showed for a result, where that is more than text."""

    file_diff: str = ""
    file_path: str = ""
    terminate_reason: str = "GOAL"


class Calls(Struct, omit_defaults=True):
    jobs: list[str] = []

    def ended(self, id: str, call: Call, out: Scribe) -> None:
        pieces, arguments = pieces_of(call.result), _arguments(call)
        responses = [piece.function_response for piece in pieces if piece.function_response]
        own = next((each for each in responses if each.id == id), responses[0] if responses else None)
        text, failed = output_of(own) if own else text_of(pieces), call.status != "success"
        if call.agent_id:
            _subagent(id, call, text, out)
        elif failed:
            out.result(id, text or ("Cancelled." if call.status == "cancelled" else ""), is_error=True)
        elif call.name == _SHELL:
            self._shell(id, text, out)
        elif call.name in ("replace", "write_file"):
            _edit(id, call, text, out)
        else:
            out.result(id, text)
            if call.name == "write_todos":
                out.emit(ev.PlanUpdated(_plan(arguments)))

    def notified(self, text: str, out: Scribe) -> bool:
        """Whether the text tells of a job's end."""
        if notice := _JOB_END.search(text[:1000]):
            out.emit(ev.SystemNote("job", f"The background command {notice[2]} ended."))
            if notice[2] in self.jobs:
                self.jobs.remove(notice[2])
                out.emit(ev.JobEnded(notice[2], None))
        return bool(notice)

    def abandon(self, out: Scribe) -> None:
        while self.jobs:
            out.emit(ev.JobEnded(self.jobs.pop(), None))

    def _shell(self, id: str, text: str, out: Scribe) -> None:
        """A command that fails still has the status `success`."""
        if job := _JOB.match(text):
            command = out.thread.open_calls[id].subject
            out.result(id, text)
            self.jobs.append(job[1])
            out.emit(ev.JobStarted(job[1], command, int(job[1]), ""))
        elif start := _OUTPUT.match(text):
            output, footer = _without_footer(text[start.end() :])
            said = footer.get("Exit Code", "" if "Signal" in footer else "0")
            code = int(said) if re.fullmatch(r"-?\d{1,9}", said) else None
            notes = [
                f"{name}: {footer[name]}" for name in ("Error", "Signal") if footer.get(name, "0") != "0"
            ]
            out.result(id, "\n".join(filter(None, [output, *notes])), is_error=code != 0, exit_code=code)
        else:
            out.result(id, text)


def begun(id: str, call: Call) -> ToolCall:
    name, arguments = call.name or "tool", _arguments(call)
    return Scribe.call(id, name, arguments, _subject(name, arguments), _KINDS.get(name, "other"))


def output_of(response: Response) -> str:
    match response.response:
        case {"error": str(text)} | {"output": str(text)}:
            return wrapped[1] if (wrapped := _WRAPPED.fullmatch(text)) else text
        case other:
            return msgspec.json.encode(other).decode() if other else ""


def _arguments(call: Call) -> dict[str, Any]:
    return call.args if isinstance(call.args, dict) else {}


def _display(call: Call) -> Display:
    try:
        return msgspec.json.decode(call.result_display, type=Display)
    except msgspec.ValidationError:
        return Display()


def _subject(name: str, arguments: dict[str, Any]) -> str:
    match arguments:
        case {"questions": list()}:
            return questions(arguments)
        case {"todos": list()}:
            return step_under_way(_plan(arguments))
        case {"paths": list(paths)} | {"include": list(paths)} if name == "read_many_files":
            return " ".join(map(str, paths))
        case _ if name == "exit_plan_mode":
            return "Approve the plan?"
    return first_text(arguments, *_SUBJECTS)


def _plan(arguments: dict[str, Any]) -> tuple[PlanItem, ...]:
    return plan_of(arguments.get("todos"), "description")


def _without_footer(text: str) -> tuple[str, dict[str, str]]:
    """Older versions write every line of the footer, and "(none)" where there is nothing to say."""
    footer: dict[str, str] = {}
    while (cut := text.rfind("\n")) >= 0 and (line := _FOOTER.fullmatch(text, cut + 1)):
        # Where it is left out, a last line that starts with "Error:" is the command's own.
        if line[1] in footer or (line[1] == "Error" and not {"Signal", "Background PIDs"} <= footer.keys()):
            break
        footer[line[1]], text = line[2], text[:cut]
    return "" if text == "(empty)" else text, {name: it for name, it in footer.items() if it != "(none)"}


def _edit(id: str, call: Call, text: str, out: Scribe) -> None:
    arguments, display, named = _arguments(call), _display(call), out.thread.open_calls[id].subject
    if (start := display.file_diff.find("\n@@ ")) >= 0:
        diff = titled(named, display.file_diff[start + 1 :])
    else:
        new = arguments.get("new_string", arguments.get("content", ""))
        diff = unified_diff(named, str(arguments.get("old_string", "")), str(new))
    path = os.path.normpath(os.path.join(out.thread.cwd, display.file_path or named))
    out.result(id, text, path=path if named else None, diff=diff)


def _subagent(id: str, call: Call, text: str, out: Scribe) -> None:
    agent, reason = call.agent_id or "", _display(call).terminate_reason
    status: SubagentStatus = "done" if call.status == "success" and reason == "GOAL" else "failed"
    if call.status == "cancelled" or reason == "ABORTED":
        status = "cancelled"
    role, name = str(_arguments(call).get("agent_name") or call.name), out.thread.open_calls[id].subject
    out.result(id, text, is_error=status != "done", subagent=agent)
    out.subagent(agent, status, name, "general" if role == "generalist" else role)
