"""`workflow`: whatever can be refused is refused before a session is made."""

from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import replace

from zsx.agent.workflows.checking import checked
from zsx.cli.opening import opened
from zsx.cli.output import confirm, note, say, say_json, say_table
from zsx.cli.running import Run, run_turn
from zsx.config.workflow_files import Workflow
from zsx.core.errors import UsageError
from zsx.core.figures import plural
from zsx.core.text import one_line, valid_text
from zsx.sessions import workflows
from zsx.sessions.host import Sessions
from zsx.sessions.inputs import working_folder
from zsx.sessions.refusals import refuse_driven


class Wanted(NamedTuple):
    name: str | None
    inputs: list[str]
    check: bool
    resume: str | None
    fresh: bool
    yes: bool


def workflow_command(wanted: Wanted, run: Run) -> int:
    with opened() as sessions:
        if wanted.resume is not None:
            run = _resuming(sessions, wanted, run)
        elif wanted.name is not None:
            run = _starting(sessions, wanted, wanted.name, run)
        elif wanted.inputs or wanted.check or wanted.fresh or run.session is not None:
            raise UsageError("Name a workflow or its file, or give --resume ID. `zsx workflow` lists them.")
        else:
            _list(sessions, run)
    return run_turn(run) if run.errand else 0


def _resuming(sessions: Sessions, wanted: Wanted, run: Run) -> Run:
    if wanted.name or wanted.inputs or wanted.check or wanted.fresh or run.session or run.worktree:
        raise UsageError("--resume goes on with a run as it was. To change it, give FILE and --session ID.")
    state = sessions.runtime(sessions.find(wanted.resume or ""))
    errand = workflows.resumed(sessions, state)
    return run._replace(prompt=workflows.RESUMING_TEXT, session=state.id, errand=errand)


def _starting(sessions: Sessions, wanted: Wanted, name: str, run: Run) -> Run:
    state = None if run.session is None else sessions.runtime(sessions.find(run.session))
    if state:
        refuse_driven(state, "run a hive or a workflow in it")
    cwd = Path(state.cwd) if state else working_folder(run.cwd)
    errand = workflows.errand_of(sessions.folders, cwd, name, working_folder())
    workflow = checked(errand, settings := sessions.settings(cwd))
    inputs = dict(map(_input, wanted.inputs))
    if state and state.workflow and state.workflow.name == errand.name and not wanted.fresh:
        earlier = workflows.logged_errand(sessions, state).inputs
        inputs = {key: value for key, value in earlier.items() if key in workflow.inputs} | inputs
        errand = replace(errand, resumes=True)
    if wanted.check:
        workflow.with_defaults(dict.fromkeys(workflow.missing(inputs), "?") | inputs)
        _describe(errand.name, errand.path, workflow, run.as_json)
        return run
    workflow.with_defaults(inputs)
    workflows.require_keys(workflow, settings)
    errand = replace(errand, inputs=inputs)
    model = run.model or (state.model if state else settings.model)
    if (
        model
        and not wanted.yes
        and (warning := workflows.provider_warning(sessions.folders, cwd, errand, model))
    ):
        confirm(f"{warning} Go on?", f"{warning} Give --yes to allow that.")
    if not (state or wanted.fresh) and (killed := workflows.killed_run(sessions, errand, cwd, run.worktree)):
        note(f"Resuming the run that was killed in session {killed.id[:8]}. --fresh starts over.")
        errand = replace(errand, resumes=True, diff=workflows.logged_errand(sessions, killed).diff)
        # The mode is this call's, which may be stricter than the killed one's.
        mode, cwd = run.mode or settings.mode, Path(killed.cwd)
        run = run._replace(session=killed.id, cwd=None, worktree=False, mode=mode, model=model)
    if not errand.diff:
        errand = workflows.with_diff(errand, workflow, settings, cwd, run.worktree)
    return run._replace(prompt=workflows.prompt_text(errand, valid_text(name)), errand=errand)


def _input(given: str) -> tuple[str, str]:
    name, equals, value = valid_text(given).partition("=")
    if not equals:
        raise UsageError(f'--input takes NAME=VALUE, not "{one_line(given, 40)}".')
    return name.strip(), value


def _as_json(workflow: Workflow) -> dict[str, Any]:
    inputs, steps = workflow.inputs.items(), workflow.steps.items()
    return {
        "description": workflow.description,
        "inputs": [{"name": key, "description": it.description, "default": it.default} for key, it in inputs],
        "steps": [{"name": key, "role": it.role, "model": it.model, "needs": it.needs} for key, it in steps],
    }


def _describe(name: str, path: str, workflow: Workflow, as_json: bool) -> None:
    if as_json:
        say_json({"name": name, "path": path, **_as_json(workflow)})
        return
    say(f"{name} is sound: {plural(len(workflow.steps), 'step')}.")
    rows = [
        (key, step.role, one_line(step.model or "–"), ", ".join(step.needs) or "–")
        for key, step in workflow.steps.items()
    ]
    say_table([("STEP", "ROLE", "MODEL", "NEEDS"), *rows])


def _list(sessions: Sessions, run: Run) -> None:
    rows, data = [("NAME", "FROM", "INPUTS", "ABOUT")], []
    for each in workflows.listed(sessions.folders, working_folder(run.cwd)):
        read = each.read()
        workflow, error = (read, None) if isinstance(read, Workflow) else (Workflow({}), str(read))
        inputs = " ".join(key if it.default is None else f"[{key}]" for key, it in workflow.inputs.items())
        rows.append((one_line(each.name), each.origin, inputs, one_line(error or workflow.description)))
        place = {"name": each.name, "origin": each.origin, "path": str(each.path), "error": error}
        data.append(place | _as_json(workflow))
    if run.as_json:
        say_json(data)
    else:
        say_table(rows)
