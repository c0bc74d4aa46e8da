"""What was said. Gemini CLI records all that it sends the model, and much of it again under new ids."""

import msgspec
from msgspec import Struct, field

from zsx.core import events as ev
from zsx.core.values import Part, Reasoning, Text
from zsx.sources.gemini.calls import ENDED, Calls, begun, output_of
from zsx.sources.gemini.rows import Call, Piece, Row, calls_of, pieces_of, row_of, text_of
from zsx.sources.scribe import Scribe, moment

_CONTEXT = ("<session_context>", "This is the Gemini CLI. We are setting up the context")
_INJECTED = (
    *("<hook_context>", "- **Workspace Directories:**", "[Function Response: ", "System: Please continue."),
    *("Here is the user's editor context", "Here is a summary of changes in the user's editor context"),
    *("User has manually exited Plan Mode.", "System: Potential loop detected", "[System: "),
)
_STEERING = ("User steering update:", "User hints:", "Background execution update:")
_SHELL_LINE = "I ran the following shell command:\n```sh\n"
_SHELL_OUTPUT = "\n```\n\nThis produced the following result:\n```\n"
_FILES = "--- Content from referenced files ---"
_ACKNOWLEDGED = "Got it. Thanks for the additional context!"
_CUT_OFF = "[The previous response was interrupted"
_SNAPSHOT = "<state_snapshot>"
_BURST_MS = 2000  # copies are written in one go


