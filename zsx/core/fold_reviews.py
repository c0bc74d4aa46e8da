"""The fold's rules for reviews and their findings."""

from msgspec.structs import replace

from zsx.core import events as ev
from zsx.core.fold_table import rule
from zsx.core.reviews import LONGEST_MESSAGE, MOST_FINDINGS, Finding, Reviews
from zsx.core.runtime import SessionRuntime

_FINDINGS_KEPT = 50


@rule
def _skipped(state: SessionRuntime, event: ev.ReviewSkipped, at: int) -> None:
    state.reviews.skipped += 1


@rule
def _ended(state: SessionRuntime, event: ev.ReviewEnded, at: int) -> None:
    reviews = state.reviews
    reviews.attempts += not event.is_asked_for
    if event.failed:
        return
    reviews.count += 1
    reviews.skipped, reviews.reviewed_to = 0, event.reviewed_to
    reviews.consecutive_empty = 0 if event.findings else reviews.consecutive_empty + 1
    for finding in event.findings[:MOST_FINDINGS]:  # an import's may be of any size
        state.unread |= _keep(reviews, replace(finding, message=finding.message[:LONGEST_MESSAGE]))


def _keep(reviews: Reviews, finding: Finding) -> bool:
    """Whether it is open. One that comes again keeps its id, and stays dismissed if it was."""
    kept = reviews.findings
    if twin := next((each for each in kept if each.gist == finding.gist), None):
        kept.remove(twin)
        state = twin.state if twin.state == "dismissed" else "open"
        kept.append(replace(finding, id=twin.id, state=state))
    else:
        if len(kept) == _FINDINGS_KEPT:
            kept.remove(next((each for each in kept[:-MOST_FINDINGS] if each.state != "open"), kept[0]))
        reviews.found += 1
        kept.append(replace(finding, id=f"f{reviews.found}", state="open"))
    return kept[-1].state == "open"


@rule
def _marked(state: SessionRuntime, event: ev.FindingsMarked, at: int) -> None:
    state.unread &= state.outcome is not None  # a watched session's reviewer has no other news
    state.reviews.findings = [
        replace(each, state=event.state) if each.id in event.ids else each for each in state.reviews.findings
    ]
