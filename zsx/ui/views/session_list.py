"""The sessions, by project."""

from dataclasses import dataclass

from rich.segment import Segment

from zsx.core.figures import short_cost
from zsx.core.projects import place_names, set_up_job
from zsx.core.runtime import SessionRuntime
from zsx.core.stages import BY_A_GUARD
from zsx.sessions.overview import count_sessions
from zsx.ui import marks
from zsx.ui.desk import Desk
from zsx.ui.rows import BOLD, Row, row, span, width_of, window

_LEAST_ACTIVITY = 11  # cells


@dataclass
class _Heading:
    name: str
    host: str | None = None


# A line of the list: a heading, a gap, or the first or second line of a numbered session.
_Slot = _Heading | None | tuple[int, SessionRuntime, bool]


def session_list(desk: Desk, width: int, height: int) -> list[Row]:
    roster, palette = desk.roster, desk.palette
    slots, chosen = _slots(desk)
    # The list may be long, and its top matters most, so the session to come has a place of its own.
    pinned = [_session_line(desk, width, 0, desk.blank, False)] * (desk.is_blank and not roster.filter)
    room = max(1, height - 2 - len(pinned))
    if roster.followed != (desk.session.id, room):  # otherwise the wheel decides
        roster.followed = desk.session.id, room
        roster.first_row = window(len(slots), chosen + 1, room, min(roster.first_row, max(0, chosen - 1)))
    roster.first_row = max(0, min(roster.first_row, len(slots) - room))
    rows = []
    for slot in slots[roster.first_row : roster.first_row + room]:
        if isinstance(slot, tuple):
            rows.append(_session_line(desk, width, *slot))
        else:
            rows.append(_heading(desk, width, slot or _Heading("")))
    if roster.first_row and (above := _sessions_in(slots[: roster.first_row + 1])):
        rows[0] = _out_of_sight(desk, width, "↑", above)
        if len(rows) > 1 and isinstance(slot := slots[roster.first_row + 1], tuple) and slot[2]:
            rows[1] = Row()  # the second line of a session whose first is out of sight
    if not slots and not pinned:
        rows.append(
            row(width, [span("nothing matches" if roster.filter else "no sessions yet", palette.muted)])
        )
    if rows:
        below = _sessions_in(slots[roster.first_row + room :])
        rows.append(_out_of_sight(desk, width, "↓", below) if below else Row())
    rows += pinned
    return [*rows, *[Row()] * (height - 1 - len(rows)), _footer(desk, width)]


def _heading(desk: Desk, width: int, heading: _Heading) -> Row:
    palette, (name, host) = desk.palette, (heading.name, heading.host)
    if not host:
        return row(width, [span(name, palette.muted + BOLD)])
    is_cut_off = host in desk.board.unreachable
    left = [span(host, (palette.muted if is_cut_off else palette.info) + BOLD)]
    left.append(span(name.removeprefix(host), palette.muted + BOLD))
    return row(width, left, [span("offline", palette.warning)] * is_cut_off, click=desk.doing("hosts"))


def _sessions_in(slots: list[_Slot]) -> list[SessionRuntime]:
    return [slot[1] for slot in slots if isinstance(slot, tuple) and not slot[2]]


def _out_of_sight(desk: Desk, width: int, arrow: str, states: list[SessionRuntime]) -> Row:
    cut_off = desk.board.unreachable
    palette, counts = desk.palette, count_sessions(it for it in states if it.host not in cut_off)
    news = (
        ("!", counts.waiting, palette.warning),
        ("✗", counts.failed, palette.error),
        ("●", counts.working, palette.accent),
        ("+", counts.unread, palette.success),
    )
    right = [span(f" {glyph}{count}", style) for glyph, count, style in news if count]
    return row(width, [span(f"{arrow} {len(states)} more", palette.muted)], right)


