"""What cannot be done to a subagent, or to a session of another agent, and what to do instead."""

from zsx.core import commands as cmd
from zsx.core.errors import UsageError
from zsx.core.runtime import SessionRuntime
from zsx.store.checkpoints import load_runtime
from zsx.store.log import Log

_ATTACH = "Do that in its own interface: `zsx attach {id}`."
_INSTEAD = {
    "rewind it": "Go on from an earlier point in a fork: `zsx fork {id} --at SEQ`.",
    "compact it": "Send it the agent's own command, such as /compact.",
    "repair it": "Send a prompt, which resumes it, or go on in zsx with a fork: `zsx fork {id}`.",
    "run a hive or a workflow in it": "Go on in zsx with a fork: `zsx fork {id}`.",
    "set its effort": _ATTACH,
    "run a shell command in it": "Ask the agent to run it, or use your own terminal.",
    "stop a job or a subagent of it": "Ask the agent to, or end all of its work: `zsx stop {id} --jobs`.",
    "save an “always” of it": "Leave out --save: {agent} keeps its own rules.",
    "set its model": _ATTACH,
    "set its mode": _ATTACH,
}


def refuse_subagent(state: SessionRuntime, verb: str) -> None:
    """`verb` starts the advice, as in "Fork"."""
    if state.owner:
        raise UsageError(f"{state.id} is a subagent. {verb} its session, {state.owner}.")


def refuse_watched(state: SessionRuntime) -> None:
    if state.is_watched:
        raise UsageError(
            f"zsx only watches this {state.agent} session. Write to it in {state.agent}'s own terminal,"
            f" or go on in zsx with a fork: `zsx fork {state.id[:8]}`."
        )


def refuse_driven(state: SessionRuntime, deed: str) -> None:
    if state.is_driven:
        instead = _INSTEAD[deed].format(id=state.id[:8], agent=state.agent)
        raise UsageError(f"{state.agent} runs this session, so zsx cannot {deed}. {instead}")


def check_command(log: Log, state: SessionRuntime, command: cmd.Command) -> None:
    """Before it is sent: without a worker, some would be logged and never honoured."""
    match command:
        case cmd.Compact():
            refuse_driven(state, "compact it")
        case cmd.Prompt(terms=terms) if terms.errand:
            refuse_driven(state, "run a hive or a workflow in it")
        case cmd.SetEffort() if state.kind == "pane":
            refuse_driven(state, "set its effort")
        case cmd.RunShell():
            refuse_driven(state, "run a shell command in it")
        case cmd.KillJob(id) | cmd.StopSubagent(id) if (
            state.is_driven and id not in load_runtime(log, state.id).jobs
        ):
            refuse_driven(state, "stop a job or a subagent of it")
        case cmd.SetModel() if state.kind == "pane":
            refuse_driven(state, "set its model")
        case cmd.SetMode() | cmd.SetAgentMode() if state.kind == "pane":
            refuse_driven(state, "set its mode")
