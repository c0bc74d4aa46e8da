"""Staying with one prompt's turn in a terminal. The reply goes to stdout, and everything else to stderr."""

import select
import signal
import sys
import time
from math import inf
from typing import Literal

from zsx.cli.describing import tool_line
from zsx.cli.hosts.choice import chosen
from zsx.cli.output import note, say, say_json
from zsx.cli.workflow_progress import WorkflowProgress
from zsx.core import commands as cmd
from zsx.core import events as ev
from zsx.core.errors import Refusal, ZsxError
from zsx.core.text import one_line, revealed, split_open_escape
from zsx.core.values import Choice, Request
from zsx.sessions import views
from zsx.sessions.event_queue import Resting
from zsx.sessions.following import Tail
from zsx.sessions.host import Sessions
from zsx.sessions.notices.claims import Claims
from zsx.sessions.notices.due import KIND_WORDS, notices_of

CHOICES: dict[str, Choice] = {
    "y": "allow",
    "yes": "allow",
    "allow": "allow",
    "a": "always",
    "always": "always",
}
_LOOK_EVERY_S = 0.05
_ASK_A_HOST_EVERY_S = 0.5
_STOPPING_S = 4
_OF_THE_CALL = (ev.SessionStarted, ev.ModeChanged, ev.ModelChanged)


class Attendant:
    """The worker may be this process's or another's, and may run other clients' prompts before and after."""

    def __init__(self, sessions: Sessions, session: str, output: Literal["words", "events", "quiet"]) -> None:
        self._sessions = sessions
        self._session = session
        self._output = output
        self._stage: Literal["before", "during", "after"] = "before"
        self._seq = 0  # the last event of this prompt's
        self._narrator = _Narrator()
        self._progress = WorkflowProgress(session)
        self._claims = Claims(sessions.folders)
        self._is_withdrawn = False
        self.stopping = False

    def attend(self, prompt: cmd.Prompt, after: int) -> int:
        """Gives the seq at which its work was over. Meanwhile the session is in sight, so no notice is due."""
        self._presence = self._claims.be_present(self._session)
        try:
            seq = self._follow(prompt, after)
            if self._stage != "before":
                for notice in notices_of(self._sessions.logged_runtime(self._session, seq)):
                    self._claims.take(notice.key)
            return seq
        finally:
            self._presence.close()

    def _follow(self, prompt: cmd.Prompt, after: int) -> int:
        sessions, linked = self._sessions, chosen.linked
        tail = linked.tail(self._session, after) if linked else Tail(sessions, self._session, after)
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
                signal.signal(number, self._on_signal)
        sessions.put_on_screen(self._session)
        delivery = sessions.send(self._session, prompt)
        assert isinstance(delivery.command, cmd.Prompt)
        self._prompt = delivery.command
        self._seq, taken_at, give_up_at = after, None, inf
        while time.monotonic() < give_up_at:
            if self.stopping and give_up_at == inf:
                give_up_at = time.monotonic() + _STOPPING_S
                self._stop()
            if taken_at is None:
                taken_at = delivery.wait() if delivery.is_over.wait(_LOOK_EVERY_S) else None
                continue
            is_hosted = sessions.hosts(self._session)
            for item in tail.take(_LOOK_EVERY_S):
                if not isinstance(item, Resting):
                    self._hear(item)
                elif item.seq >= taken_at and self._stage != "after":
                    if self._stage == "before":
                        return self._left_queued()
                    if item.is_gone or not is_hosted:
                        self._stage = "after"
            if self._is_withdrawn:
                return self._left_queued()
            if self._stage == "after" and not is_hosted:
                break
        return self._seq

    def _on_signal(self, *_: object) -> None:
        self.stopping = True
        if chosen.linked:
            chosen.linked.give_up_at = min(chosen.linked.give_up_at, time.monotonic() + _STOPPING_S)

    def _stop(self) -> None:
        """A worker that is suspended finds these in its socket when it goes on."""
        if self._sessions.hosts(self._session):
            self._sessions.workers.stop_hosting()
            return
        if self._stage == "before":
            self._sessions.send(self._session, cmd.Unqueue(self._prompt.id))
        self._sessions.send(self._session, cmd.Interrupt(self._prompt.id))

    def _left_queued(self) -> int:
        if not self.stopping:
            raise ZsxError(
                "The prompt has not run: it was taken out of the queue, or the turn before it was stopped."
                f" `zsx send {self._session[:8]} --steer` runs what is still queued."
            )
        return self._seq

    def _hear(self, record: ev.Record) -> None:
        event, mine = record.event, self._prompt.id
        match event:
            case ev.TurnStarted(str(prompt)) | ev.UserMessage(queued_as=str(prompt)) if prompt == mine:
                self._stage = "during"
                earlier, self._presence = self._presence, self._claims.be_present(self._session)
                earlier.close()
            case ev.TurnStarted(str()) if self._stage == "during":
                self._stage = "after"
            case ev.PromptUnqueued(id) if id == mine:
                self._is_withdrawn = self._stage == "before"
            case ev.PromptQueued(id) if id == mine:
                self._presence.close()  # the turn before it is not shown here
                note("The session is at work. The prompt is queued, and runs next.")
        if self._stage != "during" and not (self._stage == "before" and isinstance(event, _OF_THE_CALL)):
            return
        self._seq = max(self._seq, record.seq)
        self._progress.tell(event)
        if self._output == "events":
            say_json(views.event(record), indent=None)
        if self._output == "words":
            self._narrator.tell(event)
        elif isinstance(event, ev.SystemNote) and event.kind in ("error", "stopped"):
            note(f"zsx: {event.message}")
        if isinstance(event, ev.RequestOpened) and self._prompt.terms.can_ask:
            self._answer(event.request, record.seq)

    def _answer(self, request: Request, seq: int) -> None:
        import shutil

        note(text := request_text(request))
        if (rows := _rows(text)) >= shutil.get_terminal_size().lines - 1:
            note(f"(That was {rows:,} lines. Scroll up to see its start: {request.in_brief(60)})")
        always = f", a = always {revealed(', '.join(request.always))}" if request.always else ""
        is_question = request.kind == "question"
        line = self._read_line(
            "Your answer: " if is_question else f"Allow? [y = yes{always}, n = no] ", request, seq
        )
        if line is None:
            return
        answer = cmd.Answer(request.id, CHOICES.get(line.lower(), "deny"))
        if is_question:
            answer = cmd.Answer(request.id, "reply" if line else "deny", request.meant_by(line))
        try:
            self._sessions.send(self._session, answer).wait()
        except Refusal as refusal:
            note(str(refusal))

    def _read_line(self, question: str, request: Request, seq: int) -> str | None:
        """None when a signal or another client's answer came first."""
        import termios

        termios.tcflush(sys.stdin, termios.TCIFLUSH)  # what was typed ahead is no answer to this
        note(question, end="")
        while not self.stopping:
            if select.select([sys.stdin], [], [], _ASK_A_HOST_EVERY_S if chosen.linked else _LOOK_EVERY_S)[0]:
                return sys.stdin.buffer.readline().decode(errors="replace").strip()
            for record in self._sessions.read(self._session, seq):
                if isinstance(record.event, ev.RequestClosed) and record.event.id == request.id:
                    note(f"\n{cmd.NO_LONGER_OPEN}")
                    return None
                seq = record.seq
        return None


