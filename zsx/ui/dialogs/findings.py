"""What the reviews have found, each with the code around its line."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from zsx.core.errors import UsageError
from zsx.core.figures import plural, short_cost
from zsx.core.reviews import Finding
from zsx.core.text import one_line, terminal_safe
from zsx.core.usage import Spend
from zsx.sessions.excerpts import Excerpt, excerpt_of
from zsx.sessions.host import Sessions
from zsx.tools.permissions.policy import Policy
from zsx.ui.aside import read_aside
from zsx.ui.dialogs.base import CursorDialog, left_out
from zsx.ui.layout.syntax import LexerState, code_rows, language_of
from zsx.ui.rows import BOLD, Row, cell, paragraph, row, span, window
from zsx.ui.views.findings import ink_of, is_reviewing, mark_of, short_place

if TYPE_CHECKING:
    from concurrent.futures import Future

    from zsx.ui.app import ZsxApp

_MOST_LISTED = 8
_PLACE_COLUMN = 24
_DETAIL_ROWS = 16
_UNWRAPPED = 10_000


class Findings(CursorDialog):
    title = "Findings"
    context = "findings"
    placement = "sheet"
    width = 104
    _page = _MOST_LISTED

    def __init__(self, app: "ZsxApp") -> None:
        super().__init__(app)
        self._order: list[str] = []  # rows stay where they are when their state changes
        self._chosen = self._first = 0
        self._excerpts: dict[str, Excerpt | None] = {}

    @property
    def _findings(self) -> list[Finding]:
        kept = {each.id: each for each in self.desk.reviewed.reviews.findings}
        new = sorted(kept.values(), key=lambda each: (each.state != "open", each.rank))
        self._order = list(
            dict.fromkeys([*filter(kept.__contains__, self._order), *(each.id for each in new)])
        )
        self._chosen = max(0, min(self._chosen, len(self._order) - 1))
        return [kept[id] for id in self._order]

    def _choose(self, index: int) -> None:
        self._chosen = max(0, min(index, len(self._findings) - 1))

    def do_down(self, step: int = 1) -> None:
        self._choose(self._chosen + step)

    def do_accept(self) -> None:
        for finding in self._findings[self._chosen : self._chosen + 1]:
            if finding.state == "sent" and not self.desk.session.is_watched:
                raise UsageError("The agent has been sent that one already.")
            self.app.handlers.send_findings([finding])
            self.do_down()

    def do_dismiss_finding(self) -> None:
        for finding in self._findings[self._chosen : self._chosen + 1]:
            self.app.handlers.mark_findings([finding], "dismissed" if finding.state == "open" else "open")
            self._choose(self._chosen + (finding.state == "open"))

    def do_fork_with_findings(self) -> None:
        reviews = self.desk.reviewed.reviews
        if wanted := reviews.open or [each for each in reviews.findings if each.state == "sent"]:
            self.app.close_dialog()
            self.app.handlers.fork_with_findings(wanted)

    def rows(self, width: int, height: int) -> tuple[list[Row], list[Row]]:
        palette, findings = self.desk.palette, self._findings
        if not findings:
            words = (
                "A review is running."
                if is_reviewing(self.desk.reviewed)
                else "/review reviews the edits now."
            )
            rows = [
                self._summary(width),
                Row(),
                *paragraph(f"No findings. {words}", width, palette.text),
            ]
            return rows, [Row(), *self.hints(width, ("back", "close"))]
        chosen = findings[self._chosen]
        foot = [self.rule(width), *self._hints(chosen, width)]
        listed = max(1, min(len(findings), _MOST_LISTED, (height - len(foot)) // 3))
        self._first = window(len(findings), self._chosen, listed, self._first)
        column = min(
            _PLACE_COLUMN, max(span(short_place(each), palette.text).cell_length for each in findings)
        )
        shown = range(self._first, self._first + listed)
        more = left_out(self._first, len(findings) - shown.stop)
        rows = [self._summary(width, more), *(self._entry(findings[at], at, column, width) for at in shown)]
        room = max(0, min(_DETAIL_ROWS, height - len(foot) - len(rows) - 1))
        return [*rows, self.rule(width), *(self._detail(chosen, width, room) + [Row()] * room)[:room]], foot

    def _summary(self, width: int, more: str = "") -> Row:
        palette, state = self.desk.palette, self.desk.reviewed
        spend = sum((each.usage for each in state.subagents.values() if each.is_auto_review), Spend())
        facts = [f"{len(state.reviews.open)} open", plural(state.reviews.count, "review")]
        facts += [short_cost(spend)] if spend.calls else []
        return row(width, [span(" · ".join(facts), palette.muted)], [span(more, palette.muted)])

    def _entry(self, finding: Finding, index: int, column: int, width: int) -> Row:
        palette, is_open = self.desk.palette, finding.state == "open"
        left = [
            mark_of(finding, palette),
            cell(span(finding.severity, ink_of(finding, palette)), 8),
            cell(span(short_place(finding), palette.muted), column),
            span(f"  {one_line(finding.message, 200)}", palette.text if is_open else palette.muted),
        ]
        right = [] if is_open else [span(f" {finding.state}", palette.muted)]
        on = palette.on_highlight if index == self._chosen else None
        return row(width, left, right, on=on, click=partial(self._choose, index))

    def _detail(self, finding: Finding, width: int, height: int) -> list[Row]:
        palette = self.desk.palette
        place = span(finding.place or "The change as a whole", palette.text + BOLD)
        rows = [row(width, [place], [span(finding.id, palette.muted)])]
        rows += [*paragraph(finding.message, width, palette.text), Row()]
        if (excerpt := self._excerpt(finding)) is None or not finding.line:
            return rows
        if excerpt.problem:
            return [*rows, row(width, [span(excerpt.problem, palette.muted)])]
        code, lexer = [], LexerState(language_of(finding.file or ""))
        digits = len(str(excerpt.first + len(excerpt.lines)))
        for number, text in enumerate(excerpt.lines, excerpt.first):
            lines, lexer = code_rows(terminal_safe(text).replace("\n", " "), lexer, _UNWRAPPED, palette)
            is_it = number == finding.line
            ink = ink_of(finding, palette) if is_it else palette.muted
            gutter = [span(f"{'›' if is_it else ' '} {number:>{digits}}", ink), span(" │ ", palette.border)]
            code.append(row(width, [*gutter, *lines[0].segments], on=palette.on_surface if is_it else None))
        room = max(1, height - len(rows))
        return rows + code[max(0, min(finding.line - excerpt.first - room // 2, len(code) - room)) :]

    def _excerpt(self, finding: Finding) -> Excerpt | None:
        """None while it is being read."""
        cwd = Path(self.desk.session.cwd)

        def read(sessions: Sessions) -> Excerpt:
            rules = sessions.settings(cwd).permissions
            return excerpt_of(finding, Policy(cwd, "plan", rules.allow, rules.deny))

        def keep(done: "Future[Excerpt]") -> None:
            error = done.exception()
            self._excerpts[finding.id] = Excerpt(0, [], one_line(str(error))) if error else done.result()

        if finding.id not in self._excerpts:
            self._excerpts[finding.id] = None
            read_aside(self.app, read, keep)
        return self._excerpts[finding.id]

    def _hints(self, chosen: Finding, width: int) -> list[Row]:
        is_watched = self.desk.session.is_watched
        send = "copy" if is_watched else "send"
        return self.hints(
            width,
            ("accept", send),
            ("dismiss_finding", "dismiss" if chosen.state == "open" else "reopen"),
            ("send_findings", f"{send} all"),
            ("fork_with_findings", "fork") if is_watched else ("dismiss_findings", "dismiss all"),
            ("back", "close"),
        )
