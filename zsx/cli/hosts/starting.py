"""The session that `run` starts on another machine."""

from zsx.cli.hosts.linked import Linked
from zsx.cli.hosts.relayed import no_folder
from zsx.cli.output import note
from zsx.cli.running import Run
from zsx.core import commands as cmd
from zsx.core.driven import NATIVE, check_terms
from zsx.core.errors import ZsxError
from zsx.core.runtime import SessionRuntime
from zsx.core.text import one_line
from zsx.sessions.inputs import working_folder
from zsx.sessions.machines import calls, command_calls
from zsx.sessions.machines.connection import HostDownError
from zsx.sessions.machines.paths import spellings


def create_there(sessions: Linked, run: Run, prompt: cmd.Prompt) -> SessionRuntime:
    """What `run` leaves open is as that machine's config says."""
    machine, folders = sessions.machine, spellings(run.cwd or working_folder())
    if run.agent and run.agent != NATIVE:
        check_terms(run.agent, prompt.terms)
    if (cwd := sessions.ask(machine, command_calls.existing_folder, folders)) is None:
        raise no_folder(machine.name, folders)
    task = prompt.text if run.worktree else ""
    try:
        state = machine.note(
            machine.call(calls.create, cwd, task, run.model, run.mode, run.agent, "", run.worktree)
        )
    except HostDownError as error:
        raise ZsxError(f"{error} {sessions.known} An empty session may be left there.") from error
    if state.is_driven:
        check_terms(state.agent, prompt.terms)
    if not (run.cwd or state.worktree):
        note(f"Working in {machine.name}:{one_line(state.cwd, 300)}")
    return state
