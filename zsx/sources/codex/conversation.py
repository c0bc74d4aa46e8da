"""Turning a thread's rows into its turns and messages."""

import re

from msgspec import Struct, field

from zsx.core import events as ev
from zsx.core.limit_text import names_limit
from zsx.core.values import Outcome, Reasoning, Text
from zsx.sources.codex import messages
from zsx.sources.codex.calls import Calls
from zsx.sources.codex.header import agent_name
from zsx.sources.codex.intents import command_line, is_encrypted
from zsx.sources.codex.outputs import output_of
from zsx.sources.codex.rows import (
    CALLS,
    TURN_COMPLETIONS,
    TURN_STARTS,
    Payload,
    Row,
    listed,
    object_in,
    texts,
)
from zsx.sources.codex.windows import spent_until
from zsx.sources.fields import string
from zsx.sources.scribe import Scribe

_QUIET_ROWS = frozenset(
    [
        "session_meta",
        "state",
        "turn_context",
        "token_usage_record",
        "inter_agent_communication_metadata",
        "retained_context",
        "security_risk_score",
        "realtime_item",
        "timing_record",
        "dynamic_tools_updated",
        "session_state",
    ]
)
_QUIET_ITEMS = frozenset(
    [
        "additional_tools",
        "ghost_snapshot",
        "compaction",
        "compaction_summary",
        "compaction_trigger",
        "context_compaction",
        "configuration_update",
        "tool_search_output",
        "other",
    ]
)
_SHELL_LINE = re.compile(
    r"<user_shell_command>\s*<command>\n(.*?)\n</command>\s*<result>\n(.*)</result>", re.DOTALL
)
_SUMMARY_PREFACE = "Another language model started"


