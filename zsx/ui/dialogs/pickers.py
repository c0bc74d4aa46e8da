"""The palette and the theme picker."""

from contextlib import suppress
from functools import partial

from zsx.config.actions import COMMANDS
from zsx.config.themes import theme_names
from zsx.core.errors import ZsxError
from zsx.ui import marks
from zsx.ui.dialogs.picker import Choice, Picker


class CommandPalette(Picker):
    title = "Actions and sessions"
    placeholder = "Type an action, or a session's title"

    def opened(self) -> None:
        desk = self.desk
        actions = [
            Choice(
                action.summary,
                desk.doing(action.name),
                desk.keymap.label(action.name, "anywhere"),
                why_not=self.app.handlers.why_not(action.name),
                keywords=action.command,
            )
            for action in COMMANDS.values()
        ]
        sessions = [
            Choice(
                marks.title_of(state),
                desk.doing("show", state.id),
                f"{marks.project_label(state)} · {state.agent} · "
                + ("offline" if desk.is_cut_off(state) else marks.status_word(state)),
                desk.mark(state),
                keywords=f"{marks.project_label(state)} {'' if state.is_native else state.agent}",
            )
            for state in sorted(
                desk.board.sessions.values(), key=lambda state: state.updated_at, reverse=True
            )
        ]
        self._choices = [*sessions[:4], *actions, *sessions[4:]]

    def choices(self) -> list[Choice]:
        return self._choices


class ThemePicker(Picker):
    """Shows each theme as the cursor reaches it."""

    title = "Theme"
    width = 44
    veils = False

    def opened(self) -> None:
        self._names = theme_names(self.desk.sessions.folders.themes)
        self._before = self.desk.palette.theme.name
        self.index = self._names.index(self._before) if self._before in self._names else 0

    def choices(self) -> list[Choice]:
        return [
            Choice(name, partial(self.desk.perform, "theme", name), "in use" if name == self._before else "")
            for name in self._names
        ]

    def moved(self) -> None:
        if matches := self.matches():
            self._preview(matches[self.index].label)

    def closed(self) -> None:
        self._preview(self._before)

    def _preview(self, name: str) -> None:
        with suppress(ZsxError):  # choosing a broken theme says what is wrong with it
            self.app.use_theme(name)
