"""The session's latest hive: its members by rounds, and the reasons for the chosen vote."""

from functools import partial
from typing import TYPE_CHECKING

from rich.segment import Segment

from zsx.core.figures import short_cost
from zsx.core.fold_hive import standing_hive
from zsx.core.hive import Hive, Vote, tally
from zsx.core.text import one_line
from zsx.core.usage import Spend
from zsx.sessions.background import Work
from zsx.ui.dialogs.browser import Actions, Browser, Entry, Page
from zsx.ui.rows import BOLD, Row, cell, paragraph, row, span, width_of
from zsx.ui.views.hive import ink_of, member_name, standing, vote_mark, vote_words

if TYPE_CHECKING:
    from zsx.ui.app import ZsxApp

_NONE_YET = (
    "No hive has been asked here. Type /hive and a question: several subagents answer it alone,"
    " then read each other's answers and revise, until most agree."
)
_ANSWERS_SHOWN = 3


class HiveView(Browser):
    title = "Hive"
    width = 100
    follows_detail = False

    def __init__(self, app: "ZsxApp") -> None:
        super().__init__(app)
        self.desk = app.desk.viewed
        self._round: int | None = None  # None: whichever is the latest

    def rows(self, width: int, height: int) -> tuple[list[Row], list[Row]]:
        page, hive = self.page(width), standing_hive(self.desk.session)
        more = [("next_tab", "round")] if hive and len(hive.rounds) > 1 else []
        footer = self.footer(page, width, *more, *[("page_down", "more")] * self.scroll.overflows)
        return self.body(page, width, height - len(footer)), footer

    def page(self, width: int) -> Page:
        hive, palette = standing_hive(self.desk.session), self.desk.palette
        if not (hive and hive.rounds):
            return Page([], [], _NONE_YET)
        question = row(
            width,
            [span(hive.question, palette.text + BOLD)],
            [span(" ", palette.text), standing(hive, palette)],
        )
        head = [question, Row(), *self._answers(hive, width), self._columns(hive, width)]
        return Page(head, [self._member(hive, index, width) for index in range(len(hive.models))])

    def _shown_round(self, hive: Hive) -> int:
        return len(hive.rounds) - 1 if self._round is None else min(self._round, len(hive.rounds) - 1)

    def _answers(self, hive: Hive, width: int) -> list[Row]:
        palette, size, rows = self.desk.palette, len(hive.models), []
        counts = dict(tally(hive.rounds[self._shown_round(hive)]))
        labels = sorted(hive.answers, key=lambda label: -counts.get(label, 0))
        for label in labels[:_ANSWERS_SHOWN]:
            ink, count = ink_of(label, palette), counts.get(label, 0)
            words = span(one_line(hive.answers[label]), palette.text if count else palette.muted)
            left = [cell(span(label, ink), 4), words]
            dots = [span(" " + "●" * count, ink), span("○" * (size - count), palette.muted)]
            rows.append(row(width, left, dots))
        return [*rows, Row()] if rows else []

    def _name(self, hive: Hive, index: int, width: int) -> list[Segment]:
        name = member_name(hive, index, self.desk.palette, min(width // 3, width - 14 - 4 * len(hive.rounds)))
        return [*name, Segment(" " * max(2, 8 - width_of(name)))]

    def _columns(self, hive: Hive, width: int) -> Row:
        palette, shown = self.desk.palette, self._shown_round(hive)
        left = [cell(span("  member", palette.muted), 2 + width_of(self._name(hive, 0, width)))]
        for number in range(len(hive.rounds)):
            ink = palette.accent + BOLD if number == shown else palette.muted
            left.append(cell(span(f"R{number + 1}", ink), 4))
        left.append(span(f" in round {shown + 1}", palette.muted))
        return row(width, left, [span("cost", palette.muted)])

    def _member(self, hive: Hive, index: int, width: int) -> Entry:
        state, palette = self.desk.session, self.desk.palette
        votes = [each[index] for each in hive.rounds]
        vote = votes[self._shown_round(hive)]
        left = [
            *self._name(hive, index, width),
            *(cell(vote_mark(each, state, palette), 4) for each in votes),
            Segment(" "),
            vote_words(hive, vote, state, palette),
        ]
        actions: Actions = {}
        if subagent := state.subagents.get(vote.subagent):
            stopping = {} if self.app.desk.past else self.stopping(Work(state, subagent))
            actions = {"accept": ("open", partial(self._visit, subagent.id)), **stopping}
        return Entry(
            str(index), left, self._cost(votes), partial(self._detail, hive, index, vote, width), actions
        )

    def _cost(self, votes: list[Vote]) -> str:
        known = filter(None, (self.desk.session.subagents.get(vote.subagent) for vote in votes))
        spend = sum((subagent.usage for subagent in known), Spend())
        return short_cost(spend) if spend.calls else "–"

    def _detail(self, hive: Hive, index: int, vote: Vote, width: int) -> list[Row]:
        palette = self.desk.palette
        about = f"Member {index + 1} · round {self._shown_round(hive) + 1} · {hive.models[index]}"
        rows = [row(width, [span(about, palette.muted)], [span(self._cost([vote]), palette.muted)])]
        if vote.label:
            rows += paragraph(hive.answers[vote.label], width, ink_of(vote.label, palette))
        wordless = {"pending": "It has not voted yet.", "stopped": "It was stopped, and has no vote."}
        reasons = vote.reasons or wordless.get(vote.status, "It gave no reason.")
        ink = palette.error if vote.status == "failed" else palette.text if vote.reasons else palette.muted
        return rows + paragraph(reasons, width, ink)

    def _visit(self, subagent: str) -> None:
        self.app.close_dialog()
        self.app.desk.perform("show", subagent)

    def do_next_tab(self, step: int = 1) -> None:
        if (hive := standing_hive(self.desk.session)) and hive.rounds:
            chosen = (self._shown_round(hive) + step) % len(hive.rounds)
            self._round = None if chosen == len(hive.rounds) - 1 else chosen
            self.choose(self.chosen_id)

    def do_previous_tab(self) -> None:
        self.do_next_tab(-1)
