"""What stands in the composer's place in the past: when this is, where on the timeline, and the keys."""

from collections.abc import Sequence
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING

from rich.segment import Segment

from zsx.core.figures import short_duration
from zsx.core.text import one_line
from zsx.sessions.branches.timeline import Timeline
from zsx.ui.rows import BOLD, Item, Row, bar, fitted, row, span, width_of

if TYPE_CHECKING:
    from zsx.ui.past import PastDesk

_KEYS = (
    (("step_back", "step_forward"), "message"),
    (("previous_turn", "next_turn"), "prompt"),
    (("fork",), "fork"),
    (("rewind",), "rewind"),
    (("top", "bottom"), "ends"),
    (("panels",), "panels"),
)
_QUEUED_SHOWN = 3


def moment_words(past: "PastDesk") -> str:
    then, now = (datetime.fromtimestamp(at / 1000) for at in (past.now, past.live.now))
    day = "" if then.date() == now.date() else f"on {then:%b} {then.day} "
    return f"{day}at {then:%H:%M:%S}"


def travel_bar(past: "PastDesk", width: int) -> list[Row]:
    palette, line, live = past.palette, past.timeline, past.live
    title, place = [span("◷ THE PAST ", palette.warning + BOLD)], ""
    if line and past.message:
        ago = short_duration(live.now - past.now)
        title += [span(moment_words(past), palette.text), span(f" · {ago} ago", palette.muted)]
        number = line.prompts_to(past.message)
        place = f"prompt {number:,} of {len(line.prompts):,}" if number else "before the first prompt"
        place += f" · event {past.shown.seq}" * (width >= 76)
    else:
        title.append(span("reading…", palette.muted))
    right = span(one_line(live.news), palette.accent) if live.news else span(place, palette.muted)
    queued = [
        row(width, [span("› queued then: ", palette.info), span(one_line(prompt.text), palette.text)])
        for prompt in past.session.queue[-_QUEUED_SHOWN:]
    ]
    edge = span("│", palette.warning)
    track = _track(past, line, width - 4) if line else row(width - 2, [])
    return [
        *queued,
        _edge(past, width, "╭╮", [Item(title)], Item([right])),
        Row([edge, *track.segments, edge], track.clicks),
        _edge(
            past, width, "╰╯", [_hint(past, *each) for each in _KEYS], _hint(past, ("back",), "back to now")
        ),
    ]


def _track(past: "PastDesk", line: Timeline, cells: int) -> Row:
    """A cell stands for an equal share of the events. Prompts are notches, while there are few enough."""
    palette, head, last = past.palette, max(line.head, past.live.shown.seq, 2), max(1, cells - 1)

    def cell_of(seq: int) -> int:
        return round((seq - 1) * last / (head - 1))

    notches = set(map(cell_of, line.prompts)) if len(line.prompts) <= cells // 2 else set()
    is_last = not line.message_beside(past.message, 1) and head == line.head
    here = last if is_last else min(cell_of(past.message), last - 1)
    behind = "".join("┿" if x in notches else "━" for x in range(here))
    ahead = "".join("┼" if x in notches else "─" for x in range(here + 1, cells))
    marks = [span(behind, palette.warning), span("●", palette.text + BOLD), span(ahead, palette.muted)]
    go = partial(past.live.doing, "travel_to")
    clicks = [(x + 2, x + 3, go(str(1 + x * (head - 1) // last))) for x in range(cells)]
    return Row([Segment(" "), *marks, Segment(" ")], clicks)


def _hint(past: "PastDesk", actions: Sequence[str], words: str) -> Item:
    palette, label = past.palette, past.keymap.label
    keys = " ".join(label(each, "travel" if past.keymap.keys(each, "travel") else None) for each in actions)
    return Item([span(keys, palette.accent), span(f" {words}", palette.muted)], past.doing(actions[0]))


def _edge(past: "PastDesk", width: int, corners: str, left: list[Item], right: Item) -> Row:
    """A border with words set into it."""
    style = past.palette.warning
    inner = bar(width - 4, left, [right._replace(segments=fitted(right.segments, width // 2))], Segment("  "))
    segments = list(inner.segments)
    gap = len(segments) - 2 - len(fitted(right.segments, width // 2))
    if (size := width_of(segments[gap : gap + 1])) > 2:
        segments[gap] = span(f" {'─' * (size - 2)}{' ' if width_of(right.segments) else '─'}", style)
    clicks = [(start + 2, end + 2, click) for start, end, click in inner.clicks]
    return Row([span(f"{corners[0]}─", style), *segments, span(f"─{corners[1]}", style)], clicks)
