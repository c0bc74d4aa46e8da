"""The open session's family, as a tree."""

from concurrent.futures import Future
from functools import partial

from zsx.core.errors import UsageError
from zsx.core.figures import plural, short_cost
from zsx.core.text import one_line
from zsx.sessions.branches.family import Branch, family
from zsx.ui import marks
from zsx.ui.aside import read_aside
from zsx.ui.dialogs.base import Scroll, ScrollingDialog, left_out
from zsx.ui.dialogs.comparison import ComparisonDialog
from zsx.ui.rows import BOLD, Row, paragraph, row, span, window

_DEEPEST = 8  # levels that are drawn; further down, the titles need the room


class Branches(ScrollingDialog):
    title = "Branches"
    context = "branches"
    placement = "sheet"
    width = 100
    _tree: list[Branch] | None = None
    _marked: tuple[str, ...] = ()
    _first = 0

    def opened(self) -> None:
        if self._tree is None:  # or else it is back from a comparison
            self.scroll = Scroll()  # its top is the chosen branch
            read_aside(self.app, partial(family, session=self.desk.session.id), self._take)

    def _take(self, read: "Future[list[Branch]]") -> None:
        if read.exception() and self.app.dialog is self:
            self.app.close_dialog()
        self._tree = read.result()
        self.scroll.top = next(
            (at for at, each in enumerate(self._tree) if each.id == self.desk.session.id), 0
        )

    def rows(self, width: int, height: int) -> tuple[list[Row], list[Row]]:
        palette, tree = self.desk.palette, self._tree
        if tree is None:
            return paragraph("Reading…", width, palette.muted), self.hints(width, ("back", "close"))
        if len(tree) == 1:
            fork = self.desk.keymap.label("fork", "transcript")
            advice = (
                f"No forks yet. /fork makes one from the end, and {fork} in the transcript from any message."
            )
            foot = [
                *paragraph(advice, width, palette.muted),
                Row(),
                *self.hints(width, ("back", "close")),
            ]
        else:
            foot = self.hints(
                width, ("accept", "open"), ("mark", "mark"), ("compare", self._aim), ("back", "close")
            )
        self.scroll.top = self._chosen
        self.scroll.page = room = max(1, (height - len(foot) - 2) // 2)
        self._first = first = window(len(tree), self._chosen, room, self._first)
        shown = range(first, min(first + room, len(tree)))
        rows = [line for at in shown for line in self._branch(tree, at, width)]
        more = row(width, [], [span(left_out(first, len(tree) - shown.stop), palette.muted)])
        return [Row(), *rows, more], foot

    def _branch(self, tree: list[Branch], at: int, width: int) -> list[Row]:
        desk, palette, branch = self.desk, self.desk.palette, tree[at]
        state, is_chosen = (
            branch.state and desk.board.sessions.get(branch.id, branch.state),
            at == self._chosen,
        )
        has_forks = at + 1 < len(tree) and tree[at + 1].parent == branch.id
        guide = branch.guide[-3 * _DEEPEST :]
        below = guide.replace("├─", "│ ").replace("╰─", "  ") + ("│ " if has_forks else "  ")
        letter = "AB"[self._marked.index(branch.id)] if branch.id in self._marked else " "
        first = [span("▸" if is_chosen else " ", palette.accent), span(f"{letter} ", palette.warning + BOLD)]
        first.append(span(guide, palette.muted))
        second = [span(f"   {below}", palette.muted)]
        if state is None:
            first.append(span("◌ removed", palette.muted))
            second.append(span("its forks keep what they shared with it", palette.muted))
            status, figures = [], branch.id[:8]
        else:
            ink = palette.text + BOLD if state.id == desk.session.id else palette.text
            first += [marks.session_mark(state, palette), span(f" {marks.title_of(state)}", ink)]
            facts = (desk.agent_label(state.agent) * (not state.is_native), branch.point or state.model)
            second.append(span(" · ".join(filter(None, facts)), palette.muted))
            if branch.first_prompt:
                second += [span(" › ", palette.accent), span(one_line(branch.first_prompt), palette.text)]
            status = [span(" open · " * (state.id == desk.session.id), palette.accent)]
            status.append(span(marks.status_word(state), palette.muted))
            figures = (
                f"{plural(state.prompts, 'prompt')} · {short_cost(state.usage.total, state.usage.incomplete)}"
            )
        on = palette.on_highlight if is_chosen else None
        click = self.do_accept if is_chosen else partial(self.scroll.move, at - self._chosen)
        return [
            row(width, first, status, on=on, click=click),
            row(width, second, [span(f" {figures}", palette.muted)], on=on, click=click),
        ]

    @property
    def _chosen(self) -> int:
        return min(self.scroll.top, len(self._tree or ()) - 1)

    @property
    def _pair(self) -> tuple[str, str] | None:
        """The marked two; or the chosen one against the marked one, the open one, or its parent."""
        if not self._tree:
            return None
        chosen, living = self._tree[self._chosen], {each.id for each in self._tree if each.state}
        if len(self._marked) == 2:
            return self._marked[0], self._marked[1]
        others = (id for id in (*self._marked, self.desk.session.id, chosen.parent) if id in living)
        other = next((id for id in others if id and id != chosen.id), None)
        return (other, chosen.id) if other and chosen.state else None

    @property
    def _aim(self) -> str:
        if len(self._marked) == 2:
            return "compare A and B"
        other = pair[0] if (pair := self._pair) else None
        if other is None:
            return "compare"
        name = (
            "A"
            if other in self._marked
            else "the open one"
            if other == self.desk.session.id
            else "its parent"
        )
        return f"compare with {name}"

    def _living(self) -> str:
        branch = self._tree[self._chosen] if self._tree else None
        if branch is None or branch.state is None:
            raise UsageError(
                "That session was removed. Choose one of its forks." if branch else "Still reading."
            )
        return branch.id

    def do_accept(self) -> None:
        session = self._living()
        self.app.close_dialog()
        self.desk.board.get(session)  # it may be an old one, or hidden
        self.app.handlers.do_show(session)

    def do_mark(self) -> None:
        session = self._living()
        others = tuple(id for id in self._marked if id != session)
        self._marked = others if session in self._marked else (*others, session)[-2:]

    def do_compare(self) -> None:
        if (pair := self._pair) is None:
            raise UsageError("It takes two sessions. Choose another than the open one, or mark two.")
        self.app.open_dialog(ComparisonDialog(self.app, *pair, back_to=self))
