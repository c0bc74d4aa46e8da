"""Pairing calls with their results, and following the jobs and subagents that they start."""

from msgspec import Struct

from zsx.core import events as ev
from zsx.core.values import SubagentStatus
from zsx.sources.codex.header import agent_name
from zsx.sources.codex.intents import SCRIPT, Intent, command_line, intent_of, short_path
from zsx.sources.codex.outputs import Output, output_of
from zsx.sources.codex.patches import Edit, edits_of_changes
from zsx.sources.codex.rows import Payload, Row, object_in
from zsx.sources.fields import string
from zsx.sources.scribe import Scribe

_CLOSED_KEPT = 16
_TAIL = 2000
_FAILED = ("failed", "declined")
_ACTIVITIES: dict[str, SubagentStatus] = {
    "started": "running",
    "completed": "done",
    "interrupted": "cancelled",
}


class Call(Struct):
    name: str
    intent: Intent
    subagent: str | None = None
    steps_shown: int = 0
    was_denied: bool = False  # a script's latest command

    def next_step(self, script_id: str, own_id: str) -> str:
        """The last step answers the script's own call, so that nothing is shown twice."""
        self.steps_shown += 1
        return script_id if self.steps_shown == self.intent.steps else own_id


class Calls(Struct):
    open: dict[str, Call] = {}
    closed: list[str] = []  # the latest, as a result can come both as an item and as an output
    jobs: list[str] = []
    ended: list[str] = []  # the latest processes to end
    unfinished: list[str] = []  # the commands of the latest script that have no result
    unnamed: int = 0

    def start(self, row: Row, out: Scribe) -> None:
        body = row.body
        name, given = body.name or row.kind.removesuffix("_call"), body.arguments or body.action or body.input
        if row.kind == "custom_tool_call" or not (arguments := object_in(given)):
            arguments = {"input": given} if given and given != "{}" else {}
        intent = intent_of(name, arguments, out.thread.cwd)
        # Some providers number their calls anew in each response, so the id alone does not make a repeat.
        if (known := body.call_id or body.id) and out.is_repeat(f"{known} {body.id} {given}"):
            return
        call_id = known or self._new_id()
        if row.kind == "web_search_call":
            intent.about = string(arguments.get("query") or arguments.get("url"))
        out.reply([out.call(call_id, name, arguments, intent.about, intent.kind)])
        if intent.plan is not None:
            out.emit(ev.PlanUpdated(intent.plan))
        if row.kind == "web_search_call":  # the provider runs it, and keeps what it found
            out.result(call_id, "", is_error=body.status in _FAILED)
            return
        self.open[call_id] = Call(name, intent)
        if name == SCRIPT and intent.commands:
            self.unfinished = list(intent.commands)

    def finish(self, body: Payload, out: Scribe) -> None:
        call_id, output = body.call_id or "", output_of(body.output)
        if call_id not in self.open:
            if call_id not in self.closed:
                out.result(call_id, output.text, is_error=output.failed, name=body.name or "")
            return
        call = self._close(call_id)
        self._follow_jobs(call, output, out)
        if call.name == SCRIPT:
            self._finish_script(call_id, call, output, out)
        elif call.intent.edits and not output.failed:
            self._show_edits(call_id, call.intent.edits, output.text, out)
        else:
            spawned = object_in(output.text).get("agent_id") if call.name == "spawn_agent" else None
            subagent = call.subagent or string(spawned)
            out.result(
                call_id, output.text, is_error=output.failed, exit_code=output.exit_code, subagent=subagent
            )

    def command_ended(self, item: Payload, out: Scribe) -> None:
        call_id, process = item.call_id or item.id or self._new_id(), str(item.process_id or "")
        command, code = command_line(item.command), item.exit_code
        text = item.aggregated_output or (item.stdout or "") + (item.stderr or "")
        failed = bool(code) or item.status in _FAILED
        was_job = self._end_job(process, code, text, out)
        if was_awaited := command in self.unfinished:
            self.unfinished.remove(command)
        if script := self._script():
            self.open[script].was_denied = item.status == "declined"
        if call_id in self.open:
            self._close(call_id)
            out.result(call_id, text, is_error=failed, exit_code=code)
        elif was_awaited and not (was_job or text) and self._was_cut_off(item, out):
            return  # it was stopped with its script, which has said so
        elif was_job or call_id not in self.closed:
            out.result(
                self._step(f"{call_id}#end" if was_job else call_id, is_job=was_job),
                text,
                is_error=failed,
                exit_code=code,
                name="exec_command",
                subject=command,
                duration_ms=_milliseconds(item.duration),
            )

    def _was_cut_off(self, command: Payload, out: Scribe) -> bool:
        return not out.thread.in_turn or (command.status == "declined" and not self._script())

    def files_changed(self, item: Payload, out: Scribe) -> None:
        call_id, edits = (
            item.call_id or item.id or self._new_id(),
            edits_of_changes(item.changes, out.thread.cwd),
        )
        failed = item.status in _FAILED or item.success is False
        if call_id in self.open:
            if failed or not edits:
                return  # the output says why
            self._close(call_id)
        elif call_id in self.closed:
            return
        elif script := self._script():
            self.open[script].intent.edits, call_id = [], self._step(call_id)
        if failed:
            paths = ", ".join(short_path(edit.path, out.thread.cwd) for edit in edits)
            out.result(
                call_id, item.stderr or item.stdout or "", is_error=True, name="apply_patch", subject=paths
            )
        else:
            self._show_edits(call_id, edits, item.stdout or "", out)

    def subagent_acted(self, item: Payload, out: Scribe) -> None:
        call, status = self.open.get(item.id or ""), _ACTIVITIES.get(string(item.kind))
        if call:
            call.subagent = item.agent_thread_id
            status = "running" if call.name == "followup_task" else status
        if status and item.agent_thread_id:
            out.subagent(item.agent_thread_id, status, agent_name(item.agent_path or ""))

    def world_changed(self, state: object, out: Scribe) -> None:
        """It lists the running processes, also those whose numbers a script did not print."""
        sessions = object_in(object_in(object_in(state).get("command_sessions")).get("sessions"))
        for process, session in sessions.items():
            if session is None:
                self._end_job(process, None, "", out)
            elif object_in(session).get("status") == "Running":
                self._start_job(process, self.unfinished, out)

    def _follow_jobs(self, call: Call, output: Output, out: Scribe) -> None:
        if call.name == SCRIPT or not call.intent.process:
            for process in output.running:
                self._start_job(
                    process, self.unfinished if call.name == SCRIPT else call.intent.commands, out
                )
        elif output.exit_code is not None or "Unknown process" in output.text[:80]:
            self._end_job(call.intent.process, output.exit_code, output.text, out)

    def _start_job(self, process: str, commands: list[str], out: Scribe) -> None:
        if process not in self.jobs and process not in self.ended:
            self.jobs.append(process)
            out.emit(ev.JobStarted(process, commands.pop(0) if commands else f"process {process}", 0, ""))

    def _end_job(self, process: str, code: int | None, text: str, out: Scribe) -> bool:
        self.ended = [*self.ended[1 - _CLOSED_KEPT :], process]
        if process not in self.jobs:
            return False
        self.jobs.remove(process)
        killed = code is not None and code < 0
        out.emit(ev.JobEnded(process, None if killed else code, killed, text[-_TAIL:]))
        return True

    def _finish_script(self, call_id: str, call: Call, output: Output, out: Scribe) -> None:
        text, is_complete = output.text or output.headline, output.headline == "Script completed"
        if call.intent.edits and is_complete and not output.failed:  # this version logs no items
            self._show_edits(call.next_step(call_id, f"{call_id}#patch"), call.intent.edits, "", out)
        if call_id in out.thread.open_calls:
            out.result(call_id, text, is_error=output.failed, exit_code=output.exit_code)
        elif not (is_complete or (call.was_denied and text.startswith("aborted"))):
            out.result(f"{call_id}#end", text, is_error=output.failed, name=SCRIPT, subject=call.intent.about)

    def _show_edits(self, call_id: str, edits: list[Edit], text: str, out: Scribe) -> None:
        for number, (path, diff) in enumerate(edits):
            result_id, subject = (
                f"{call_id}#{number}" if number else call_id,
                short_path(path, out.thread.cwd),
            )
            out.result(result_id, text, path=path, diff=diff, name="apply_patch", subject=subject)

    def _script(self) -> str:
        return next((id for id in reversed(self.open) if self.open[id].name == SCRIPT), "")

    def _step(self, own_id: str, *, is_job: bool = False) -> str:
        """The id for a result that may be a script's step. A job's end is one only of a script that polls."""
        if not (script := self._script()) or (is_job and not self.open[script].intent.process):
            return own_id
        return self.open[script].next_step(script, own_id)

    def _close(self, call_id: str) -> Call:
        self.closed = [*self.closed[1 - _CLOSED_KEPT :], call_id]
        return self.open.pop(call_id)

    def _new_id(self) -> str:
        self.unnamed += 1
        return f"unnamed-{self.unnamed}"


def _milliseconds(duration: object) -> int:
    seconds, nanos = (object_in(duration).get(unit) for unit in ("secs", "nanos"))
    return seconds * 1000 + nanos // 1_000_000 if isinstance(seconds, int) and isinstance(nanos, int) else 0
