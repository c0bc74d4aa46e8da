"""`run`: one turn without the app. The reply goes to stdout, and everything else to stderr."""

import select
import signal
import sys
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from zsx.agent.options import WorkerOptions
from zsx.cli.browsing import tool_line, totals
from zsx.cli.output import note, say, say_json, working_folder
from zsx.config.folders import Folders
from zsx.core import commands as cmd
from zsx.core import events as ev
from zsx.core.errors import UsageError, ZsxError
from zsx.core.text import one_line, revealed, split_open_escape
from zsx.core.values import Choice, Mode, Outcome, Request
from zsx.sessions import views
from zsx.sessions.host import MAX_PROMPT_CHARACTERS, Sessions, check_prompt, refuse_watched

_EXIT_STATUS: dict[Outcome | None, int] = {
    "success": 0,
    "step_limit": 3,
    "budget_limit": 3,
    "loop_detected": 3,
    "cancelled": 130,
}
_CHOICES: dict[str, Choice] = {"y": "allow", "yes": "allow", "a": "always", "always": "always"}
_LOOK_EVERY_S = 0.05


class Run(NamedTuple):
    prompt: str
    session: str | None
    model: str | None
    cwd: Path | None
    mode: Mode | None
    max_steps: int | None
    max_cost: float | None
    as_json: bool
    events: bool


def run_turn(run: Run) -> int:
    if run.as_json and run.events:
        raise UsageError("--json and --events both write to stdout. Give one of them.")
    if run.max_cost is not None and not 0 < run.max_cost < 1e9:
        raise UsageError("--max-cost must be a number of dollars above 0.")
    prompt = _read_prompt() if run.prompt == "-" else run.prompt
    check_prompt(prompt)
    can_ask = run.prompt != "-" and sys.stdin.isatty() and sys.stderr.isatty()
    options = WorkerOptions(can_ask, outlast_turn=False, max_steps=run.max_steps, max_cost=run.max_cost)
    with closing(Sessions(Folders.from_environment(), options)) as sessions:
        session = _continued(sessions, run) if run.session is not None else _started(sessions, run)
        follower = _Follower(sessions, session, run)
        follower.follow(cmd.Prompt(prompt))
        sessions.mark_read(session)
        state = sessions.runtime(session)
        if run.as_json:
            say_json(views.detail(state, sessions.log.read(session, to=state.seq)))
        note(f"session {session} · {totals(state)}")
    return 130 if follower.stopping else _EXIT_STATUS.get(state.outcome, 1)


def _read_prompt() -> str:
    data = sys.stdin.buffer.read(4 * MAX_PROMPT_CHARACTERS + 4)
    return data.decode("utf-8-sig", "replace").replace("\r\n", "\n").strip("\n")


def _started(sessions: Sessions, run: Run) -> str:
    settings = sessions.settings()
    if not (model := run.model or settings.model):
        raise UsageError("No model is set. Pass --model PROVIDER/MODEL, or run `zsx` to pick one.")
    return sessions.create(working_folder(run.cwd), model, run.mode or settings.mode)


def _continued(sessions: Sessions, run: Run) -> str:
    state = sessions.runtime(sessions.find(run.session or ""))
    sessions.queue.drain()  # the closing of a crashed turn is no part of this run
    refuse_watched(state)
    if state.owner:
        raise UsageError(f"{state.id} is a subagent. Continue its session, {state.owner}.")
    if run.cwd and str(working_folder(run.cwd)) != state.cwd:
        raise UsageError(f"That session works in {state.cwd}. Leave out --cwd, or start a new session.")
    sessions.check_model(run.model or state.model)
    if run.model and run.model != state.model:
        sessions.send(state.id, cmd.SetModel(run.model))
    if run.mode and run.mode != state.mode:
        sessions.send(state.id, cmd.SetMode(run.mode))
    return state.id


class _Follower:
    def __init__(self, sessions: Sessions, session: str, run: Run) -> None:
        self._sessions = sessions
        self._session = session
        self._run = run
        self._line_open = False
        self._open_escape = ""
        self.stopping = False

    def follow(self, prompt: cmd.Prompt) -> None:
        sessions, told = self._sessions, False
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
                signal.signal(number, lambda *_: setattr(self, "stopping", True))
        sessions.send(self._session, prompt)
        while True:
            running = sessions.hosts(self._session)
            if self.stopping and running and not told:
                sessions.send(self._session, cmd.Shutdown())
                told = True
            for item in sessions.queue.drain(_LOOK_EVERY_S if running else 0):
                if isinstance(item, ev.Record):
                    self._hear(item)
            if not running and not sessions.hosts(self._session):
                return

    def _hear(self, record: ev.Record) -> None:
        event = record.event
        if isinstance(event, ev.WorkerFailed):
            raise ZsxError(event.message)
        if record.session != self._session:
            return
        if self._run.events:
            say_json(views.event(record), indent=None)
        if not (self._run.events or self._run.as_json):
            self._narrate(event)
        elif isinstance(event, ev.SystemNote) and event.kind in ("error", "stopped"):
            note(f"zsx: {event.message}")
        if isinstance(event, ev.RequestOpened) and (answer := self._ask(event.request)):
            self._sessions.send(self._session, answer)

    def _narrate(self, event: ev.TurnEvent) -> None:
        if isinstance(event, ev.StreamToken):
            if not event.reasoning:
                self._stream(event.text)
            return
        if isinstance(event, ev.AssistantMessage | ev.RetryScheduled):
            say("", end="\n" if self._line_open else "")
            self._line_open, self._open_escape = False, ""
        match event:
            case ev.ToolResult():
                note(
                    f"{tool_line(event)}: {one_line(event.output, 200)}"
                    if event.is_error
                    else tool_line(event)
                )
            case ev.RetryScheduled():
                note(
                    f"{event.reason} Try {event.attempt} of {event.attempts} in {event.delay_ms / 1000:.0f}s."
                )
            case ev.SystemNote():
                detail = f"\n{event.detail}" if event.kind == "review" and event.detail else ""
                note(f"{'zsx:' if event.kind == 'error' else '·'} {event.message}{detail}")

    def _stream(self, token: str) -> None:
        text, self._open_escape = split_open_escape(self._open_escape + token)
        if text:
            say(text, end="")
            self._line_open = not text.endswith("\n")

    def _ask(self, request: Request) -> cmd.Answer | None:
        if request.kind == "question":
            options = {str(number): option for number, option in enumerate(request.options, 1)}
            note(
                "\n".join(
                    [revealed(request.subject), *(f"  {key}  {option}" for key, option in options.items())]
                )
            )
            line = self._read_line("Your answer: ")
            return (
                None
                if line is None
                else cmd.Answer(request.id, "reply" if line else "deny", options.get(line, line))
            )
        note(
            revealed(
                f"{request.tool}: {request.subject}\n{request.diff or ''}".replace("\r\n", "\n").rstrip()
            )
        )
        always = f", a = always {revealed(', '.join(request.always))}" if request.always else ""
        line = self._read_line(f"Allow? [y = yes{always}, n = no] ")
        return None if line is None else cmd.Answer(request.id, _CHOICES.get(line.lower(), "deny"))

    def _read_line(self, question: str) -> str | None:
        """None when a signal came first."""
        import termios

        termios.tcflush(sys.stdin, termios.TCIFLUSH)  # what was typed ahead is no answer to this
        note(question, end="")
        while not self.stopping:
            if select.select([sys.stdin], [], [], _LOOK_EVERY_S)[0]:
                return sys.stdin.buffer.readline().decode(errors="replace").strip()
        return None
