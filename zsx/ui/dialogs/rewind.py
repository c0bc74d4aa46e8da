"""Rewinding the open session: which prompt, what goes back, and a preview of it."""

from concurrent.futures import Future
from functools import partial
from typing import TYPE_CHECKING

from rich.segment import Segment

from zsx.core.errors import Refusal, UsageError, ZsxError
from zsx.core.figures import plural, short_duration
from zsx.core.text import one_line
from zsx.sessions.host import Sessions
from zsx.sessions.rewinding import Conflicts, Prompt, Rewind, What, apply_rewind, plan_rewind, plan_undo
from zsx.sessions.rewinding.planning import NO_PROMPT, NO_REWIND, before_last_rewind, is_at_work, prompts_of
from zsx.ui import marks
from zsx.ui.aside import read_aside
from zsx.ui.changes.file_list import side_by_side
from zsx.ui.dialogs.base import Dialog
from zsx.ui.dialogs.frame import WHOLE_SCREEN
from zsx.ui.dialogs.rewind_preview import Preview
from zsx.ui.rows import BOLD, Item, OnClick, Row, bar, paragraph, row, span, window

if TYPE_CHECKING:
    from zsx.ui.app import ZsxApp

UNDO = 0  # in place of a prompt's number
_TABS: dict[What, str] = {
    "conversation": "Conversation",
    "both": "Conversation and files",
    "files": "Files only",
}
_WAYS_ON: dict[Conflicts, str] = {
    "stop": "Change nothing",
    "skip": "Leave those files as they are, and rewind the rest",
    "force": "Overwrite them; /rewind undo brings back what they hold now",
}
_AT_WORK = "The session is at work. Wait for it, or /stop it, and then rewind."
_SIDE_BY_SIDE_FROM = 100  # columns


