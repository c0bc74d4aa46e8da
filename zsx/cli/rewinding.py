"""`rewind`."""

import sys

from zsx.cli.changes import print_diff
from zsx.cli.opening import opened
from zsx.cli.output import confirm, note, say, say_json, say_table
from zsx.core.errors import Refusal
from zsx.core.figures import plural, short_duration
from zsx.core.text import one_line
from zsx.sessions.rewinding import Conflicts, Prompt, Rewind, What, apply_rewind, plan_rewind, plan_undo
from zsx.sessions.rewinding.applying import require_rest, require_way_on
from zsx.sessions.rewinding.planning import prompts_of, rewindable
from zsx.sessions.views import Json, timestamp
from zsx.store.log import now_ms

_MOST_LISTED = 20
_NOT_COVERED = "What shell commands and MCP tools changed is not covered."


def list_prompts(prefix: str, as_json: bool) -> None:
    with opened() as sessions:
        state = rewindable(sessions, sessions.find(prefix))
        prompts = prompts_of(sessions.log, state)
    if as_json:
        say_json([_prompt_json(prompt) for prompt in prompts])
    elif not prompts:
        note("The conversation has no prompt." + " --undo takes back the last rewind." * bool(state.gaps))
    else:
        now = now_ms()
        rows = [(str(p.number), f"{short_duration(now - p.at)} ago", one_line(p.text, 100)) for p in prompts]
        say_table([("N", "SENT", "PROMPT"), *rows], may_cut=(-1,))
        note(f"`zsx rewind {state.id[:8]} --to N` goes back to before one; --files takes the files along.")


def rewind(
    prefix: str, to: int | None, what: What, conflicts: Conflicts, *, dry_run: bool, yes: bool, as_json: bool
) -> None:
    """With no `to`, it undoes."""
    with opened() as sessions:
        session = sessions.find(prefix)
        if not dry_run:
            require_rest(rewindable(sessions, session))
        plan = plan_undo(sessions, session) if to is None else plan_rewind(sessions, session, to, what)
        written = sum(file.is_written(conflicts) for file in plan.files.restores)
        asks = bool(written) and not (yes or dry_run)
        if (dry_run or plan.what != "conversation") and (asks or not as_json):
            _preview(plan, conflicts, with_diffs=dry_run or (asks and sys.stdin.isatty()), is_result=dry_run)
        try:
            require_way_on(plan, conflicts)
        except Refusal:
            if as_json:
                say_json(_as_json(plan, conflicts, is_applied=False))
            raise
        if asks:
            confirm(
                f"Change {plural(written, 'file')}?",
                "This would change files, and there is no terminal to ask on. Add --yes.",
            )
        if not dry_run:
            done = apply_rewind(sessions, plan, conflicts)
    if as_json:
        say_json(_as_json(plan, conflicts, is_applied=not dry_run))
    elif not dry_run:
        way_back = f" `zsx rewind {session[:8]} --undo` takes that back."
        note(done + way_back * plan.does_anything(conflicts))
        if plan.edited:
            note(f"The files stay as they are: {one_line(', '.join(plan.edited), 200)}")
            note("To take them along, --undo this and repeat it with --files.")
        if plan.prompt and plan.what != "files":
            say(plan.prompt.text)


def _preview(plan: Rewind, conflicts: Conflicts, *, with_diffs: bool, is_result: bool) -> None:
    """What matters most comes last, beside the question."""
    tell, files = say if is_result else note, plan.files

    def section(heading: str, lines: list[str], most: int | None = _MOST_LISTED) -> None:
        if lines:
            more = len(lines) - len(lines[:most])
            tell("\n  ".join([heading, *lines[:most], *([f"and {more:,} more"] if more else [])]))

    for file in files.restores if with_diffs else ():
        print_diff(file.change(), sys.stdout if is_result else sys.stderr)
    for heading, prompts in (("Leaves the conversation:", plan.leaving), ("Comes back:", plan.returning)):
        section(heading, [f"{prompt.number}  {one_line(prompt.text, 100)}" for prompt in prompts])
    if plan.what == "conversation":
        section("Stays changed:", plan.edited)
        return
    lines = []
    for file in files.restores:
        verb = file.action if file.is_written(conflicts) else "skip" if conflicts == "skip" else "conflict"
        lines.append(f"{verb:<8}  {file.name}" + (f" ({file.conflict})" if file.conflict else ""))
    section("Files:", lines or ["None needs to be put back."], None)
    section("Not covered:", [f"{file.name} ({file.reason})" for file in files.uncovered])
    if plan.commands:
        section(f"{_NOT_COVERED} These ran:", [one_line(command, 100) for command in plan.commands])
    else:
        tell(_NOT_COVERED)


def _prompt_json(prompt: Prompt) -> Json:
    return {"number": prompt.number, "seq": prompt.seq, "at": timestamp(prompt.at), "text": prompt.text}


def _as_json(plan: Rewind, conflicts: Conflicts, *, is_applied: bool) -> Json:
    return {
        "session": plan.session,
        "applied": is_applied,
        "what": plan.what,
        "prompt": plan.prompt and _prompt_json(plan.prompt),
        "leaving": [_prompt_json(prompt) for prompt in plan.leaving],
        "returning": [_prompt_json(prompt) for prompt in plan.returning],
        "files": [
            {
                "path": file.name,
                "action": file.action if file.is_written(conflicts) else "skip",
                "conflict": file.conflict,
                "diff": file.change().diff,
            }
            for file in plan.files.restores
        ],
        "not_covered": [{"path": file.name, "reason": file.reason} for file in plan.files.uncovered],
        "commands": plan.commands,
    }
