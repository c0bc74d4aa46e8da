"""The bottom line: the open session's counters, or the keys of the list or transcript while they are in use."""

from collections.abc import Sequence

from zsx.config.actions import Context
from zsx.core.figures import short_cost, short_count
from zsx.core.periods import clock_time
from zsx.ui import marks
from zsx.ui.agents import why_not_with
from zsx.ui.desk import Desk
from zsx.ui.rows import BOLD, Item, Row, bar, span, width_of

_ZONE_HINTS: dict[Context, Sequence[tuple[str, str]]] = {
    "list": (
        *(("open", "write"), ("next_session", "down"), ("previous_session", "up"), ("new", "new")),
        *(("filter", "filter"), ("rename", "rename"), ("history", "history"), ("archive", "archive")),
        *(("quit", "quit"), ("remove", "delete")),
    ),
    "transcript": (
        *(("back", "write"), ("entry_down", "down"), ("entry_up", "up"), ("toggle", "fold")),
        *(
            ("copy", "copy"),
            ("copy_code", "copy code"),
            ("search", "search"),
            ("top", "start"),
            ("bottom", "end"),
        ),
    ),
}


def hint(desk: Desk, action: str, words: str, context: Context | None = None) -> Item:
    palette, keymap = desk.palette, desk.keymap
    key = keymap.label(action, context) if context and keymap.keys(action, context) else keymap.label(action)
    return Item([span(key, palette.accent), span(f" {words}", palette.muted)], desk.doing(action))


def offered(desk: Desk, *hints: tuple[str, str], context: Context | None = None) -> list[Item]:
    return [hint(desk, action, words, context) for action, words in hints if desk.offers(action)]


def status_bar(desk: Desk, width: int) -> Row:
    help_hint = [hint(desk, "help", "help")]
    if desk.zone != "composer":
        hints = offered(desk, *_ZONE_HINTS[desk.zone], context=desk.zone)
        return bar(width, hints, help_hint, span("  ", desk.palette.muted))
    separator = span(" · ", desk.palette.border)
    ranked = _counters(desk)

    def needed() -> int:
        return sum(width_of(item.segments) + separator.cell_length for _, item in ranked) + 1

    # What matters least goes first: zeros, then the way to help, then counts of what is past.
    while len(ranked) > 1 and needed() + sum(width_of(item.segments) for item in help_hint) > width:
        least = min(reversed(ranked), key=lambda counter: counter[0])
        if help_hint and least[0] > 0:
            help_hint = []
        else:
            ranked.remove(least)
    return bar(width, [item for _, item in ranked], help_hint, separator)


def _counters(desk: Desk) -> list[tuple[int, Item]]:
    palette, state = desk.palette, desk.session
    if desk.is_blank:
        own = [name for name in ("model", "mode") if not (state.is_driven and why_not_with(state, name))]
        hints = [*((name, name) for name in ("palette", *own)), ("back", "sessions")]
        return [(4, item) for item in offered(desk, *hints)]
    mark, usage = desk.mark(state), state.usage
    words = f" {marks.status_word(state)} {marks.status_age(state, desk.now)}".rstrip()
    if (limit := state.held_by) and not state.requests:
        words = f" limited until {clock_time(limit.resets_at, desk.now)}"
    if desk.is_cut_off(state):
        words = f" offline, was {marks.status_word(state)}"
    status = Item(
        [mark, span(words, mark.style or palette.text)], desk.doing("inbox" if state.attention else "tools")
    )
    counters = [(4, status)]
    if state.is_driven:
        counters.append((1, Item([span(desk.agent_label(state.agent), palette.info)], desk.doing("agent"))))
    if state.open_pane and desk.pane_view == "transcript" and not desk.past:
        counters += [(3, item) for item in offered(desk, ("attach", "attach"), ("screen", "screen"))]
    if limit and limit.continues and state.is_native and desk.offers("interrupt"):
        counters.append((3, hint(desk, "interrupt", "cancel")))

    def count(rank: int, label: str, value: int, action: str) -> None:
        number = span(short_count(value), palette.text if value else palette.muted)
        counters.append(
            (
                rank if value else rank - 4,
                Item([span(f"{label} ", palette.muted), number], desk.doing(action)),
            )
        )

    count(4, "tools", len(state.pending_tools), "tools")
    count(4, "jobs", len(state.running_jobs), "jobs")
    if state.active_subagents:
        count(2, "agents", len(state.active_subagents), "subagents")
    count(2, "lessons", state.lessons.total, "lessons")
    count(2, "reviews", desk.reviewed.reviews.count, "findings")
    count(3, "main", usage.main.total, "usage")
    count(3, "sub", usage.subagent.total, "usage")
    if percent := marks.fullness(state.context):
        counters.append((4, Item([span(percent, palette.text)], desk.doing("context"))))
    cost = span(short_cost(usage.total, usage.incomplete), palette.text + BOLD)
    return [*counters, (4, Item([cost], desk.doing("usage")))]
