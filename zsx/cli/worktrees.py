"""`worktree ls` and `worktree rm`."""

import os

import msgspec

from zsx.cli.opening import opened
from zsx.cli.output import confirm, note, say, say_json, say_table, warn
from zsx.core.errors import UsageError, ZsxError
from zsx.core.text import one_line
from zsx.sessions.host import Sessions
from zsx.sessions.views import Json, timestamp
from zsx.sessions.worktrees.records import Made, all_made, unreadable
from zsx.sessions.worktrees.removing import plan_removal, remove_worktree
from zsx.sessions.worktrees.risks import Risks, find_risks
from zsx.sessions.worktrees.wording import in_brief, in_full

_FILES_SHOWN = 40


def list_worktrees(as_json: bool) -> None:
    with opened() as sessions:
        found = [(made, _risks_or_problem(made)) for made in all_made(sessions.folders)]
        described = [_as_json(sessions, made, risks) for made, risks in found]
    for path in unreadable(sessions.folders):
        warn(f"{path} cannot be read, so zsx leaves its worktree alone. `git worktree list` shows that.")
    if as_json:
        say_json(described)
    elif not found:
        note("No worktrees. `zsx --worktree` and `zsx run --worktree PROMPT` make one.")
    else:
        rows = [
            (made.session[:8], each["status"], each["branch"], _work(risks), one_line(each["path"], 4096))
            for (made, risks), each in zip(found, described, strict=True)
        ]
        say_table([("ID", "STATUS", "BRANCH", "WORK", "FOLDER"), *rows])
        for made, risks in found:
            if isinstance(risks, str):
                note(f"{made.session[:8]}: {risks}")


def remove(prefix: str, yes: bool, as_json: bool) -> None:
    with opened() as sessions:
        plan = plan_removal(sessions, _session(sessions, prefix))
        if plan.needs_yes:
            note(f"The worktree {plan.made.worktree.path}")
            if plan.is_at_work:
                note("Its session is at work, and is stopped first.")
            for heading, lines in in_full(plan.risks, _FILES_SHOWN):
                note("\n  ".join([f"{heading}:", *lines]))
            if not yes:
                confirm("Remove it?", "Nothing was removed: there is no terminal to ask on. Add --yes.")
        removal = remove_worktree(sessions, plan)
        if as_json:
            after = {"exists": False, "kept_branches": removal.kept_branches}
            say_json(_as_json(sessions, plan.made, removal.risks) | after)
        else:
            say(str(removal))
        if sessions.is_own(plan.made.session):
            note(f"A new prompt to its session works in {sessions.runtime(plan.made.session).cwd}.")


def _session(sessions: Sessions, prefix: str) -> str:
    """By its id, or by its worktree's branch or folder. It may have been deleted."""
    every = all_made(sessions.folders)
    if named := [made for made in every if prefix.rstrip("/") in (made.worktree.branch, made.worktree.path)]:
        if len(named) > 1:
            raise UsageError(f"Several worktrees are on {prefix}. Give an id from `zsx worktree ls`.")
        return named[0].session
    matches = {made.session for made in every if made.session.startswith(prefix)}
    if not prefix or not matches:
        return sessions.find(prefix)
    matches.update(sessions.log.ids_starting_with(prefix))
    if len(matches) > 1:
        raise UsageError(f'"{prefix}" could be {", ".join(sorted(matches)[:5])}. Give more of the id.')
    return matches.pop()


def _risks_or_problem(made: Made) -> Risks | str:
    try:
        return find_risks(made)
    except ZsxError as error:
        return str(error)


def _work(risks: Risks | str) -> str:
    if isinstance(risks, str):
        return "unknown"
    return ", ".join(filter(None, ["" if risks.exists else "folder gone", in_brief(risks)])) or "none"


def _as_json(sessions: Sessions, made: Made, risks: Risks | str) -> Json:
    state = sessions.runtime(made.session) if sessions.is_own(made.session) else None
    return {
        "session": made.session,
        "title": (state and state.title) or made.title,
        "status": state.status if state else "deleted",
        **msgspec.to_builtins(made.worktree),
        "created_at": timestamp(made.at),
        "exists": os.path.lexists(made.worktree.path),
        "has_work": isinstance(risks, str) or bool(risks.work),
        "problem": risks if isinstance(risks, str) else None,
        "work": None if isinstance(risks, str) else _work_as_json(risks),
    }


def _work_as_json(risks: Risks) -> Json:
    return {
        "files": [{"path": file.path, "state": file.state} for file in risks.files],
        "commits": [
            {"branch": place or None, "tip": tip, "count": count} for place, tip, count in risks.commits
        ],
        "submodules": [{"path": place, "tip": tip, "count": count} for place, tip, count in risks.submodules],
        "operation": risks.operation,
        "ignored": risks.ignored,
    }
