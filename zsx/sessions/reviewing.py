"""Asking for a review of any session.

Another agent's session, watched or driven, has no model of zsx's. Its reviews run in a native session, its
reviewer, which keeps their findings and counts their cost.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from zsx.core import commands as cmd
from zsx.core import events as ev
from zsx.core.errors import UsageError
from zsx.core.reviews import Change, Finding, change_of, prompt_of, reviewer_id
from zsx.core.runtime import SessionRuntime
from zsx.core.text import one_line
from zsx.sessions.changes.edits import own_edits
from zsx.sessions.host import Sessions
from zsx.sessions.refusals import refuse_subagent
from zsx.tools.permissions.policy import Policy

if TYPE_CHECKING:
    from zsx.sessions.workers.delivery import Delivery

NO_CHANGES = "There is nothing to review: the session's edit tools have changed no file that may be read."


def holder_of(sessions: Sessions, state: SessionRuntime) -> SessionRuntime:
    """The session that keeps this one's findings."""
    refuse_subagent(state, "Give")
    reviewer = reviewer_id(state.id)
    return sessions.runtime(reviewer) if not state.is_native and sessions.is_own(reviewer) else state


def order_of(sessions: Sessions, state: SessionRuntime, model: str = "") -> cmd.Review | None:
    """None if there is nothing to review. It blocks, so call it off the UI's thread."""
    holder_of(sessions, state)
    if not Path(state.cwd).is_absolute():
        raise UsageError("The session does not say which folder it worked in, so it cannot be reviewed.")
    if not (change := _all_changes(sessions, state)):
        return None
    if not state.is_native:
        settings = sessions.settings(Path(state.cwd))
        if not (model := model or settings.review.model or settings.model or ""):
            raise UsageError("No model is set to review with. Name one, or set review.model in config.toml.")
        sessions.check_model(model, Path(state.cwd))
    return cmd.Review(change, model, is_foreign=not state.is_native)


def start_review(sessions: Sessions, state: SessionRuntime, order: cmd.Review) -> "Delivery":
    if state.is_native:
        return sessions.send(state.id, order)
    if not sessions.is_own(reviewer := reviewer_id(state.id)):
        title, agent = one_line(state.title, 150) or "untitled", sessions.agent_label(state.agent)
        about = f"The reviews of the {agent} session {state.id[:8]} run here, and their cost counts here."
        opening = ev.SessionStarted(state.cwd, order.model, title=f"Review: {title}")
        for record in sessions.log.append(reviewer, [opening, ev.SystemNote("notice", about)], if_head=0):
            sessions.queue.put(record)
    return sessions.send(reviewer, order)


def handing_over(state: SessionRuntime, findings: Sequence[Finding]) -> list[tuple[str, cmd.Command]]:
    """The commands that make a prompt of those not yet sent, each with the session that it goes to."""
    unsent = [each for each in findings if each.state != "sent"]
    ids = tuple(each.id for each in unsent)
    if state.is_native or not unsent:
        return [(state.id, cmd.SendFindings(ids))] if unsent else []
    return [(state.id, cmd.Prompt(prompt_of(unsent))), (reviewer_id(state.id), cmd.MarkFindings(ids, "sent"))]


def _all_changes(sessions: Sessions, state: SessionRuntime) -> Change | None:
    policy = Policy(Path(state.cwd), "plan", (), sessions.settings(Path(state.cwd)).permissions.deny)
    files = policy.without_denied(own_edits(sessions, state).files)
    events = (record.event for record in sessions.records(state)) if files else ()
    prompts = [event.text for event in events if isinstance(event, ev.UserMessage)]
    return change_of(prompts, [(file.path, file.diff) for file in files])
