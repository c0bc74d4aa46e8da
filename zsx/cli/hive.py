"""`hive`: one hive without the app."""

from pathlib import Path

from zsx.cli.driving import read_prompt
from zsx.cli.opening import opened
from zsx.cli.running import NO_MODEL, Run, check_options, run_turn
from zsx.config.hive import lineup
from zsx.core.errands import HiveErrand
from zsx.core.errors import UsageError
from zsx.core.runtime import SessionRuntime
from zsx.sessions.host import Sessions
from zsx.sessions.inputs import working_folder
from zsx.sessions.refusals import refuse_driven, refuse_watched


def ask_hive(run: Run, errand: HiveErrand) -> int:
    check_options(run)
    question = read_prompt(run.prompt)
    with opened() as sessions:
        session = _ready_session(sessions, run, errand)
        status = run_turn(run._replace(prompt=question, session=session, errand=errand))
        hive = sessions.runtime(session).hive
    if status or run.detach or hive is None or hive.status == "converged":
        return status
    return 3


def _ready_session(sessions: Sessions, run: Run, errand: HiveErrand) -> str:
    """Nothing is made until the numbers, the models and their keys are known to be sound."""
    if run.session is None:
        state = SessionRuntime("", cwd=str(working_folder(run.cwd)))
    else:
        refuse_watched(state := sessions.runtime(sessions.find(run.session)))
        refuse_driven(state, "run a hive or a workflow in it")
    settings = sessions.settings(Path(state.cwd))
    model = state.model or next(filter(None, (*errand.models, settings.model, *settings.hive.models)), "")
    models = lineup(settings.hive, errand, model).models
    if not model and not errand.models:
        raise UsageError(NO_MODEL)
    for each in dict.fromkeys(models):
        if not each:
            raise UsageError("--model is empty. Give PROVIDER/MODEL.")
        sessions.check_ready(state, each)
    return state.id or sessions.create(Path(state.cwd), model, settings.mode)
