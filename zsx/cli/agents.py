"""`agents` and `continue`."""

from zsx.agent.configuration import settings_near
from zsx.cli.describing import say_detail
from zsx.cli.driving import prepare, read_prompt
from zsx.cli.opening import opened
from zsx.cli.output import note, say, say_json, say_table
from zsx.cli.running import Run, run_turn
from zsx.config.folders import Folders
from zsx.core.text import one_line
from zsx.core.values import Mode
from zsx.sessions.agents import KnownAgent, continue_session, known_agents
from zsx.sessions.views import Json


def list_agents(as_json: bool) -> None:
    settings = settings_near(Folders.from_environment())
    agents = known_agents(settings)
    if as_json:
        say_json([_as_json(agent) | {"default": agent.name == settings.agent} for agent in agents])
        return
    rows = [
        [
            "✓" if agent.is_installed else "·",
            agent.name + " (default)" * (agent.name == settings.agent),
            one_line(agent.label, 30),
            one_line(_how(agent)),
        ]
        for agent in agents
    ]
    say_table(rows)
    note("Start one with `zsx run --agent NAME PROMPT`.")
    note("Add any that speaks ACP with `zsx config set agents.NAME.command PROGRAM`.")


def _as_json(agent: KnownAgent) -> Json:
    return {
        "name": agent.name,
        "label": agent.label,
        "installed": agent.is_installed,
        "how_to_get": agent.how_to_get or None,
        "command": agent.command,
    }


def _how(agent: KnownAgent) -> str:
    if agent.is_installed:
        return " ".join(agent.command) or "built in"
    return agent.how_to_get or f"{agent.command[0]} was not found"


def go_on(
    prefix: str, prompt: str | None, model: str | None, mode: Mode | None, detach: bool, as_json: bool
) -> int:
    if prompt is not None:
        prompt = read_prompt(prompt)
    with opened() as sessions:
        session = continue_session(sessions, sessions.runtime(sessions.find(prefix)))
        if prompt is None:
            prepare(sessions, sessions.runtime(session), model, mode)
            if as_json:
                say_detail(sessions, sessions.runtime(session))
            else:
                say(session)
                note(f"It is ready for a prompt: `zsx open {session[:8]}`, or `zsx send {session[:8]} TEXT`.")
            return 0
    return run_turn(Run(prompt, session, model, mode=mode, detach=detach, as_json=as_json))