def request_text(request: Request) -> str:
    """All that is asked, with its hidden characters shown."""
    if request.kind == "question":
        options = (f"  {number}  {option}" for number, option in enumerate(request.options, 1))
        return revealed("\n".join([request.subject, *options]))
    what = f"{request.tool}: {request.subject}" if request.tool else request.subject
    diff = (request.diff or "").replace("\r\n", "\n").removesuffix("\n")
    return revealed("\n".join(filter(None, [what, diff, request.reason])))


def _rows(text: str) -> int:
    import shutil

    from rich.cells import cell_len

    columns = shutil.get_terminal_size().columns
    return sum(max(0, cell_len(line.expandtabs()) - 1) // columns + 1 for line in text.split("\n"))


class _Narrator:
    def __init__(self) -> None:
        self._said = 0  # characters of this reply
        self._line_open = False
        self._open_escape = ""

    def tell(self, event: ev.TurnEvent) -> None:
        if isinstance(event, ev.CaughtUp | ev.AssistantMessage):  # whatever was missed of it
            self._stream(event.text[self._said :])
        if isinstance(event, ev.AssistantMessage | ev.RetryScheduled):
            say("", end="\n" if self._line_open else "")
            self._said, self._line_open, self._open_escape = 0, False, ""
        match event:
            case ev.StreamToken(text, reasoning=False):
                self._stream(text)
            case ev.ToolResult():
                note(tool_line(event) + (f": {one_line(event.output, 200)}" if event.is_error else ""))
            case ev.RetryScheduled():
                note(
                    f"{event.reason} Try {event.attempt} of {event.attempts} in {event.delay_ms / 1000:.0f}s."
                )
            case ev.AttentionRaised(kind, reason):
                note(f"⚑ The agent {KIND_WORDS[kind]}: {one_line(reason, len(reason))}")
            case ev.Compacted():
                note(f"· {event.words}")
            case ev.SystemNote():
                detail = f"\n{event.detail}" if event.kind == "review" and event.detail else ""
                note(f"{'zsx:' if event.kind == 'error' else '·'} {event.message}{detail}")

    def _stream(self, token: str) -> None:
        self._said += len(token)
        text, self._open_escape = split_open_escape(self._open_escape + token)
        if text:
            say(text, end="")
            self._line_open = not text.endswith("\n")
