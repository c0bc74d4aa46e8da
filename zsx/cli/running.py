"""`run`: one turn without the app."""

import sys
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from zsx.agent.options import WorkerOptions
from zsx.cli.attending import Attendant
from zsx.cli.browsing import totals
from zsx.cli.driving import exit_status, prepare, read_prompt
from zsx.cli.output import note, say, say_json, working_folder
from zsx.config.folders import Folders
from zsx.core import commands as cmd
from zsx.core.errors import UsageError
from zsx.core.values import Mode, Terms
from zsx.sessions import views
from zsx.sessions.host import Sessions


class Run(NamedTuple):
    prompt: str
    session: str | None
    model: str | None
    cwd: Path | None
    mode: Mode | None
    max_steps: int | None
    max_cost: float | None
    detach: bool
    as_json: bool
    events: bool


def run_turn(run: Run) -> int:
    if run.as_json and run.events:
        raise UsageError("--json and --events both write to stdout. Give one of them.")
    if run.detach and run.events:
        raise UsageError("--detach returns at once, so it has no events. Use `zsx log ID --follow --json`.")
    if run.max_cost is not None and not 0 < run.max_cost < 1e9:
        raise UsageError("--max-cost must be a number of dollars above 0.")
    can_ask = run.detach or (run.prompt != "-" and sys.stdin.isatty() and sys.stderr.isatty())
    prompt = cmd.Prompt(read_prompt(run.prompt), Terms(can_ask, run.detach, run.max_steps, run.max_cost))
    options = WorkerOptions(is_detached=run.detach, outlast_turn=run.detach)
    with closing(Sessions(Folders.from_environment(), options)) as sessions:
        session = _continued(sessions, run) if run.session is not None else _started(sessions, run)
        return (_detached if run.detach else _attended)(sessions, session, prompt, run)


def _detached(sessions: Sessions, session: str, prompt: cmd.Prompt, run: Run) -> int:
    state = sessions.runtime(session, sessions.send(session, prompt).wait())
    if run.as_json:
        say_json(views.detail(state, sessions.records(state)))
    else:
        say(session)
        note(
            f"It runs in the background. `zsx open {session[:8]}` shows it, and `zsx wait {session[:8]}` waits."
        )
    return 0


def _attended(sessions: Sessions, session: str, prompt: cmd.Prompt, run: Run) -> int:
    attendant = Attendant(sessions, session, "events" if run.events else "quiet" if run.as_json else "words")
    state = sessions.runtime(session, attendant.attend(prompt))
    sessions.mark_read(session)
    if run.as_json:
        say_json(views.detail(state, sessions.records(state)))
    note(f"session {session} · {totals(state)}")
    return 130 if attendant.stopping else exit_status(state)


def _started(sessions: Sessions, run: Run) -> str:
    settings = sessions.settings()
    if not (model := run.model or settings.model):
        raise UsageError("No model is set. Pass --model PROVIDER/MODEL, or run `zsx` to pick one.")
    return sessions.create(working_folder(run.cwd), model, run.mode or settings.mode)


def _continued(sessions: Sessions, run: Run) -> str:
    state = sessions.runtime(sessions.find(run.session or ""))
    if run.cwd and not state.is_watched and str(working_folder(run.cwd)) != state.cwd:
        raise UsageError(f"That session works in {state.cwd}. Leave out --cwd, or start a new session.")
    prepare(sessions, state, run.model, run.mode)
    return state.id