class Conversation(Struct, omit_defaults=True):
    calls: Calls = field(default_factory=Calls)
    prompt: str = ""  # the id of the latest
    reply: str = ""  # the id of the latest, and how much of it has been shown
    thoughts_shown: int = 0
    text_shown: int = 0
    is_replaying: bool = False  # history is being written again, so known text is a copy
    is_reopened: bool = False  # by a resume or a compression: only what follows tells which
    held: bytes | None = None  # the first user row since then: a prompt, or the summary

    def updated(self, update: Row, out: Scribe) -> None:
        self._settle(out)
        self.is_reopened = bool(update.session_id)

    def removed(self, ids: list[str] | None, out: Scribe) -> None:
        """None is a rewind. A request that fails or is stopped takes its prompt out of the history."""
        was_rewritten = self.is_replaying or self.is_reopened
        self._settle(out)
        self.is_replaying = False
        if was_rewritten or not (ids is None or self.prompt in ids):
            return
        if out.thread.in_turn:
            out.end_turn("interrupted", "The request failed or was stopped.")
        elif ids is None and out.thread.answered:
            out.emit(ev.SystemNote("note", "Went back to an earlier message, and on from there."))

    def take(self, message: Row, is_new: bool, pause: int, out: Scribe) -> None:
        pieces = pieces_of(message.content)
        text = text_of(pieces)
        self.is_replaying &= pause <= _BURST_MS or not out.thread.seq
        if self.held and text == _ACKNOWLEDGED:
            self._compacted(text_of(pieces_of(row_of(self.held).content)), out)
        elif message.type == "user":
            if is_new:
                self._from_user(message, pieces, text, out)
        elif message.type == "gemini":
            self._settle(out)
            self._from_model(message, text, is_new, out)
        elif message.type not in ("info", "warning", "error"):
            out.unknown(message.type or "")
        elif is_new and text:
            self._settle(out)
            _notice(message.type, text, out)

    def _settle(self, out: Scribe) -> None:
        """It was a resume, so whatever ran before has stopped."""
        if not self.is_reopened:
            return
        held, self.held, self.is_reopened = self.held, None, False
        out.end_turn("interrupted", "The agent stopped during this turn.")
        self.calls.abandon(out)
        if held:
            pieces = pieces_of((message := row_of(held)).content)
            self._from_user(message, pieces, text_of(pieces), out)

    def _compacted(self, summary: str, out: Scribe) -> None:
        self.held, self.is_reopened, self.is_replaying = None, False, True
        if not out.is_repeat(f"said {summary}"):
            inner = summary.partition(_SNAPSHOT)[2].rpartition("</state_snapshot>")[0]
            out.emit(ev.Compacted(inner.strip() or summary))

    def _from_user(self, message: Row, pieces: list[Piece], text: str, out: Scribe) -> None:
        if responses := [piece.function_response for piece in pieces if piece.function_response]:
            for response in responses:  # only those of a call that was cut short are still open
                if response.id and response.id in out.thread.open_calls:
                    failed = isinstance(response.response, dict) and "error" in response.response
                    out.result(response.id, output_of(response), is_error=failed)
            if not text.startswith(_STEERING):
                return
        if text.startswith(_CONTEXT):
            self.is_replaying = bool(out.thread.seq) and not self.is_reopened
        elif text.startswith(_SNAPSHOT):
            self._compacted(text, out)
        elif self.is_reopened and not self.held:
            self.held = msgspec.json.encode(message)
        else:
            self._settle(out)
            if not (out.is_repeat(f"said {text}") and self.is_replaying):
                self._typed(message, pieces, text, out)

    def _typed(self, message: Row, pieces: list[Piece], text: str, out: Scribe) -> None:
        if text.startswith(_INJECTED) or (text == "Please continue." and out.thread.in_turn):
            return
        if text.startswith(_SHELL_LINE):
            command, _, output = text.removeprefix(_SHELL_LINE).partition(_SHELL_OUTPUT)
            out.emit(ev.SystemNote("shell", command, output.removesuffix("```").rstrip()))
        elif text.startswith(_STEERING):
            hint = text.partition("<user_input>")[2].rpartition("</user_input>")[0].strip()
            if not self.calls.notified(text, out) and hint:
                out.prompt(hint, joins=True)
        else:
            typed = text_of(pieces_of(message.display_content)) or text.partition("<hook_context>")[0]
            if typed := typed.partition(_FILES)[0].strip() or _attachments(pieces):
                self.prompt = message.id or ""
                out.prompt(typed)

    def _from_model(self, message: Row, text: str, is_new: bool, out: Scribe) -> None:
        calls, is_listed = calls_of(message), bytes(message.content).startswith(b"[")
        if is_listed and not (message.tokens or message.model or calls):
            if is_new:
                self._unrequested(text, out)
            return
        parts: list[Part] = []
        if is_new:
            self.reply, self.thoughts_shown, self.text_shown = message.id or "", 0, 0
            self.is_replaying = False
            out.is_repeat(f"said {text}")
        if is_new or message.id == self.reply:  # a later copy may have more to say
            thoughts = (message.thoughts or [])[self.thoughts_shown :]
            parts += [Reasoning(said) for thought in thoughts if (said := thought.text())]
            parts += [Text(more)] if (more := text[self.text_shown :]) else []
            self.thoughts_shown += len(thoughts)
            self.text_shown += len(more)
        self._with_calls(message.id, parts, calls, out)
        # Nothing marks the end of a turn. If calls follow in a later copy, they open it again.
        if (parts or is_new) and (text or is_listed) and not calls:
            out.end_turn()

    def _with_calls(self, reply: str | None, parts: list[Part], listed: list[Call], out: Scribe) -> None:
        calls = {call.id or f"{reply}-{number}": call for number, call in enumerate(listed)}
        new = [id for id in calls if not out.is_repeat(f"call {reply} {id}")]
        out.reply([*parts, *(begun(id, calls[id]) for id in new if id not in out.thread.open_calls)])
        ended = {
            id: call for id, call in calls.items() if call.status in ENDED and id in out.thread.open_calls
        }
        for id, call in ended.items():
            out.time(max(out.pad.at, moment(call.timestamp)))
            self.calls.ended(id, call, out)
        if ended and all(call.status == "cancelled" for call in calls.values()):
            out.end_turn("cancelled", "Stopped by the user.")
        elif any(call.name == "complete_task" and call.status == "success" for call in ended.values()):
            out.end_turn()

    def _unrequested(self, text: str, out: Scribe) -> None:
        """A reply that no model gave just now: a filler, a copy, or one from a saved chat."""
        if text.startswith(_CUT_OFF):
            out.end_turn("interrupted")
        elif text:
            self.is_replaying = True
            if text != _ACKNOWLEDGED and not out.is_repeat(f"said {text}"):
                out.reply([Text(text)])
                out.end_turn()


def _attachments(pieces: list[Piece]) -> str:
    return " ".join("[attachment]" for piece in pieces if piece.is_attachment)


def _notice(kind: str, text: str, out: Scribe) -> None:
    """Before the first prompt these are only greetings, and would make a session of every start."""
    if not out.thread.seq:
        return
    if text.startswith(("Request cancelled", "User cancelled")):
        out.end_turn("cancelled", "Stopped by the user.")
    elif kind == "error" and (
        text.startswith("[API Error") or (out.thread.in_turn and not out.thread.open_calls)
    ):
        out.start_turn()
        out.end_turn("failed", text)
    elif text.startswith(("A potential loop was detected", "The session has reached the maximum number")):
        out.end_turn("loop_detected" if "loop" in text[:20] else "step_limit", text)
    else:
        out.emit(ev.SystemNote("note" if kind == "info" else kind, text))
