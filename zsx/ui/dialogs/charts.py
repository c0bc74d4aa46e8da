"""All agents' tokens and cost: columns over time, or ranked bars."""

from collections.abc import Sequence
from datetime import date
from functools import partial
from typing import NamedTuple, get_args

from rich.segment import Segment

from zsx.core.errors import UsageError
from zsx.core.periods import local_time
from zsx.sessions.usage_report import Usage
from zsx.ui import marks
from zsx.ui.charts import captions
from zsx.ui.charts.columns import column_chart, room_for_columns
from zsx.ui.charts.fills import fills_for
from zsx.ui.charts.loading import Loader
from zsx.ui.charts.look import Look
from zsx.ui.charts.ranking import Ranking, ranked_bars
from zsx.ui.charts.subject import SPANS, Measure, Part, Span, Subject, Tab
from zsx.ui.dialogs.base import CursorDialog
from zsx.ui.rows import BOLD, Row, bar, paragraph, row, span, width_of, window

_TABS: tuple[Tab, ...] = get_args(Tab)
_WIDEST, _TALLEST = 140, 38
_LARGE_HEADLINE_FROM = 26
_SMALLEST_CHART = 7


class _Made(NamedTuple):
    """A subject, and what it was made of."""

    of: tuple[Usage, Span, date, Part | None]
    subject: Subject


