"""Actions that change a session or a setting, or leave the app."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from zsx.config.toml_files import suggestion
from zsx.core import commands as cmd
from zsx.core.driven import Pane
from zsx.core.errors import UsageError, ZsxError
from zsx.core.runtime import SessionRuntime
from zsx.core.values import MODES
from zsx.store.log import now_ms
from zsx.ui import marks
from zsx.ui.handlers.base import HandlerBase

_SECOND_PRESS_MS = 3000
_MODE_MEANINGS = {
    "ask": "reads in the project are free, all else asks",
    "edit": "edits in the project are free too",
    "plan": "read only",
    "auto": "everything runs, but for deny rules",
}


class ManagingHandlers(HandlerBase):
    def do_stop(self) -> None:
        shown = self.desk.shown
        stops_one = shown.owner and shown.in_turn and self.desk.session.is_native
        self.tell_worker(cmd.StopSubagent(shown.id) if stops_one else cmd.Interrupt())

    def do_interrupt(self) -> None:
        if 0 <= now_ms() - self.desk.interrupted_at < _SECOND_PRESS_MS:
            self.do_quit()
            return
        self.desk.interrupted_at = now_ms()
        again = f"{self.desk.keymap.label('interrupt')} again to quit"
        if self.why_not("stop"):
            self.desk.say(again)
        else:
            self.do_stop()
            self.desk.say(f"Interrupted · {again}")

    def do_quit(self) -> None:
        if self.desk.running():
            from zsx.ui.dialogs.quitting import Quitting

            self.app.open_dialog(Quitting(self.app))
        else:
            self.app.exit()

    def do_demo(self) -> None:
        self.app.exit("demo")

    def do_mode(self, name: str = "") -> None:
        state = self.desk.session
        mode = next((mode for mode in MODES if mode == name.lower()), None)
        if name and mode is None:
            raise UsageError(f'There is no mode "{name}". {suggestion(name, MODES)}')
        mode = mode or MODES[(MODES.index(state.mode) + 1) % len(MODES)]
        if state.id:
            self.tell_worker(cmd.SetMode(mode))
        state.mode = mode  # ahead of its event, so that two quick presses go two modes on
        self.desk.say(f"{mode} mode: {_MODE_MEANINGS[mode]}")

    def restore_mode(self, state: SessionRuntime) -> None:
        """It was shown ahead of an event that has not come."""
        logged = self.desk.sessions.runtime(state.id)
        state.mode, state.driven.mode = logged.mode, logged.driven.mode

    def do_model(self, name: str = "") -> None:
        desk = self.desk
        if not name:
            from zsx.ui.dialogs.models import ModelPicker

            self.app.open_dialog(ModelPicker(self.app))
            return
        desk.sessions.check_ready(desk.session, name)
        if not desk.is_blank:
            self.tell_worker(cmd.SetModel(name))
        if desk.blank.is_native:
            desk.blank.model = name
        self._save("model", name)
        desk.say(f"{name} from the next turn on" if desk.session.in_turn else f"Using {name}")

    def do_theme(self, name: str = "") -> None:
        if name:
            self.app.use_theme(name)
            self._save("theme", name)
        else:
            from zsx.ui.dialogs.pickers import ThemePicker

            self.app.open_dialog(ThemePicker(self.app))

    def do_rename(self, title: str = "") -> None:
        state = self.desk.session

        def rename(text: str) -> None:
            self.app.clerk_of(state.host).do(
                partial(self.desk.sessions.rename, state.id, text), lambda _: None
            )

        if title:
            rename(title)
        else:
            self._ask("Rename", rename, state.title)

    def do_remember(self, text: str = "") -> None:
        def remember(text: str) -> None:
            book = self.desk.sessions.lessons(Path(self.desk.session.cwd))
            self.app.clerk.do(partial(book.add, text, "project", trust="human"), saved)

        def saved(_: object) -> None:
            self.count_lessons()
            self.desk.say("Saved for every session in this repository")

        if text:
            remember(text)
        else:
            self._ask(
                "New lesson",
                remember,
                "",
                "A short fact that every later session in this repository is given.",
            )

    def count_lessons(self) -> None:
        desk = self.desk
        if desk.session.host:
            return
        if desk.is_blank:
            with suppress(ZsxError):
                desk.blank.lessons = desk.sessions.lessons(Path(desk.blank.cwd)).counts()
        else:
            self.app.clerk.do_quietly(partial(desk.sessions.count_lessons, desk.session))

    def do_archive(self, reason: str = "") -> None:
        state = self.desk.session

        def archive() -> None:
            news = "Archived. It is under history, and a prompt takes it up again"
            if state.worktree:
                news = f"Archived, under history. Its worktree stays, on {state.worktree.branch}"
            work = partial(self.desk.sessions.archive, state.id, reason or "archived")
            self._take_away(state, work, "Archiving", news)

        if pane := state.open_pane:
            question = f"Archive “{marks.title_of(state)}”? {_fate_of(pane)}"
            self._confirm("Archive", question, "archive", archive)
        elif (state.needs_worker or state.orphans) and not state.is_watched:
            question = f"“{marks.title_of(state)}” is at work. Archiving stops its turn and its jobs."
            self._confirm("Archive", question, "stop and archive", archive)
        else:
            archive()

    def do_remove(self) -> None:
        from zsx.sessions.branches.family import forks_sharing, what_forks_keep

        state = self.desk.session

        def remove() -> None:
            self.desk.board.hide(state.id)
            words = ("Hiding", "Hidden") if state.is_watched else ("Deleting", "Deleted")
            self._take_away(state, self.deleting(state), *words)

        if state.is_watched:
            question = f"Hide “{marks.title_of(state)}”? Its files stay, and a new prompt shows it again."
            self._confirm("Hide", question, "hide", remove)
        else:
            question = (
                f"Delete “{marks.title_of(state)}” and its log{marks.on_host(state)}? This cannot be undone."
            )
            if pane := state.open_pane:
                question += f" {_fate_of(pane)}"
            if state.is_driven:
                question += f" The files of {self.desk.agent_label(state.agent)} stay."
            if not state.host and (sharing := len(forks_sharing(self.desk.sessions, state.id))):
                question += f" {what_forks_keep(sharing)}"
            if state.worktree:
                question += " Its worktree goes too, ignored files and all, unless it holds unmerged work."
            self._confirm("Delete", question, "delete", remove)

    def deleting(self, state: SessionRuntime) -> Callable[[], str | None]:
        from zsx.sessions.worktrees.removing import remove_session

        return partial(remove_session, self.desk.sessions, state.id, state.worktree)

    def _take_away(
        self, state: SessionRuntime, work: Callable[[], str | None], doing: str, news: str
    ) -> None:
        """Turn to the session's neighbour, and let the clerk take the session out of the list.

        `work` may give a warning, which stays in view for longer than `news` would.
        """
        roster, session = self.desk.roster, state.id
        order = [each.id for each in roster.order()]
        at = order.index(session) if session in order else 0
        neighbours = [other for other in (*order[at:], *reversed(order[:at])) if other != session]
        self.app.show(neighbours[0] if neighbours else "")

        def done(warning: str | None) -> None:
            self.app.take_events()
            roster.exclude(session)
            self.desk.say(f"{news}. {warning}" if warning else news, is_error=bool(warning))

        self.app.clerk_of(state.host).do(work, done, doing)

    def _save(self, key: str, value: str) -> None:
        from zsx.config.saving import save_setting

        self.desk.settings = save_setting(self.desk.sessions.folders.config_file, (key,), value)

    def _ask(self, title: str, then: Callable[[str], object], text: str, about: str = "") -> None:
        from zsx.ui.dialogs.questions import AskText

        self.app.open_dialog(AskText(self.app, title, then, text, about))

    def _confirm(self, title: str, question: str, verb: str, then: Callable[[], object]) -> None:
        from zsx.ui.dialogs.questions import Confirm

        self.app.open_dialog(Confirm(self.app, title, question, verb, then))


def _fate_of(pane: Pane) -> str:
    if pane.is_adopted:
        return "zsx lets go of its pane, which goes on running."
    return "Its pane is closed, which ends all that runs in it."
