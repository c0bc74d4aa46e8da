"""`findings`."""

from zsx.cli.opening import opened
from zsx.cli.output import note, say, say_json
from zsx.core import commands as cmd
from zsx.core.errors import UsageError
from zsx.core.figures import plural
from zsx.core.reviews import Finding, Reviews, prompt_of
from zsx.core.text import one_line
from zsx.sessions import views
from zsx.sessions.reviewing import handing_over, holder_of


def use_findings(
    prefix: str, names: list[str], send: bool, dismiss: bool, all_too: bool, as_json: bool
) -> None:
    if send + dismiss + all_too > 1:
        raise UsageError("Give only one of --send, --dismiss and --all.")
    with opened() as sessions:
        state = sessions.runtime(sessions.find(prefix))
        holder = holder_of(sessions, state)
        chosen = _chosen(holder.reviews, names, all_too)
        ids = tuple(each.id for each in chosen)
        if ids and (send or dismiss):
            commands: list[tuple[str, cmd.Command]]
            commands = [(holder.id, cmd.MarkFindings(ids, "sent" if send else "dismissed"))]
            if send and not state.is_watched:
                if all(each.state == "sent" for each in chosen):
                    raise UsageError(f"The agent has been sent {', '.join(ids)} already.")
                sessions.check_ready(state)
                commands = handing_over(state, chosen)
            for session, command in commands:
                sessions.send(session, command).wait()
            chosen = sessions.runtime(holder.id).reviews.named(ids)
        agent = sessions.agent_label(state.agent) if state.is_watched else ""
    if as_json:
        say_json(views.findings(chosen))
    elif not chosen:
        note(f"No finding is open. `zsx review {state.id[:8]}` reviews the session's edits.")
    elif send and agent:
        say(prompt_of(chosen))
        note(
            f"zsx only watches this session. Paste that into {agent}, or go on here: `zsx fork {state.id[:8]}`."
        )
    elif send or dismiss:
        say(f"{'Sent' if send else 'Dismissed'} {plural(len(chosen), 'finding')}: {', '.join(ids)}")
    else:
        for each in chosen:
            say(f"{each.text} [{each.id}{f', {each.state}' * (each.state != 'open')}]")


def _chosen(reviews: Reviews, names: list[str], all_too: bool) -> list[Finding]:
    if unknown := set(names) - {each.id for each in reviews.findings}:
        raise UsageError(f'The session has no finding "{one_line(min(unknown), 40)}". --all lists them.')
    return reviews.named(names) if names else reviews.findings if all_too else reviews.open
