"""The top of the screen: what needs the user, and the tabs of a narrow screen."""

import re

from rich.segment import Segment

from zsx.core.figures import short_cost
from zsx.ui import marks
from zsx.ui.desk import Desk
from zsx.ui.layout.lines import even_shares
from zsx.ui.rows import BOLD, Item, Row, bar, fitted, row, span, width_of

_NARROWEST_TAB = 14
_NAMES_AGENT_FROM = 22
_WIDEST_TAB = 30
_FORK = re.compile(r"^Fork (\d+): ")  # which alone would fill a tab


def header(desk: Desk, width: int) -> Row:
    palette = desk.palette
    waiting, failed, working, limited, unread, _ = desk.counts
    items = [Item([span("zsx", palette.accent + BOLD)], desk.doing("palette"))]
    if desk.launch.is_read_only:
        items.append(Item([span("read-only", palette.info + BOLD)]))
    if desk.launch.is_demo:
        items.append(Item([span("DEMO", palette.warning + BOLD), span(" scripted model", palette.muted)]))
    for count, glyph, words, style, action in (
        (waiting, "!", "needs you" if waiting == 1 else "need you", palette.warning, "inbox"),
        (failed, "✗", "failed", palette.error, "next_needing"),
        (limited, "◔", "limited", palette.warning, "next_needing"),
        (working, "●", "working", palette.accent, "next_session"),
        (unread, "+", "unread", palette.success, "next_needing"),
    ):
        if count:
            items.append(Item([span(f"{glyph} {count} {words}", style)], desk.doing(action)))
    if desk.links and desk.links.down:
        from zsx.ui.hosts.views import header_item

        items.append(header_item(desk, desk.links))
    today = desk.board.spent_today(desk.now)
    cost = Item([span("today ", palette.muted), span(short_cost(today), palette.text)], desk.doing("charts"))
    return bar(width, items, [*_scanning(desk, width), cost], Segment("   "), palette.on_surface)


def _scanning(desk: Desk, width: int) -> list[Item]:
    done, total = desk.board.scanning
    if not total:
        return []
    palette = desk.palette
    line = marks.progress_bar(done, total, 10, palette)
    count = span(f" {done:,}/{total:,}" if done else "", palette.muted)
    return [Item([span("reading ", palette.muted), *(line if width >= 100 else ()), count])]


def tabs(desk: Desk, width: int) -> Row:
    palette = desk.palette
    states = [*desk.roster.order(), *([desk.blank] if desk.is_blank else [])]
    chosen = next((index for index, state in enumerate(states) if state is desk.session), 0)
    count = max(1, min(len(states), (width - 6) // _NARROWEST_TAB))
    first = max(0, min(chosen - count // 2, len(states) - count))
    hidden = len(states) - count
    room = width - 2 - (5 if hidden else 0)
    tab_width = min(_WIDEST_TAB, room // count)
    labels = []
    for number, state in enumerate(states[first : first + count], first + 1):
        ink = palette.accent + BOLD if state is desk.session else palette.muted
        lead = [span(f"{number} ", palette.muted), desk.mark(state)] if state.id else []
        words = marks.title_of(state)
        words = _FORK.sub(r"↳\1 ", words) if state.parent else words
        title = span(f"{' ' if lead else ''}{words}", ink)
        if lead and state.host:
            lead += fitted(
                [span(f" {state.host}", palette.muted if desk.is_cut_off(state) else palette.info)],
                tab_width // 3,
            )
        elif lead and state.is_driven and tab_width >= _NAMES_AGENT_FROM:
            lead.append(span(f" {state.agent}", palette.info))
        labels.append([*lead, title])
    wanted = [min(_WIDEST_TAB, width_of(label) + 2) for label in labels]
    items = []
    for state, label, given in zip(states[first:], labels, even_shares(room, wanted), strict=False):
        segments = fitted(label, given - 2)
        tab = row(
            width_of(segments) + 2, segments, on=palette.on_highlight if state is desk.session else None
        )
        items.append(Item(tab.segments, desk.doing("show", state.id)))
    more = [Item([span(f"+{hidden}", palette.muted)], desk.doing("palette"))] if hidden > 0 else []
    if any(state.attention for state in (*states[:first], *states[first + count :])):
        more = [Item([span(f"!+{hidden}", palette.warning)], desk.doing("next_needing"))]
    return bar(width, items, more, Segment(""), palette.on_surface)
