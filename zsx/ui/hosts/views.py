"""How a machine that is out of reach shows: in the header, the list, and above the composer."""

from typing import TYPE_CHECKING

from zsx.core.periods import clock_time
from zsx.ui import marks
from zsx.ui.desk import Desk
from zsx.ui.layout.blocks import plain_lines
from zsx.ui.rows import Item, Row, row, span

if TYPE_CHECKING:
    from zsx.ui.hosts.links import Links, Outage

_PROBLEM_LINES = 3
_LONGEST_NAME = 12


def outage_words(desk: Desk, outage: "Outage") -> str:
    return f"offline since {clock_time(outage.since, desk.now)}" if outage.was_up else "not reached"


def header_item(desk: Desk, links: "Links") -> Item:
    name, *others = links.down
    who = f"{len(links.down)} host{'s' * bool(others)}" if others or len(name) > _LONGEST_NAME else name
    return Item([span(f"{marks.CUT_OFF} {who} offline", desk.palette.muted)], desk.doing("hosts"))


def outage_rows(desk: Desk, links: "Links", width: int) -> list[Row]:
    """Of the open session's machine. The welcome tells of one that has no row to be asked about."""
    palette, name = desk.palette, desk.session.host
    if desk.is_blank and not name:
        name = next((name for name, outage in links.down.items() if not outage.was_up), None)
    if (outage := links.down.get(name or "")) is None:
        return []
    ink, click = palette.warning if desk.session.host else palette.muted, desk.doing("hosts")
    left = [
        span(f"{marks.CUT_OFF} {name}: {outage_words(desk, outage)}", ink),
        span(" · retrying", palette.muted),
    ]
    lines = plain_lines(outage.problem, max(1, width - 4), palette.muted)[:_PROBLEM_LINES]
    cause = (row(width, [span("  ", palette.muted), *line.segments], click=click) for line in lines)
    return [row(width, left, [span(" /hosts", palette.accent)], click=click), *cause]
