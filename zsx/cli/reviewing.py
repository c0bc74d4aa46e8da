"""`review`."""

import signal
import time
from math import inf

from zsx.cli.opening import opened
from zsx.cli.output import note, say, say_json
from zsx.core import commands as cmd
from zsx.core import events as ev
from zsx.core.figures import plural, short_cost
from zsx.core.reviews import Finding
from zsx.core.runtime import SessionRuntime, Subagent
from zsx.sessions import views
from zsx.sessions.event_queue import Resting
from zsx.sessions.following import Tail
from zsx.sessions.host import Sessions
from zsx.sessions.reviewing import NO_CHANGES, order_of, start_review

_LOOK_EVERY_S = 0.05
_STOPPING_S = 4
_EXIT_STATUS = {"finished": 0, "failed": 1, "stopped": 130}


def review_session(prefix: str, model: str, as_json: bool) -> int:
    with opened() as sessions:
        state = sessions.runtime(sessions.find(prefix))
        if (order := order_of(sessions, state, model)) is None:
            if as_json:
                say_json(_as_json(state, "no_changes", NO_CHANGES, [], None, None))
            else:
                note(NO_CHANGES)
            return 0
        signals: list[int] = []
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda number, _: signals.append(number))
        delivery = start_review(sessions, state, order)
        holder = sessions.runtime(delivery.session, delivery.wait())
        review = next(each for each in holder.active_subagents if each.is_auto_review)
        note(f"Reviewing with {review.model}…")
        ended = _wait(sessions, holder, review.id, signals)
        holder = sessions.runtime(holder.id)
    status = "finished" if not ended.failed else "stopped" if signals else "failed"
    kept, review = (
        {each.gist: each for each in holder.reviews.findings},
        holder.subagents.get(review.id, review),
    )
    findings = [kept.get(each.gist, each) for each in ended.findings]
    if as_json:
        say_json(_as_json(state, status, ended.detail, findings, holder.id, review))
        return _EXIT_STATUS[status]
    for finding in findings:
        say(finding.text)
    if ended.detail:
        note(ended.detail)
    if not ended.failed:
        where = f", counted in session {holder.id}" * (holder.id != state.id)
        note(
            f"{plural(len(findings), 'finding') if findings else 'No findings'} · {short_cost(review.usage)}{where}"
        )
    if findings:
        note(f"`zsx findings {state.id[:8]} --send` hands them to the agent, and --dismiss drops them.")
    return _EXIT_STATUS[status]


def _wait(sessions: Sessions, holder: SessionRuntime, review: str, signals: list[int]) -> ev.ReviewEnded:
    tail, give_up_at = Tail(sessions, holder.id, holder.seq), inf
    while time.monotonic() < give_up_at:
        if signals and give_up_at == inf:
            give_up_at = time.monotonic() + _STOPPING_S
            sessions.send(holder.id, cmd.StopSubagent(review))
        for item in tail.take(_LOOK_EVERY_S):
            match item:
                case ev.Record(event=ev.ReviewEnded() as ended):
                    return ended
                case Resting(is_gone=True) if item.seq >= holder.seq:
                    return ev.ReviewEnded(
                        0, failed=True, detail="zsx stopped unexpectedly during the review."
                    )
    return ev.ReviewEnded(0, failed=True, detail="The review has been told to stop, but has not answered.")


def _as_json(
    state: SessionRuntime,
    status: str,
    detail: str,
    findings: list[Finding],
    counted_in: str | None,
    review: Subagent | None,
) -> views.Json:
    return {
        "session": state.id,
        "status": status,
        "detail": detail,
        "findings": views.findings(findings),
        "model": review and review.model,
        "usage": review and views.spent(review.usage),
        "counted_in": counted_in,
    }