class Conversation(Struct):
    calls: Calls = field(default_factory=Calls)
    echoes: messages.Echoes = field(default_factory=messages.Echoes)
    is_framed: bool = False  # the turn's start was logged, so its end will be
    is_reviewing: bool = False
    spent_until: int = 0  # by this turn's latest figures

    def take(self, row: Row, out: Scribe, is_copy: bool) -> None:
        body = row.body
        if messages.is_response(row):
            self.echoes.prompts.clear()
            self._respond(row, out)
        elif messages.is_prompt(row):
            self._prompt(row, out)
        elif not (self._take_result(row, out, is_copy) or self._take_turn(row, out)):
            match row.kind:
                case "message":
                    self._injected(row, out)
                case "agent_message" | "inter_agent_communication":
                    self._from_agent(body, out)
                case "compacted" | "context_compacted" | "ContextCompaction":
                    self._compacted(row, out)
                case "thread_rolled_back":
                    out.emit(ev.SystemNote("info", "The conversation was taken back to an earlier prompt."))
                case "thread_name_updated" if not is_copy:
                    out.title(body.thread_name or "")
                case _ if row.channel in ("event_msg", "item_completed"):
                    pass  # there are dozens, which repeat a response item or only report progress
                case kind if kind not in _QUIET_ROWS and kind not in _QUIET_ITEMS:
                    out.unknown(kind)

    def _take_result(self, row: Row, out: Scribe, is_copy: bool) -> bool:
        body, calls = row.body, self.calls
        match row.kind:
            case "function_call_output" | "custom_tool_call_output" | "local_shell_call_output":
                calls.finish(body, out)
            case "CommandExecution" | "exec_command_end" if body.source == "user_shell":
                self._shell_line(command_line(body.command), body.aggregated_output or "", row, out)
            case "CommandExecution" | "exec_command_end":
                calls.command_ended(body, out)
            case "FileChange" | "patch_apply_end":
                calls.files_changed(body, out)
            case "SubAgentActivity" | "sub_agent_activity":
                if not is_copy:  # else it works for the parent
                    calls.subagent_acted(body, out)
            case "world_state":
                calls.world_changed(body.state, out)
            case "tool_search_call" | "image_generation_call":
                subject = body.revised_prompt or string(object_in(body.arguments).get("query"))
                out.result(
                    body.call_id or body.id or "", "", name=row.kind.removesuffix("_call"), subject=subject
                )
            case _:
                return False
        return True

    def _take_turn(self, row: Row, out: Scribe) -> bool:
        body = row.body
        match row.kind:
            case kind if kind in TURN_STARTS:
                if self.is_framed and not self.is_reviewing:
                    self._end("interrupted", "", out)
                self.is_framed = True
                out.start_turn()
            case "token_count":
                self.spent_until = spent_until(body.rate_limits, out.pad.at)
            case kind if kind in TURN_COMPLETIONS and self._ran_out(body, out):
                self._end("failed", "The plan's usage limit was reached.", out)
            case kind if kind in TURN_COMPLETIONS:
                self._end("failed" if body.error else "success", _reason(body.error), out)
            case "turn_aborted":
                self._end("cancelled", "Interrupted.", out)
            case "error":
                self._end("failed", _reason(body.message), out)
            case "EnteredReviewMode" | "entered_review_mode":
                self.is_reviewing = True
                out.emit(ev.SystemNote("info", f"/review {body.user_facing_hint or ''}".strip()))
            case "ExitedReviewMode" | "exited_review_mode":
                self.is_reviewing = False
            case _:
                return False
        return True

    def _ran_out(self, body: Payload, out: Scribe) -> bool:
        """Earlier versions log no error."""
        return self.spent_until > out.pad.at and not (body.error or out.thread.answered)

    def _end(self, outcome: Outcome, detail: str, out: Scribe) -> None:
        # The message gives the time in a zone that it does not name, so a window is better.
        is_spent = self.spent_until > out.pad.at and names_limit(detail)
        out.end_turn(outcome, detail, self.spent_until if is_spent else 0)
        self.spent_until = 0
        self.is_framed = self.is_reviewing = False
        self.calls.open.clear()
        self.echoes.prompts.clear()

    def _prompt(self, row: Row, out: Scribe) -> None:
        if self.is_reviewing or not self.echoes.is_new_prompt(row):  # a review's prompt is Codex's own
            return
        self.echoes.heard.clear()
        if not self.is_framed:
            self.calls.open.clear()
        out.prompt(messages.prompt_text(row), joins=self.is_framed)

    def _respond(self, row: Row, out: Scribe) -> None:
        if row.kind in CALLS:
            self.calls.start(row, out)
        elif messages.is_reasoning(row):
            if thought := self._news("thought", messages.said(row), row):
                out.reply([Reasoning(thought)])
        elif not row.is_summary and (text := self._news("reply", messages.reply_parts(row), row)):
            out.reply([Text(text)], "pause" if row.body.phase == "commentary" else "end")
            if out.thread.answered and not self.is_framed:
                out.end_turn()  # old versions log no other end

    def _news(self, what: str, parts: list[str], row: Row) -> str:
        return "\n\n".join(
            part for part in parts if part.strip() and self.echoes.is_new(what, part, row.channel)
        )

    def _injected(self, row: Row, out: Scribe) -> None:
        text = "".join(texts(row.body.content)) if row.body.role == "user" else ""
        if line := _SHELL_LINE.match(text):
            self._shell_line(line[1], output_of(line[2]).text, row, out)
        elif text.startswith("<subagent_notification>"):
            notice = object_in(text.partition(">")[2].rpartition("<")[0])
            report = "\n".join(texts([*object_in(notice.get("status")).values()]))
            out.emit(ev.SystemNote("subagent", "A subagent ended", report))

    def _shell_line(self, command: str, output: str, row: Row, out: Scribe) -> None:
        if self.echoes.is_new("shell", command, row.channel):
            out.emit(ev.SystemNote("shell", command, output))

    def _from_agent(self, body: Payload, out: Scribe) -> None:
        sealed = (string(object_in(part).get("encrypted_content")) for part in listed(body.content))
        text = "".join(
            [*texts(body.content), *("[encrypted]" if is_encrypted(each) else each for each in sealed)]
        )
        head, found, payload = text.partition("Payload:\n")
        if "NEW_TASK" in head and out.thread.owner:
            out.prompt(payload, joins=self.is_framed)
        else:
            sender = agent_name(string(body.author)) or "another agent"
            out.emit(ev.SystemNote("subagent", f"Message from {sender}", payload if found else text))

    def _compacted(self, row: Row, out: Scribe) -> None:
        if self.echoes.is_new("compaction", "", row.channel):
            summary = string(row.body.message)
            out.emit(
                ev.Compacted(summary.partition("\n")[2] if summary.startswith(_SUMMARY_PREFACE) else summary)
            )


def _reason(error: object) -> str:
    """The message inside an error, which may quote the provider's JSON."""
    while inner := object_in(error).get("message") or object_in(error).get("error"):
        error = inner
    return string(error)
