"""Actions that move between sessions, zones and places in the transcript."""

from pathlib import Path

from zsx.core.errors import UsageError
from zsx.core.figures import plural
from zsx.core.runtime import Attention
from zsx.sessions.inputs import project_folder
from zsx.sessions.overview import by_urgency
from zsx.tools.workspace import located
from zsx.ui.desk import Zone
from zsx.ui.handlers.base import HandlerBase

_NEXT_ZONE: dict[Zone, Zone] = {"composer": "transcript", "transcript": "list", "list": "composer"}


class MovingHandlers(HandlerBase):
    _round: tuple[tuple[str, Attention | None], ...] = ()  # the sessions visited so far, and what each wanted

    def do_show(self, session: str = "") -> None:
        if session in self.desk.board.sessions and self.desk.zone != "list":
            self.desk.roster.include(session)
        self.app.show(session)
        if self.app.list_covers_transcript:
            self.app.enter("composer")

    def do_new(self, folder: str = "") -> None:
        desk = self.desk
        cwd = project_folder(located(Path(desk.session.cwd), folder)) if folder else desk.launch.cwd
        desk.blank.cwd, desk.roster.filter = str(cwd), ""
        if not (desk.is_blank and folder):  # one that is only moved keeps the worktree that was asked for
            desk.blank.worktree = None
        if desk.blank.is_driven and not desk.is_blank:
            desk.start_with(desk.blank.agent)  # it may have offered its modes and models since
        self.app.show("")
        self.app.enter("composer")

    def step_session(self, step: int) -> None:
        order = [state.id for state in self.desk.roster.order()]
        if self.desk.session.id in order:
            self.app.show(order[(order.index(self.desk.session.id) + step) % len(order)])
        elif order:
            self.app.show(order[0 if step > 0 else -1])

    def do_next_session(self) -> None:
        self.step_session(1)

    def do_previous_session(self) -> None:
        self.step_session(-1)

    def do_go_to(self, key: str) -> None:
        keys, order = self.desk.keymap.keys("go_to", "list"), self.desk.roster.order()
        if key in keys and keys.index(key) < len(order):
            self.app.show(order[keys.index(key)].id)

    def do_next_needing(self) -> None:
        desk, here = self.desk, self.desk.session
        others = [state for state in by_urgency(desk.reachable) if state is not here]
        visited = (
            self._round if self._round and self._round[-1][0] == here.id else ((here.id, here.attention),)
        )
        if not (due := [state for state in others if (state.id, state.attention) not in visited]):
            due, visited = others, ()
        if due:
            self._round = (*visited, (due[0].id, due[0].attention))
            self.app.show(due[0].id)
        elif here.requests:
            desk.say(f"Only this session needs you: {desk.keymap.label('inbox')} answers it")
        else:
            desk.say("No other session needs you")

    def do_open(self) -> None:
        self.app.enter("composer")

    def do_next_zone(self) -> None:
        if self.desk.zone == "composer" and self.app.composer.completion:
            self.app.composer.accept()
            return
        zone = _NEXT_ZONE[self.desk.zone]
        has_none = self.desk.is_blank or self.desk.pane_view == "screen"
        self.app.enter("list" if zone == "transcript" and has_none else zone)

    def do_back(self) -> None:
        app, desk = self.app, self.desk
        if desk.zone == "composer" and app.composer.completion:
            app.composer.completion = None
        elif app.transcript.has_selection:
            app.transcript.clear_selection()
        elif desk.shown.owner:
            app.show(desk.way_back)
        elif desk.zone == "list" and desk.roster.filter:
            desk.roster.filter = ""
        else:
            app.enter("list" if desk.zone == "composer" else "composer")

    def do_history(self) -> None:
        roster = self.desk.roster
        roster.with_history = not roster.with_history
        self.app.enter("list")
        if not roster.history_count:
            self.desk.say("There are no older sessions")

    def do_page_up(self) -> None:
        self.app.transcript.scroll_pages(-1)

    def do_page_down(self) -> None:
        self.app.transcript.scroll_pages(1)

    def do_top(self) -> None:
        self.app.transcript.go_top()

    def do_bottom(self) -> None:
        self.app.transcript.go_bottom()

    def do_entry_down(self) -> None:
        self.app.transcript.move_cursor(1)

    def do_entry_up(self) -> None:
        self.app.transcript.move_cursor(-1)

    def do_toggle(self) -> None:
        self.app.transcript.toggle_current()

    def do_expand(self) -> None:
        self.app.transcript.toggle_all()

    def do_copy(self) -> None:
        self.copy(
            self.app.composer.editor.selected_text or self.app.transcript.copy_text(),
            "There is no reply to copy yet.",
        )

    def do_copy_code(self) -> None:
        self.copy(self.app.transcript.copy_code(), "That entry has no code block.")

    def copy(self, text: str | None, otherwise: str = "") -> None:
        from zsx.ui.clipboard import copy_with_program

        if not text:
            raise UsageError(otherwise)
        self.app.copy_to_clipboard(text)
        if not self.desk.launch.page:  # this machine's clipboard is not a browser's
            self.app.run_worker(lambda: copy_with_program(text), thread=True)
        self.desk.say(f"Copied {plural(len(text.splitlines()), 'line')}")
