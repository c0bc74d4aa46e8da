"""Tool calls and what they leave behind: edits, jobs, subagents and the plan."""

import re
from typing import Literal

import msgspec
from msgspec import Raw, Struct

from zsx.core import events as ev
from zsx.core.values import PlanItem, SubagentStatus, ToolCall
from zsx.sources.claude import tools
from zsx.sources.claude.rows import Block, Row, blocks_of, role_of, subagent_id, tagged, text_of
from zsx.sources.claude.tools import Arguments, Outcome, shaped
from zsx.sources.fields import plan_item, plan_of
from zsx.sources.scribe import Scribe

_REMEMBERED = frozenset((*tools.AGENTS, *tools.EDITS, *tools.PLANS, *tools.STOPS, *tools.POLLS))
_EXIT_CODE = re.compile(r"(?:Error: )?Exit code (-?\d{1,9})\b")
_NOTIFIED_CODE = re.compile(r"exit code:? (-?\d{1,9})\)?$")
_JOB = re.compile(r"Command running in background with ID: ([\w-]+)")
_AGENT = re.compile(r"^agentId: ([\w-]+)", re.MULTILINE)
_TODO = re.compile(r"Task #(\w+)")
_ENDINGS: dict[str, SubagentStatus] = {
    "completed": "done",
    "failed": "failed",
    "killed": "cancelled",
    "stopped": "cancelled",
}


class Calls(Struct, omit_defaults=True):
    asked: dict[str, bytes] = {}  # the arguments of open calls whose results depend on them
    inline: dict[str, str] = {}  # open call -> the inline subagent that it started
    running: dict[str, Literal["job", "subagent"]] = {}
    todos: dict[str, PlanItem] = {}

    def begun(self, block: Block, out: Scribe) -> ToolCall:
        id, name = block.id or f"call-{out.thread.seq}", block.name or "tool"
        arguments = block.input if isinstance(block.input, dict) else {}
        if name in _REMEMBERED:
            self.asked[id] = msgspec.json.encode(arguments)
        return out.call(
            id, name, arguments, tools.subject_of(name, arguments), tools.KINDS.get(name, "other")
        )

    def claim(self, agent: str, first_row: Row) -> str:
        """Tie an inline subagent to the call that gave it its prompt. Returns the call's description."""
        blocks = blocks_of(first_row.message.content) if first_row.message else []
        prompt = "".join(block.text or "" for block in blocks)
        for id, asked in self.asked.items():
            if prompt and id not in self.inline and (arguments := shaped(asked, Arguments)).prompt == prompt:
                self.inline[id] = agent
                return arguments.description
        return ""

    def ended(self, block: Block, outcome: Raw, session: str, out: Scribe) -> None:
        id, text, failed = block.tool_use_id or "", text_of(block.content), bool(block.is_error)
        if not (call := out.thread.open_calls.get(id)):
            return  # a copy of a result, or one for a call that another conversation made
        if failed:
            text = tagged(text, "tool_use_error") or text
        if call.name in tools.SHELLS:
            self._shell(id, call.subject, text, failed, shaped(outcome, Outcome), out)
            return
        if (asked := self.asked.pop(id, None)) is None or (failed and call.name not in tools.AGENTS):
            out.result(id, text, is_error=failed)
            return
        arguments = shaped(asked, Arguments)
        if call.name in tools.AGENTS:
            self._agent(id, text, failed, arguments, shaped(outcome, Outcome), session, out)
        elif call.name in tools.EDITS:
            edit = shaped(outcome, Outcome)
            path = edit.file_path or arguments.file_path or arguments.notebook_path
            out.result(id, text, path=path or None, diff=tools.diff_of(path, arguments, edit))
        else:
            out.result(id, text)
            task = arguments.task_id or arguments.shell_id or arguments.bash_id
            if call.name in tools.PLANS:
                self._plan(call.name, arguments, text, out)
            elif call.name in tools.STOPS:
                self._finish(task, "killed", None, session, out)
            else:
                code = tagged(text, "exit_code")
                self._finish(
                    task, tagged(text, "status"), int(code) if code.isdecimal() else None, session, out
                )

    def notified(self, text: str, session: str, out: Scribe, *, is_delivered: bool) -> None:
        for notice in text.split("<task-notification>")[1:]:
            import html  # its table of entities is slow to load

            task, summary = tagged(notice, "task-id"), html.unescape(tagged(notice, "summary"))
            is_agent = summary.startswith("Agent ") or self.running.get(task) == "subagent"
            if is_agent and is_delivered:  # it may be a subagent's subagent, or have been resumed
                self.running[task] = "subagent"
            code = _NOTIFIED_CODE.search(summary)
            self._finish(task, tagged(notice, "status"), int(code[1]) if code else None, session, out)
            if is_delivered and summary:
                detail = html.unescape(tagged(notice, "result") or tagged(notice, "event"))
                out.emit(ev.SystemNote("subagent" if is_agent else "job", summary, detail))

    def _shell(self, id: str, command: str, text: str, failed: bool, outcome: Outcome, out: Scribe) -> None:
        if failed:
            code = _EXIT_CODE.match(text)
            out.result(id, text, is_error=True, exit_code=int(code[1]) if code else None)
        elif job := outcome.background_task_id or ((named := _JOB.match(text)) and named[1]):
            self.running[job] = "job"
            out.result(id, text)
            out.emit(ev.JobStarted(job, command, 0, outcome.background_output_path or ""))
        else:
            out.result(
                id, text, exit_code=None if outcome.return_code_interpretation or outcome.interrupted else 0
            )

    def _agent(
        self,
        id: str,
        text: str,
        failed: bool,
        arguments: Arguments,
        outcome: Outcome,
        session: str,
        out: Scribe,
    ) -> None:
        agent = self.inline.pop(id, None) or outcome.agent_id or ((named := _AGENT.search(text)) and named[1])
        out.result(id, text, is_error=failed, subagent=subagent_id(session, agent) if agent else None)
        if not agent:
            return
        status: SubagentStatus = "failed" if failed else "done"
        if outcome.status == "async_launched" or text.startswith("Async agent launched"):
            status, self.running[agent] = "running", "subagent"
        out.subagent(
            subagent_id(session, agent), status, arguments.description, role_of(arguments.subagent_type)
        )

    def _finish(self, task: str, status: str, code: int | None, session: str, out: Scribe) -> None:
        if not (ending := _ENDINGS.get(status)) or not (kind := self.running.pop(task, None)):
            return
        if kind == "job":
            out.emit(ev.JobEnded(task, code, killed=ending == "cancelled"))
        else:
            out.subagent(subagent_id(session, task), ending)

    def _plan(self, tool: str, arguments: Arguments, text: str, out: Scribe) -> None:
        if tool == "TodoWrite":
            out.emit(ev.PlanUpdated(plan_of(arguments.todos, "content")))
            return
        id = str(arguments.todo_id)
        if tool == "TaskCreate" and (named := _TODO.match(text)):
            self.todos[named[1]] = PlanItem(arguments.subject or "")
        elif arguments.status == "deleted":
            self.todos.pop(id, None)
        elif old := self.todos.get(id):
            text, status = arguments.subject or old.text, arguments.status
            self.todos[id] = plan_item(text, status) if status else PlanItem(text, old.status)
        out.emit(ev.PlanUpdated(tuple(self.todos.values())))
