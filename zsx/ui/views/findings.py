"""A session's findings, for the line above the composer and for the side panel."""

from math import inf

from rich.segment import Segment
from rich.style import Style

from zsx.core.figures import plural, short_cost
from zsx.core.reviews import Finding
from zsx.core.runtime import SessionRuntime
from zsx.core.text import one_line
from zsx.ui.desk import Desk
from zsx.ui.palette import Palette
from zsx.ui.rows import BOLD, Row, row, span
from zsx.ui.views.status_bar import offered

_MARKS = ("▲", "◆", "▽")  # by severity
_SETTLED = {"sent": "✓", "dismissed": "–"}


def is_reviewing(state: SessionRuntime) -> bool:
    return any(each.is_auto_review for each in state.active_subagents)


def ink_of(finding: Finding, palette: Palette) -> Style:
    return (
        palette.muted
        if finding.state != "open"
        else (palette.error, palette.warning, palette.info)[finding.rank]
    )


def mark_of(finding: Finding, palette: Palette) -> Segment:
    return span(f"{_SETTLED.get(finding.state, _MARKS[finding.rank])} ", ink_of(finding, palette))


def short_place(finding: Finding) -> str:
    return finding.place.rpartition("/")[2]


def findings_notice(desk: Desk, width: int) -> list[Row]:
    palette, state = desk.palette, desk.reviewed
    if desk.past:
        return []
    found = state.reviews.open
    if state is not desk.session and (is_reviewing(state) or not found):
        return _reviewers_word(desk, state, width)
    if not found:
        return []
    first, click = found[0], desk.doing("findings")
    left = [mark_of(first, palette), span(plural(len(found), "finding"), ink_of(first, palette) + BOLD)]
    left += [
        span(f"  {short_place(first)}".rstrip(), palette.muted),
        span(f" {one_line(first.message, 200)}", palette.text),
    ]
    send = "copy" if desk.session.is_watched else "send"
    hints = offered(desk, ("send_findings", send), ("dismiss_findings", "dismiss"))
    right = [segment for item in hints for segment in (span("  ", palette.muted), *item.segments)]
    clicks, end = [], width - 1
    for item in reversed(hints):
        start = end - sum(segment.cell_length for segment in item.segments)
        clicks += [(start, end, item.click)] if item.click else []
        end = start - 2
    line = row(width, left, right, on=palette.on_surface, click=click)
    return [Row(line.segments, [*clicks, *line.clicks])]


def _reviewers_word(desk: Desk, reviewer: SessionRuntime, width: int) -> list[Row]:
    """A watched session's transcript cannot tell how its review went. This does, until that session goes on."""
    palette = desk.palette
    review = next((each for each in reversed(reviewer.subagents.values()) if each.is_auto_review), None)
    if review is None or (review.ended_at or inf) < desk.session.updated_at:
        return []
    if review.active:
        mark, words = span("● ", palette.accent), f"Reviewing its edits with {review.model}"
    elif review.status != "done":
        mark, words = span("! ", palette.warning), f"The review did not finish; “{reviewer.title}” says why"
    elif reviewer.reviews.consecutive_empty:
        mark, words = span("✓ ", palette.success), "The review found nothing"
    else:
        return []
    cost = [span(short_cost(review.usage), palette.muted)] if review.usage.calls else []
    return [row(width, [mark, span(words, palette.muted)], cost, click=desk.doing("show", reviewer.id))]


def findings_panel(desk: Desk, width: int) -> list[Row]:
    palette, click = desk.palette, desk.doing("findings")
    return [
        row(
            width,
            [
                mark_of(each, palette),
                span(f"{short_place(each)} ".lstrip(), palette.text),
                span(one_line(each.message, 100), palette.muted),
            ],
            click=click,
        )
        for each in desk.reviewed.reviews.open
    ]