def _slots(desk: Desk) -> tuple[list[_Slot], int]:
    slots: list[_Slot] = []
    chosen, number, open_session = 0, 0, desk.session
    groups = desk.roster.groups()
    names = place_names([place for place, _ in groups if place])
    for place, states in groups:
        slots += [None] if slots else []
        slots.append(_Heading(names[place], place[0]) if place else _Heading("history"))
        for state in states:
            number += 1
            if state is open_session:
                chosen = len(slots)
            slots += [(number, state, False), (number, state, True)]
    if (unreachable := desk.board.unreachable) and not desk.roster.filter:
        unlisted = unreachable - {place[0] for place in names}
        slots += [None] * bool(slots and unlisted) + [
            _Heading(it, it) for it in desk.roster.hosts if it in unlisted
        ]
    return slots, chosen


def _session_line(desk: Desk, width: int, number: int, state: SessionRuntime, second: bool) -> Row:
    palette, is_open = desk.palette, state is desk.session
    if not state.id:
        left = [span("  › ", palette.accent), span("new session", palette.text + BOLD)]
        right = [span(state.host, palette.info)] if state.host else []
    elif second and desk.is_cut_off(state):
        left, right = [span(f"    was {marks.status_word(state)}", palette.muted)], []
    elif second:
        ink = {"waiting": palette.warning, "failed": palette.error}.get(state.status, palette.muted)
        is_guarded = state.status == "idle" and state.outcome in BY_A_GUARD
        ink = palette.warning if state.raised or is_guarded else ink
        agent = [] if state.is_native else [span(f"{state.agent} ", palette.info)]
        if state.host and not desk.roster.lists(state.id):  # no heading names it
            agent.insert(0, span(f"{state.host} ", palette.info))
        agent += [span("▣ ", palette.info)] * (state.kind == "pane")
        left = [span("  ≠ " if state.id in desk.clashes else "    ", palette.warning), *agent]
        spend, has_news = (
            state.usage.total,
            state.status != "idle" or state.unread or state.raised or is_guarded,
        )
        has_room = has_news and not state.is_watched  # for the words, in place of a time
        if has_room and state.in_turn and set_up_job(state):
            doing = "setting up"
        else:
            doing = ("" if has_room else marks.last_active(state, desk.now)) or marks.activity(
                state, desk.now
            )
        right = [span(short_cost(spend, state.usage.incomplete), palette.muted)] if spend.calls else []
        least = len(doing) if state.held_by else min(len(doing), _LEAST_ACTIVITY)
        if width - 3 - width_of([*left, *right]) < least:
            # Only one of them fits. The mark already says how a session at rest has ended.
            doing, right = (
                (doing, [])
                if state.needs_worker or state.raised or state.held_by or is_guarded or not right
                else ("", right)
            )
        left.append(span(doing, ink))
    else:
        is_cut_off = desk.is_cut_off(state)
        ink = palette.text + BOLD if is_open or state.unread else palette.text
        left = [
            span(f"{number if number < 10 else ' '} ", palette.muted),
            desk.mark(state),
            span(
                f" {marks.title_of(state)}", palette.muted if state.status == "ended" or is_cut_off else ink
            ),
        ]
        age = marks.status_age(state, desk.now)
        right = [span(age, palette.muted)] if age and not is_cut_off else []
    line = row(
        width, left, right, on=palette.on_highlight if is_open else None, click=desk.doing("show", state.id)
    )
    if is_open and desk.zone == "list":
        return Row([Segment("▌", palette.accent + palette.on_highlight), *line.segments[1:]], line.clicks)
    return line


def _footer(desk: Desk, width: int) -> Row:
    roster, palette = desk.roster, desk.palette
    if roster.filter:
        words = [span("filter ", palette.muted), span(roster.filter, palette.accent)]
        return row(width, words, click=desk.doing("filter"))
    idle = sum(state.status == "idle" and not state.raised for state in desk.reachable)
    counts = [
        f"{word} {count}" for word, count in (("idle", idle), ("history", roster.history_count)) if count
    ]
    return row(width, [span(" · ".join(counts), palette.muted)], click=desk.doing("history"))