class RewindDialog(Dialog):
    placement = "sheet"
    width = WHOLE_SCREEN

    def __init__(self, app: "ZsxApp", wanted: int | None, seq: int | None) -> None:
        super().__init__(app)
        self.title = f"Rewind · {marks.title_of(self.desk.session)}"
        self._session, self._wanted, self._seq = self.desk.session.id, wanted, seq
        self._prompts: list[Prompt] = []
        self._choices: list[int] = []  # the prompts' numbers, and then UNDO if there is a rewind to undo
        self._chosen = self._first_listed = self._top = 0
        self._page = 1
        self._what: What = "conversation"
        self._preview: Preview | ZsxError | None = None
        self._previewed: object = None  # the `_subject` that it is of
        self._is_reading = False
        self._way_on: Conflicts | None = None  # set while it asks what to do about conflicts

    def opened(self) -> None:
        def read(sessions: Sessions) -> tuple[list[Prompt], bool]:
            state = sessions.runtime(self._session)
            return prompts_of(sessions.log, state), before_last_rewind(sessions.log, state) is not None

        read_aside(self.app, read, self._listed)

    def _listed(self, found: "Future[tuple[list[Prompt], bool]]") -> None:
        if self.app.dialog is not self:
            return
        try:
            self._prompts, can_undo = found.result()
            self._choices = [prompt.number for prompt in self._prompts] + [UNDO] * can_undo
            self._chosen = self._first_choice()
        except ZsxError:
            self.app.close_dialog()
            raise
        self._look()

    def _first_choice(self) -> int:
        if self._wanted in self._choices:
            return self._choices.index(self._wanted)
        if self._wanted == UNDO:
            raise Refusal(NO_REWIND)
        if not self._choices:
            raise UsageError(NO_PROMPT)
        if self._wanted:
            raise UsageError(
                f"The conversation has {plural(len(self._prompts), 'prompt')}. /rewind lists them."
            )
        return max(0, sum(self._seq is None or prompt.seq <= self._seq for prompt in self._prompts) - 1)

    @property
    def _subject(self) -> tuple[int, What]:
        return self._choices[self._chosen], self._what

    @property
    def _plan(self) -> Rewind | None:
        """Only one that is on screen, for what is now chosen, may be carried out."""
        is_current = self._choices and self._previewed == self._subject
        return self._preview.plan if is_current and isinstance(self._preview, Preview) else None

    def _look(self) -> None:
        """One reading at a time, so that a held key piles none up."""
        if self._is_reading or self._previewed == (subject := self._subject):
            return
        number, what = subject

        def read(sessions: Sessions) -> Preview:
            if number == UNDO:
                return Preview(plan_undo(sessions, self._session))
            return Preview(plan_rewind(sessions, self._session, number, what))

        def take(found: "Future[Preview]") -> None:
            try:
                self._preview = found.result()
            except ZsxError as error:
                self._preview = error
            self._previewed, self._top, self._is_reading = subject, 0, False
            self._look()

        self._is_reading = True
        read_aside(self.app, read, take)

    def rows(self, width: int, height: int) -> tuple[list[Row], list[Row]]:
        head, foot = [self._tabs(width), self.rule(width)], self._foot(width)
        room = max(1, height - len(head) - len(foot) - 1)
        if width >= _SIDE_BY_SIDE_FROM:
            left = width // 3
            palette = self.desk.palette
            listed = [
                row(left, [span("GO BACK TO BEFORE", palette.muted + BOLD)]),
                *self._list(left, room - 1),
            ]
            body = side_by_side(listed, left, self._shown(width - left - 1, room), room, palette)
        else:
            listed = [*self._list(width, max(1, room // 5)), self.rule(width)]
            body = [*listed, *self._shown(width, room - len(listed))]
        return [*head, *body[:room], *[Row()] * (room - len(body)), self.rule(width)], foot

    def _tabs(self, width: int) -> Row:
        palette, plan = self.desk.palette, self._plan
        is_undo = self._choices and self._subject[0] == UNDO
        current = (plan and plan.what) if is_undo else self._what
        tabs = [
            self.pill(label, what == current, partial(self._choose, self._chosen, what))
            for what, label in _TABS.items()
        ]
        place = (
            "" if is_undo or not self._choices else f"prompt {self._subject[0]:,} of {len(self._prompts):,}"
        )
        return bar(width, tabs, [Item([span(place, palette.muted)])], Segment(" "))

    def _list(self, width: int, height: int) -> list[Row]:
        palette, rows = self.desk.palette, []
        first = self._first_listed = window(len(self._choices), self._chosen, height, self._first_listed)
        digits = len(str(len(self._prompts)))
        for at, number in enumerate(self._choices[first : first + height], first):
            mark, words, age = "↶", "Undo the last rewind", ""
            if number != UNDO:
                prompt = self._prompts[at]
                mark, words = str(number), one_line(prompt.text, 200)
                age = short_duration(self.desk.now - prompt.at)
            left = [span(f"{mark:>{digits}} ", palette.muted)]
            click = partial(self._choose, at, self._what)
            rows.append(self._option(width, left, words, age, at == self._chosen, click))
        return rows

    def _option(
        self, width: int, lead: list[Segment], words: str, aside: str, is_chosen: bool, click: OnClick
    ) -> Row:
        palette = self.desk.palette
        left = [marks.pointer(is_chosen, palette), *lead]
        left.append(span(words, palette.text + BOLD if is_chosen else palette.text))
        on = palette.on_highlight if is_chosen else None
        return row(width, left, [span(aside, palette.muted)], on=on, click=click)

    def _shown(self, width: int, height: int) -> list[Row]:
        palette, preview = self.desk.palette, self._preview
        if not isinstance(preview, Preview):
            return paragraph(str(preview or "Looking…"), width, palette.muted)
        self._page = max(1, height - 1)
        rows = preview.first_rows(self._top + height + 1, width, palette)
        if len(rows) <= height:
            self._top = 0
            return rows
        self._top = min(self._top, len(rows) - self._page)
        label = self.desk.keymap.label
        more = [f"{label('page_up')} for what is above"] * bool(self._top)
        more += [f"{label('page_down')} for more"] * (self._top + self._page < len(rows))
        return [
            *rows[self._top : self._top + self._page],
            row(width, [], [span(" · ".join(more), palette.muted)]),
        ]

    def _foot(self, width: int) -> list[Row]:
        palette, plan = self.desk.palette, self._plan
        if plan and self._way_on:
            count = len(plan.files.conflicts)
            question = f"{plural(count, 'file')} {'is' if count == 1 else 'are'} in conflict. What now?"
            ways = [
                self._option(width, [], _WAYS_ON[way], "", way == self._way_on, partial(self._go_on, way))
                for way in self._ways_on(plan)
            ]
            hints = self.hints(width, ("accept", "choose"), ("back", "back"))
            return [*paragraph(question, width, palette.warning + BOLD), *ways, Row(), *hints]
        doing = "rewind" if plan is None or plan.prompt else "undo"
        keys = [("accept", doing + "…" * bool(plan and plan.files.conflicts))]
        keys += [("up", "earlier"), ("down", "later")]
        keys += [*[("next_tab", "what goes back")] * (doing == "rewind"), ("back", "close")]
        warning = paragraph(_AT_WORK, width, palette.warning) if is_at_work(self.desk.session) else []
        return [*warning, *self.hints(width, *keys)]

    def _ways_on(self, plan: Rewind) -> list[Conflicts]:
        can_force = all(file.can_force for file in plan.files.conflicts)
        return [way for way in _WAYS_ON if can_force or way != "force"]

    def _choose(self, at: int, what: What) -> None:
        if self._choices and not self._way_on:
            self._chosen, self._what = max(0, min(at, len(self._choices) - 1)), what
            self._look()

    def do_down(self, step: int = 1) -> None:
        if (plan := self._plan) and self._way_on:
            ways = self._ways_on(plan)
            self._way_on = ways[(ways.index(self._way_on) + step) % len(ways)]
        else:
            self._choose(self._chosen + step, self._what)

    def do_up(self) -> None:
        self.do_down(-1)

    def do_top(self) -> None:
        self._choose(0, self._what)

    def do_bottom(self) -> None:
        self._choose(len(self._choices), self._what)

    def do_page_down(self, direction: int = 1) -> None:
        self._top = max(0, self._top + direction * self._page)

    def do_page_up(self) -> None:
        self.do_page_down(-1)

    def do_next_tab(self, step: int = 1) -> None:
        whats = list(_TABS)
        if self._choices and self._subject[0] == UNDO:
            raise Refusal("An undo takes back just what the last rewind did.")
        self._what = self._what if self._way_on else whats[(whats.index(self._what) + step) % len(whats)]
        self._choose(self._chosen, self._what)

    def do_previous_tab(self) -> None:
        self.do_next_tab(-1)

    def do_back(self) -> None:
        if self._way_on:
            self._way_on = None
        else:
            super().do_back()

    def do_accept(self) -> None:
        if (plan := self._plan) is None or is_at_work(self.desk.session):
            return
        if self._way_on:
            self._go_on(self._way_on)
        elif plan.files.conflicts:
            self._way_on = "stop"
        else:
            self._apply(plan, "stop")

    def _go_on(self, way: Conflicts) -> None:
        self._way_on = None
        if (plan := self._plan) and way != "stop":
            self._apply(plan, way)

    def _apply(self, plan: Rewind, conflicts: Conflicts) -> None:
        app = self.app

        def applied(summary: str) -> None:
            app.take_events()
            if plan.prompt and plan.what != "files" and plan.prompt.text != app.composer.text:
                app.composer.take_back(plan.session, plan.prompt.text)
            if self.desk.session.id == plan.session:
                app.show(plan.session)
                app.transcript.go_bottom()
                app.enter("composer")
            if self.desk.session.id != plan.session or not plan.does_anything(conflicts):
                self.desk.say(summary)  # or else the transcript has it

        app.close_dialog()
        app.clerk.do(partial(apply_rewind, self.desk.sessions, plan, conflicts), applied, "Rewinding")
