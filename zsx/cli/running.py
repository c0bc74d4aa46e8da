"""`run`: one turn without the app."""

import sys
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from zsx.agent.configuration import layers_at
from zsx.agent.options import WorkerOptions
from zsx.cli.attending import Attendant
from zsx.cli.describing import exit_status, say_detail, short_id, totals
from zsx.cli.driving import EffortChoice, prepare, read_prompt, set_effort
from zsx.cli.hosts.choice import chosen
from zsx.cli.opening import opened
from zsx.cli.output import note, say, warn
from zsx.config.agents import acp_agents
from zsx.config.settings import Settings
from zsx.core import commands as cmd
from zsx.core.driven import NATIVE, check_terms
from zsx.core.errands import Errand
from zsx.core.errors import UsageError
from zsx.core.runtime import SessionRuntime
from zsx.core.values import Mode, Terms
from zsx.sessions.host import Sessions
from zsx.sessions.inputs import working_folder

NO_MODEL = "No model is set. Pass --model PROVIDER/MODEL, or run `zsx` to pick one."


class Run(NamedTuple):
    prompt: str
    session: str | None = None
    model: str | None = None
    cwd: Path | None = None
    mode: Mode | None = None
    max_steps: int | None = None
    max_cost: float | None = None
    worktree: bool = False
    detach: bool = False
    as_json: bool = False
    events: bool = False
    effort: EffortChoice | None = None
    errand: Errand | None = None
    agent: str | None = None


def check_options(run: Run) -> None:
    if run.as_json and run.events:
        raise UsageError("--json and --events both write to stdout. Give one of them.")
    if run.detach and run.events:
        raise UsageError("--detach returns at once, so it has no events. Use `zsx log ID --follow --json`.")
    if run.worktree and run.session is not None:
        raise UsageError("--worktree is for a new session, and --session continues one. Give one of them.")
    if run.max_cost is not None and not 0 < run.max_cost < 1e9:
        raise UsageError("--max-cost must be a number of dollars above 0.")


def run_turn(run: Run) -> int:
    check_options(run)
    can_ask = run.detach or (run.prompt != "-" and sys.stdin.isatty() and sys.stderr.isatty())
    prompt = cmd.Prompt(
        read_prompt(run.prompt), Terms(can_ask, run.detach, run.max_steps, run.max_cost, run.errand)
    )
    with opened(WorkerOptions(is_detached=run.detach, outlast_turn=run.detach)) as sessions:
        before = (
            _continued(sessions, run, prompt) if run.session is not None else _started(sessions, run, prompt)
        )
        set_effort(sessions, before, run.effort)
        if run.detach:
            return _detached(sessions, before.id, prompt, run)
        return _attended(sessions, before, prompt, run)


def _detached(sessions: Sessions, session: str, prompt: cmd.Prompt, run: Run) -> int:
    state = sessions.runtime(session, sessions.send(session, prompt).wait())
    if run.as_json:
        say_detail(sessions, state)
    else:
        say(session)
        id = short_id(state)
        note(f"It runs in the background. `zsx open {id}` shows it, and `zsx wait {id}` waits.")
    return 0


def _attended(sessions: Sessions, before: SessionRuntime, prompt: cmd.Prompt, run: Run) -> int:
    session = before.id
    attendant = Attendant(sessions, session, "events" if run.events else "quiet" if run.as_json else "words")
    seq = attendant.attend(prompt, before.seq)
    sessions.mark_read(session)
    state = sessions.runtime(session)
    if state.seq > seq + 1:  # it has gone on with another client's work
        state = sessions.runtime(session, seq)
    if run.as_json:
        say_detail(sessions, state)
    note(f"session {session} · {totals(state)}")
    return 130 if attendant.stopping else exit_status(state)


def _started(sessions: Sessions, run: Run, prompt: cmd.Prompt) -> SessionRuntime:
    """Like `_continued`, it gives the session as it stood before this run."""
    if chosen.linked:
        from zsx.cli.hosts.starting import create_there

        state = create_there(chosen.linked, run, prompt)
    else:
        state = _create(sessions, run, prompt)
    if state.worktree:
        note(f"Working on the branch {state.worktree.branch}, in {state.cwd}")
        for warning in state.warnings:
            warn(warning)
    return SessionRuntime(state.id)


def _create(sessions: Sessions, run: Run, prompt: cmd.Prompt) -> SessionRuntime:
    settings = _settings(sessions, run, cwd := working_folder(run.cwd))
    agent = NATIVE if run.errand else settings.agent if run.agent is None else run.agent
    model = run.model or (settings.model if agent == NATIVE else None) or ""
    if agent != NATIVE:
        check_terms(agent, prompt.terms)
    elif not model:
        raise UsageError(NO_MODEL)
    mode = run.mode or settings.mode
    if not run.worktree:
        return SessionRuntime(sessions.create(cwd, model, mode, agent=agent))
    from zsx.sessions.worktrees.making import create_in_worktree

    return sessions.runtime(create_in_worktree(sessions, cwd, model, mode, prompt.text, agent=agent))


def _continued(sessions: Sessions, run: Run, prompt: cmd.Prompt) -> SessionRuntime:
    state = sessions.runtime(sessions.find(run.session or ""))
    if (
        run.cwd
        and not state.is_watched
        and str(run.cwd if state.host else working_folder(run.cwd)) != state.cwd
    ):
        raise UsageError(f"That session works in {state.cwd}. Leave out --cwd, or start a new session.")
    if run.agent not in (None, state.agent):
        raise UsageError(f"That session's agent is {state.agent}. Leave out --agent, or start a new session.")
    if state.is_driven:
        check_terms(state.agent, prompt.terms)
    if not (state.is_watched or state.host):
        _settings(sessions, run, Path(state.cwd), state.warnings)
    prepare(sessions, state, run.model, run.mode)
    return state


def _settings(sessions: Sessions, run: Run, cwd: Path, said: Collection[str] = ()) -> Settings:
    """Says what waits for trust, unless the turn's own warning is about to be printed."""
    layers = layers_at(sessions.folders, cwd)
    is_narrated = not (run.detach or run.as_json or run.events or layers.warning in said)
    cannot_start = not (run.model or layers.settings.model or run.session)
    cannot_start |= run.agent not in (None, NATIVE, *acp_agents(layers.settings.agents))
    if layers.waiting and (cannot_start or not is_narrated):
        note(layers.warning)
    return layers.settings
