"""Finding workflows, and making the prompt that runs or resumes one."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from zsx import config
from zsx.agent.configuration import config_owner
from zsx.agent.workflows.checking import checked
from zsx.config.endpoints import require_key, resolve
from zsx.config.folders import Folders
from zsx.config.settings import Settings
from zsx.config.toml_files import ConfigError, read_text, suggestion
from zsx.config.workflow_files import Workflow, parse_workflow
from zsx.core import events as ev
from zsx.core.errands import WorkflowErrand
from zsx.core.errors import UsageError, ZsxError
from zsx.core.runtime import SessionRuntime
from zsx.core.text import clipped, one_line, valid_text
from zsx.sessions.host import Sessions
from zsx.tools.repository import checkout_root, is_checkout
from zsx.tools.workspace import located

RESUMING_TEXT = "/workflow --resume"
_SHIPPED = Path(config.__file__).with_name("shipped_workflows")
_LONGEST_DIFF = 200_000


class Listed(NamedTuple):
    name: str  # what runs it
    origin: str
    path: Path

    def read(self) -> Workflow | ConfigError:
        try:
            return parse_workflow(read_text(self.path), self.path)
        except ConfigError as error:
            return error


def listed(folders: Folders, cwd: Path) -> list[Listed]:
    """The first to have a name keeps it, so a repository cannot put its own in a known one's place."""
    roots = dict.fromkeys((checkout_root(cwd), config_owner(cwd)[0]))
    places = [("user", folders.config / "workflows"), ("shipped", _SHIPPED)]
    places += [("repository", root / ".zsx" / "workflows") for root in roots]
    found: dict[str, Listed] = {}
    for origin, folder in places:
        with suppress(OSError):
            for path in sorted(folder.glob("*.toml")):
                name = str(path) if path.stem in found else path.stem
                found[name] = Listed(name, origin, path)
    return list(found.values())


def errand_of(folders: Folders, cwd: Path, word: str, typed_in: Path) -> WorkflowErrand:
    """`word` is a workflow's name, or a path from `typed_in`."""
    known = {each.name: each.path for each in listed(folders, cwd)}
    path = known.get(word) or located(typed_in, word.replace("\0", ""))
    if not os.path.exists(path):  # noqa: PTH110 - pathlib raises for an overlong name
        advice = "Check the path." if "/" in word or "." in word else suggestion(word[:80], known)
        raise UsageError(f'There is no workflow or file "{one_line(word, 200)}". {advice}')
    return WorkflowErrand(read_text(path), name=one_line(path.stem, 40), path=valid_text(str(path)))


def logged_errand(sessions: Sessions, state: SessionRuntime) -> WorkflowErrand:
    """Of the session's last run."""
    if run := state.workflow:
        for record in sessions.read(state.id, run.seq - 1, run.seq):
            if isinstance(record.event, ev.WorkflowStarted):
                return record.event.errand
    raise UsageError("This session has no workflow to resume. Name one to run.")


def resumed(sessions: Sessions, state: SessionRuntime) -> WorkflowErrand:
    errand, run = logged_errand(sessions, state), state.workflow
    if run and not run.can_resume:
        why = "is still running" if run.outcome is None else "has finished every step"
        raise UsageError(f"The workflow {run.name} {why}, so there is nothing to resume.")
    settings = sessions.settings(Path(state.cwd))
    require_keys(checked(errand, settings), settings)
    return replace(errand, resumes=True)


def killed_run(
    sessions: Sessions, errand: WorkflowErrand, cwd: Path, in_worktree: bool
) -> SessionRuntime | None:
    """The session of the latest run of this file, here and with these inputs, if a crash ended it."""
    runs = []
    for state in sessions.own_runtimes():
        tree = state.worktree
        is_here = (
            tree and Path(tree.repository) == checkout_root(cwd) if in_worktree else state.cwd == str(cwd)
        )
        if is_here and (run := state.workflow) and run.name == errand.name:
            runs.append((run, state))
    for run, state in sorted(runs, key=lambda each: each[0].started_at, reverse=True):
        old = logged_errand(sessions, state)
        if (old.path, old.inputs) == (errand.path, errand.inputs):
            is_untouched = state.outcome == "interrupted" and state.prompted_at <= run.started_at
            return state if run.outcome == "interrupted" and is_untouched and not state.ended_reason else None
    return None


def require_keys(workflow: Workflow, settings: Settings) -> None:
    for model in {step.model for step in workflow.steps.values() if step.model}:
        require_key(resolve(settings, model).provider)


def provider_warning(folders: Folders, cwd: Path, errand: WorkflowErrand, model: str) -> str:
    """To be agreed to, when a file that came with a repository picks a provider other than the session's."""
    path = Path(errand.path)
    if path.parent in (_SHIPPED, folders.config / "workflows"):
        return ""
    is_in_checkout = is_checkout(checkout_root(path.parent))
    if not (is_in_checkout or Path(os.path.realpath(path.parent)).is_relative_to(cwd)):
        return ""
    named = {step.model for step in parse_workflow(errand.source, path).steps.values() if step.model}
    others = sorted(one_line(each, 80) for each in named if each.split("/")[0] != model.split("/")[0])
    return f"The project's workflow {errand.name} sends your code to {', '.join(others)}." if others else ""


def with_diff(
    errand: WorkflowErrand, workflow: Workflow, settings: Settings, cwd: Path, in_worktree: bool
) -> WorkflowErrand:
    """With the uncommitted changes as they are now, if a prompt uses them, but for what may not be read."""
    if not workflow.uses_diff:
        return errand
    from zsx.sessions.changes.checkout import uncommitted
    from zsx.tools.permissions.policy import Policy

    about = f"The workflow {errand.name} works on the uncommitted changes"
    if in_worktree:
        raise UsageError(f"{about}, and a new worktree has none. Run it without one.")
    try:
        changes = uncommitted(str(cwd))
    except ZsxError as error:
        raise UsageError(f"{about}. {error}") from None
    files = Policy(cwd, "plan", [], settings.permissions.deny).without_denied(changes.files, changes.root)
    diffs = [file.diff or f"{file.path}: {file.note or file.status}\n" for file in files]
    if not diffs:
        raise UsageError(f"{about}, and there are none in {changes.root}. Change something first.")
    return replace(errand, diff=clipped(valid_text("".join(diffs)), _LONGEST_DIFF))


def prompt_text(errand: WorkflowErrand, word: str) -> str:
    """What the transcript shows. It is the app's command too, so a queued run can be edited."""
    name = f'"{word}"' if " " in word else word
    return " ".join(["/workflow", name, *(f"{key}={value}" for key, value in errand.inputs.items())])


def first_word(text: str) -> tuple[str, str]:
    """A name or a path, which may be in quotes, and the rest."""
    word = re.match(r'"([^"]+)"|\S*', text)
    assert word
    return word[1] or word[0], text[word.end() :]