class Charts(CursorDialog):
    title = "Usage"
    context = "charts"
    placement = "sheet"

    @property
    def width(self) -> int:  # type: ignore[override]
        return min(_WIDEST, self.app.size.width - 8)

    def opened(self) -> None:
        self._tab: Tab = "time"
        self._span = SPANS[2]
        self._measure: Measure | None = None  # until the user chooses, cost where any is known
        self._into: tuple[Tab, Part] | None = None  # the part whose sessions are shown, and its tab
        self._key: str | None = None  # of the chosen part
        self._parts: Sequence[Part] = ()
        self._first, self._page = 0, 1
        self._room = 1  # for columns
        self._agents: dict[str, None] = {}  # each keeps its colour while the dialog is open
        self._made: _Made | None = None
        self._loader = Loader(self.app, self._prepare)

    def closed(self) -> None:
        self._loader.stop()

    def _subject(self, usage: Usage) -> Subject:
        made = self._made
        of = (usage, self._span, local_time(self.desk.now).date(), self._into[1] if self._into else None)
        if made is None or made.of != of:
            made = self._made = _Made(of, Subject(*of))
        return made.subject

    def _prepare(self, usage: Usage) -> None:
        usage.by("agent")
        self._subject(usage).make_sums(self._tab, self._room)

    @property
    def _measured(self) -> Measure:
        agents = self._loader.usage.by("agent").values() if self._loader.usage else ()
        return self._measure or ("cost" if any(each.spend.cost_ticks for each in agents) else "tokens")

    def rows(self, width: int, height: int) -> tuple[list[Row], list[Row]]:
        self._room = room_for_columns(width)
        self._loader.notice_changes()
        height = height if width == self.app.size.width - 2 else min(height, _TALLEST)
        everything = self._loader.usage
        subject = None if everything is None else self._subject(everything)
        head = [self._tabs(width)]
        if everything is None or subject is None or not subject.usage.items:
            self._parts = ()
            foot = self._hints(width)[: height > 2]
            body = self._nothing(width, max(0, height - 1 - len(foot)))
            return [*head, *body], foot
        self._agents |= dict.fromkeys(everything.by("agent"))
        palette = self.desk.palette
        look = Look(
            width, palette, self._measured, fills_for(list(self._agents), palette), self.desk.agent_label
        )
        if self._tab == "time":
            self._parts = subject.columns(self._room)
        else:
            self._parts = subject.ranks(self._tab, look.measure)
        head, foot = self._surroundings(look, subject, height)
        room = max(1, height - len(head) - len(foot))
        body = self._chart(look, subject, room)
        return [*head, *body, *[Row()] * (room - len(body))][:height], foot

    def _surroundings(self, look: Look, subject: Subject, height: int) -> tuple[list[Row], list[Row]]:
        """What stands above and below the chart. On a low screen, the least needed gives way to it."""
        width, palette, part = look.width, look.palette, self._parts[self._chosen]
        is_large = height >= _LARGE_HEADLINE_FROM and width >= 60
        switch = self.desk.doing("measure")
        headline = (
            [*captions.large_headline(look, subject, switch), Row()]
            if is_large
            else [captions.headline(look, subject, switch)]
        )
        gaps = captions.gaps(look, subject.usage)
        pieces = {
            "tabs": [self._tabs(width)],
            "hints": self._hints(width),
            "notice": self._notice(width),
            "headline": headline,
            "legend": captions.legend(look, subject.usage),
            "detail": captions.detail(look, self._full_name(part), part.usage),
            "gaps": paragraph(gaps, width, palette.muted) if gaps else [],
            "rule": [self.rule(width)],
            "top rule": [self.rule(width)],
            "space": [Row()] * (self._tab != "time"),  # columns have headroom of their own
            "last space": [Row()] * is_large,
        }
        room = height - min(_SMALLEST_CHART, max(1, height - 4))
        for name, rows in pieces.items():
            pieces[name] = rows if len(rows) <= room else []
            room -= len(pieces[name])
        above = ("tabs", "top rule", "headline", "notice", "legend", "space")
        below = ("rule", "detail", "gaps", "last space", "hints")
        head, foot = ([line for name in names for line in pieces[name]] for names in (above, below))
        return head, foot

    def _chart(self, look: Look, subject: Subject, height: int) -> list[Row]:
        parts, chosen = self._parts, self._chosen
        if self._tab == "time":
            self._page = 7
            return column_chart(look, parts, height, chosen, self._pick)
        overflows = len(parts) > height > 2
        self._page = height - overflows
        self._first = window(len(parts), chosen, self._page, self._first)
        shown = range(self._first, min(len(parts), self._first + self._page))
        rows = ranked_bars(
            look, Ranking(parts, subject.usage, partial(self._name, subject), self._pick), shown, chosen
        )
        if overflows:
            rows.append(row(look.width, [], [span(f"{chosen + 1:,} of {len(parts):,}", look.palette.muted)]))
        elif self._tab != "session" and (spare := height - len(rows) - 1) >= _SMALLEST_CHART - 1:
            columns = subject.columns_of(parts[chosen], self._room)
            caption = span(f"{self._title(parts[chosen])} by {columns[0].grouping}", look.palette.muted)
            rows += [row(look.width, [], [caption]), *column_chart(look, columns, spare)]
        return rows

    def _tabs(self, width: int) -> Row:
        tabs = {tab: self.pill(tab.capitalize(), tab == self._tab, partial(self._open, tab)) for tab in _TABS}
        spans = {
            each: self.pill(each.label, each == self._span, partial(self._cover, each)) for each in SPANS
        }
        one_span = [spans[self._span]._replace(click=self.do_next_period)]
        one_tab = [tabs[self._tab]._replace(click=self.do_next_tab)]
        for left, right in ((tabs.values(), spans.values()), (tabs.values(), one_span), (one_tab, one_span)):
            if sum(width_of(item.segments) for item in (*left, *right)) <= width - 4:
                break
        return bar(width, list(left), list(right), Segment(""))

    def _hints(self, width: int) -> list[Row]:
        hints = [("next_tab", "group"), ("next_period", "period")]
        if self._parts:
            hints.append(("measure", "tokens" if self._measured == "cost" else "cost"))
            hints.append(("earlier", "earlier") if self._tab == "time" else ("down", "down"))
            if width >= 90:
                hints.append(("later", "later") if self._tab == "time" else ("up", "up"))
            hints.append(("accept", "open" if self._tab == "session" else "sessions"))
        hints.append(("back", "back" if self._into else "close"))
        return self.hints(width, *hints)[:1]

    def _notice(self, width: int) -> list[Row]:
        palette, (done, total) = self.desk.palette, self.desk.board.scanning
        if self._loader.problem:
            return paragraph(self._loader.problem, width, palette.error)
        if self._loader.lacking:
            return paragraph(f"Other machines: {self._loader.lacking}.", width, palette.warning)
        if total:
            count = f" ({done:,} of {total:,})" if done else ""
            return [
                row(
                    width,
                    [span(f"● Still reading transcripts{count}: these figures will grow.", palette.warning)],
                )
            ]
        return []

    def _nothing(self, width: int, height: int) -> list[Row]:
        palette, keymap, everything = self.desk.palette, self.desk.keymap, self._loader.usage
        if everything is None:
            words = "" if self._loader.problem else "Adding up…"
        elif everything.items:
            words = (
                f"Nothing was spent {self._span.words}. {keymap.label('next_period')} shows a longer period."
            )
        elif self.desk.board.scanning.total:
            words = ""
        else:
            words = (
                f"Nothing was spent yet. Start a session with {keymap.label('new')}, or work in Claude Code,"
                " Codex, Gemini CLI, OpenCode or pi: their tokens and cost show here as they go."
            )
        rows = [self.rule(width), Row(), *self._notice(width), *paragraph(words, width, palette.muted)]
        return [*rows, *[Row()] * height][:height] if height > len(rows) else rows[2:][:height]

    def _title(self, part: Part) -> str:
        if part.grouping == "session":
            state = self.desk.board.sessions.get(part.key)
            return marks.title_of(state) if state else part.key[:8]
        return self.desk.agent_label(part.key) if part.grouping == "agent" else part.name

    def _name(self, subject: Subject, part: Part) -> list[Segment]:
        palette = self.desk.palette
        name = [span(self._title(part), palette.text)]
        if part.grouping == "session":
            name.append(span(f"  {subject.projects[part.usage.items[0].cwd]}", palette.muted))
        return name

    def _full_name(self, part: Part) -> list[Segment]:
        palette = self.desk.palette
        name = marks.short_path(part.key) if part.grouping == "project" and part.key else self._title(part)
        segments = [span(name, palette.text + BOLD)]
        if part.grouping == "session":
            first = part.usage.items[0]
            segments.append(
                span(f"  {self.desk.agent_label(first.agent)}  {marks.short_path(first.cwd)}", palette.muted)
            )
        return segments

    @property
    def _chosen(self) -> int:
        """A row stays chosen when its rank changes. At first it is the top row, or the latest column in use."""
        parts = self._parts
        chosen = next((n for n, part in enumerate(parts) if part.key == self._key), None)
        if chosen is None and self._tab == "time":
            return next((n for n in reversed(range(len(parts))) if parts[n].usage.items), len(parts) - 1)
        self._key = parts[chosen or 0].key
        return chosen or 0

    def _pick(self, n: int) -> None:
        if n == self._chosen:
            self.do_accept()
        else:
            self._key = self._parts[n].key

    def _open(self, tab: Tab, into: tuple[Tab, Part] | None = None, key: str | None = None) -> None:
        self._tab, self._into, self._key, self._first = tab, into, key, 0
        self.title = f"Usage › {self._title(into[1])}" if into else "Usage"

    def _cover(self, chosen: Span) -> None:
        self._span = chosen
        if self._into and self._into[0] == "time":  # that column may not be in the new period
            self._open(self._tab)

    def do_accept(self) -> None:
        if not self._parts or not (part := self._parts[self._chosen]).usage.items:
            return
        if self._tab != "session":
            self._open("session", (self._tab, part))
        elif part.key not in self.desk.board.sessions and self.desk.board.scanning.total:
            raise UsageError("That session has not been read in full yet. Try again in a moment.")
        else:
            self.desk.board.get(part.key)  # if it is gone, the charts stay open
            self.app.run_handler("show", part.key)

    def do_back(self) -> None:
        if self._into:
            self._open(self._into[0], key=self._into[1].key)
        else:
            super().do_back()

    def do_charts(self) -> None:
        super().do_back()

    def do_measure(self) -> None:
        self._measure = "tokens" if self._measured == "cost" else "cost"

    def do_next_tab(self, step: int = 1) -> None:
        self._open(_TABS[(_TABS.index(self._tab) + step) % len(_TABS)])

    def do_previous_tab(self) -> None:
        self.do_next_tab(-1)

    def do_next_period(self, step: int = 1) -> None:
        self._cover(SPANS[(SPANS.index(self._span) + step) % len(SPANS)])

    def do_previous_period(self) -> None:
        self.do_next_period(-1)

    def do_down(self, step: int = 1) -> None:
        if self._parts:
            self._key = self._parts[max(0, min(self._chosen + step, len(self._parts) - 1))].key

    do_later, do_earlier = do_down, CursorDialog.do_up
