"""One table of every session's jobs and subagents, over the live output of the chosen one."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from rich.cells import cell_len
from rich.segment import Segment

from zsx.core.figures import short_cost, short_duration
from zsx.core.runtime import Subagent
from zsx.core.text import one_line
from zsx.core.workflows import status_word
from zsx.sessions.background import Work, all_work, work_in
from zsx.ui import marks
from zsx.ui.dialogs.browser import Browser, Entry, Page
from zsx.ui.ports import PORTS
from zsx.ui.rows import BOLD, Row, cell, row, span

if TYPE_CHECKING:
    from zsx.ui.app import ZsxApp

_RECENT_MS = 24 * 3600 * 1000
_ENDED_LISTED = 30
_TITLES = ("JOB OR SUBAGENT", "SESSION", "DOING", "STATUS", "COST")
_EMPTY = (
    "No job or subagent has run in the last day. Agents start them, and so does !command in the composer."
)
_ONE_PORT = len("listening on :65535")
_WIDE = 100
_NARROW = 70  # below it, the table has no columns for the session and the cost
_GAP = Segment("  ")


class _Facts(NamedTuple):
    mark: Segment
    doing: Segment
    status: str
    cost: str = ""


class AllJobs(Browser):
    width = 110
    is_live = True

    def __init__(self, app: "ZsxApp") -> None:
        super().__init__(app)
        self._opened_at = self.desk.now
        states = (state for state in self.desk.board.sessions.values() if state.jobs or state.subagents)
        found = all_work(states, self._opened_at - _RECENT_MS)
        self._seen = set(map(_key, found))
        self._order = list(map(_key, found[: sum(work.is_running for work in found) + _ENDED_LISTED]))
        self._status_width = 7  # it only grows, so that the columns stand still

    def rows(self, width: int, height: int) -> tuple[list[Row], list[Row]]:
        page = self.page(width)
        footer = self.footer(page, width, *([("page_up", "scroll")] if self.scroll.overflows else []))
        room = height - len(footer)
        body = self.body(page, width, room)
        return body + [Row()] * (room - len(body) if page.entries else 0), footer

    def room_for_entries(self, room: int, detail: int) -> int:
        return room // 2

    def page(self, width: int) -> Page:
        listed = self._listed()
        running = sum(work.is_running and not self.desk.is_cut_off(work.session) for work in listed)
        self.title = "Jobs and subagents" + f" · {running} running" * bool(running)
        if not listed:
            return Page([], [], _EMPTY)
        facts = [self._facts(work, width) for work in listed]
        self._status_width = max(self._status_width, *(cell_len(each.status) for each in facts))
        widths = self._widths(width)
        titles = [span(title, self.desk.palette.muted + BOLD) for title in _TITLES]
        head = row(width, [Segment("    "), *_columns(titles, widths)])
        entries = [
            self._table_row(work, each, widths, width) for work, each in zip(listed, facts, strict=True)
        ]
        return Page([head], entries)

    def _listed(self) -> list[Work]:
        """A row keeps its place. A new one goes below those that run, and never above the cursor."""
        board = self.desk.board
        found = (work_in(board.sessions[id], item) for id, item in self._order if id in board.sessions)
        listed = [work for work in found if work]
        stirring = (
            state
            for state in board.sessions.values()
            if state.updated_at >= self._opened_at or state.id in board.open_sessions
        )
        if new := [work for work in all_work(stirring, self._opened_at) if _key(work) not in self._seen]:
            above = [
                index
                for index, work in enumerate(listed, 1)
                if work.is_running or _id(work) == self.chosen_id
            ]
            at = max(above, default=0)
            listed[at:at] = new
            self._seen.update(map(_key, new))
            self._order = list(map(_key, listed))
        return listed

    def _widths(self, width: int) -> list[int]:
        """What is left of the margins, the cursor and the mark is shared by the columns of words."""
        if width < _NARROW:
            room = max(2, width - 6 - self._status_width - 2 * _GAP.cell_length)
            return [room - room // 3, 0, room // 3, self._status_width, 0]
        cost = len("<$0.001")
        room = width - 6 - self._status_width - cost - 4 * _GAP.cell_length
        session, doing = room * 28 // 100, max(room // 4, _ONE_PORT) if width >= _WIDE else room // 4
        return [room - session - doing, session, doing, self._status_width, cost]

    def _table_row(self, work: Work, facts: _Facts, widths: Sequence[int], width: int) -> Entry:
        palette, session, is_job = self.desk.palette, work.session, work.kind == "job"
        place = f"{marks.project_label(session)}/{marks.title_of(session)}"
        cells = [
            span(
                one_line("$ " * is_job + work.name, 100), palette.text if work.is_running else palette.muted
            ),
            span(one_line(place, 100), palette.muted),
            facts.doing if work.is_running else span(_took(work), palette.muted),
            span(facts.status, palette.muted),
            span(facts.cost, palette.muted),
        ]
        words, target = ("go to the session", session.id) if is_job else ("open", work.item.id)
        return Entry(
            _id(work),
            [facts.mark, Segment(" "), *_columns(cells, widths)],
            "",
            partial(self._detail, work, width),
            {"accept": (words, self.desk.doing("show", target)), **self.stopping(work)},
        )

    def _facts(self, work: Work, width: int) -> _Facts:
        if work.is_running and self.desk.is_cut_off(work.session):
            return _Facts(self.desk.mark(work.session), span("", self.desk.palette.muted), "offline")
        if isinstance(job := work.item, Subagent):
            return self._subagent_facts(work, job)
        desk, palette = self.desk, self.desk.palette
        if ports := PORTS.of(desk, work.session, job):
            doing = span(ports if " " in ports or width < _WIDE else f"listening on {ports}", palette.info)
        else:
            doing = span(work.last_line, palette.muted)
        return _Facts(marks.job_mark(job, palette), doing, marks.job_state(job, desk.now))

    def _subagent_facts(self, work: Work, subagent: Subagent) -> _Facts:
        palette, is_running = self.desk.palette, subagent.status == "running"
        state = self.output.subagent(work) if is_running else None
        return _Facts(
            marks.subagent_mark(subagent, work.session, palette),
            span(marks.activity(state, self.desk.now) if state and state.in_turn else "", palette.text),
            short_duration(self.desk.now - subagent.started_at)
            if is_running
            else status_word(subagent.status),
            short_cost(subagent.usage) if subagent.usage.calls else "",
        )

    def _detail(self, work: Work, width: int) -> list[Row]:
        return self.output_of(work, width) or [Row()]


def _key(work: Work) -> tuple[str, str]:
    """Another agent's ids for its jobs are unique only within a session."""
    return work.session.id, work.item.id


def _id(work: Work) -> str:
    return " ".join(_key(work))


def _took(work: Work) -> str:
    return f"ran for {short_duration(work.ended_at - work.item.started_at)}"


def _columns(cells: Sequence[Segment], widths: Sequence[int]) -> list[Segment]:
    """The last two are figures, which stand to the right. One of no width is left out."""
    segments = []
    for index, (segment, width) in enumerate(zip(cells, widths, strict=True)):
        segments += [_GAP, cell(segment, width, to_right=index >= len(cells) - 2)] * bool(width)
    return segments[1:]
