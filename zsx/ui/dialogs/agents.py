"""Picking an agent, one of its models, or a pane."""

from concurrent.futures import Future
from functools import partial
from typing import TYPE_CHECKING

from zsx.core.driven import NATIVE
from zsx.core.errors import ZsxError
from zsx.core.text import one_line
from zsx.sessions.agents import KnownAgent, known_agents
from zsx.ui import marks
from zsx.ui.agents import name_of, own_interfaces
from zsx.ui.aside import read_aside
from zsx.ui.dialogs.picker import Choice, Picker
from zsx.ui.dialogs.questions import AskText
from zsx.ui.rows import Row, paragraph, span

if TYPE_CHECKING:
    from zsx.sessions.panes import Adoptable

_FOLDER_WIDTH = 32
_ABOUT_PANES = "Its own interface runs in a pane, beside the transcript. You can attach to it at any time."
_NO_PANES = (
    "No pane is there to adopt. Start an agent in tmux, zellij or herdr and look again,"
    " or have zsx start one with /pane."
)


class _Explained(Picker):
    """Says more of the choice under the cursor."""

    def opened(self) -> None:
        self._about: dict[str, str] = {}
        self._choices: list[Choice] = []

    def choices(self) -> list[Choice]:
        return self._choices

    def footnote(self, width: int) -> list[Row]:
        about = "".join(self._about.get(each.label, "") for each in self.matches()[self.index :][:1])
        return [*paragraph(about, width, self.desk.palette.muted), Row(), Row()][:3]

    def _offer(self, choice: Choice, about: str, *, is_there: bool | None = True) -> None:
        palette = self.desk.palette
        mark = (
            span("●", palette.success) if is_there else span(" " if is_there is None else "○", palette.muted)
        )
        self._choices.append(choice._replace(mark=mark))
        self._about[choice.label] = about

    def _offer_panes(self, ending: str = "") -> None:
        for command in own_interfaces():
            label = self.desk.agent_label(command) + ending
            self._offer(Choice(label, self.desk.doing("pane", command), f"/pane {command}"), _ABOUT_PANES)

    def _offer_other_panes(self) -> None:
        def ask() -> None:
            start = partial(self.app.run_handler, "pane")
            self.app.open_dialog(AskText(self.app, "Command", start, about=_ABOUT_PANES, verb="start"))

        self._offer(Choice("Any command in a pane…", ask, "/pane COMMAND"), _ABOUT_PANES, is_there=None)
        about = "Take in an agent that already runs in tmux, zellij or herdr."
        self._offer(Choice("A running pane…", self.desk.doing("adopt"), "/adopt"), about, is_there=None)


class AgentPicker(_Explained):
    title = "Agent for a new session"

    def opened(self) -> None:
        super().opened()
        desk, agents = self.desk, known_agents(self.desk.settings)
        self._missing: set[str] = set()
        self._ready = {agent.label: agent.name for agent in agents if agent.is_installed}
        for agent in agents:
            if agent.is_installed:
                self._offer_agent(agent)
        self._offer_panes(" in a pane")
        for agent in agents:
            if not agent.is_installed:
                copy = partial(self._copy_way_to_get, agent)
                about = f"To get it: {agent.how_to_get}" if agent.how_to_get else "Its command was not found."
                note = "needs its adapter" if agent.name in own_interfaces() else "not installed"
                self._offer(Choice(agent.label, copy, note), about, is_there=False)
                self._missing.add(agent.label)
        self._offer_other_panes()
        names = list(self._ready.values())
        self.index = names.index(desk.blank.agent) if desk.blank.agent in names else 0
        if desk.lacks_model and (len(names) > 1 or own_interfaces()):
            self.index = 1

    def _copy_way_to_get(self, agent: KnownAgent) -> None:
        self.app.handlers.copy(agent.how_to_get, "Its command is in config.toml.")
        self.desk.say(f"Copied, to run in a shell: {agent.how_to_get}")

    def _offer_agent(self, agent: KnownAgent) -> None:
        desk, about = self.desk, "It runs on its own login and settings. You write and approve here."
        notes = ["in use"] * (agent.name == desk.blank.agent) + ["default"] * (
            agent.name == desk.settings.agent
        )
        if agent.name == NATIVE:
            about = "zsx's own agent, on a provider's key or a local server."
            notes = notes if desk.defaults.model else ["needs a model"]
        choice = Choice(agent.label, desk.doing("agent", agent.name), " · ".join(notes), keywords=agent.name)
        self._offer(choice, about)

    def key_hints(self) -> list[tuple[str, str]]:
        for choice in self.matches()[self.index :][:1]:
            if choice.label in self._ready:
                return [("accept", "choose"), ("next_tab", "choose, and keep as the default")]
            if choice.label in self._missing:
                return [("accept", "copy that line")]
        return super().key_hints()

    def do_next_tab(self) -> None:
        for choice in self.matches()[self.index :][:1]:
            if name := self._ready.get(choice.label):
                self.app.close_dialog()
                self.app.handlers.choose_agent(name, keeps=True)


class PanePicker(_Explained):
    title = "Start in a pane"

    def opened(self) -> None:
        super().opened()
        self._offer_panes()
        self._offer_other_panes()


class AgentModelPicker(Picker):
    def opened(self) -> None:
        state = self.desk.session
        self.title = f"Model · {self.desk.agent_label(state.agent)}"
        self.index = next((at for at, it in enumerate(state.driven.models) if it.id == state.model), 0)

    def choices(self) -> list[Choice]:
        state, models = self.desk.session, self.desk.session.driven.models
        return [
            Choice(
                name_of(models, model.id) + " (in use)" * (model.id == state.model),
                self.desk.doing("model", model.id),
                one_line(model.description),
                keywords=model.id,
            )
            for model in models
        ]


class AdoptPicker(Picker):
    title = "Adopt a running pane"
    width = 90

    def opened(self) -> None:
        from zsx.sessions.panes import adoptable

        self._found: list[Adoptable] | None = None
        self._why_none = _NO_PANES
        read_aside(self.app, adoptable, self._take)

    def _take(self, found: "Future[list[Adoptable]]") -> None:
        try:
            self._found = found.result()
        except ZsxError as error:
            self._found, self._why_none = [], str(error)

    def choices(self) -> list[Choice]:
        return [self._choice(each) for each in self._found or ()]

    def _choice(self, found: "Adoptable") -> Choice:
        desk, pane = self.desk, found.pane
        name = desk.agent_label(found.agent) if found.agent else marks.command_words(pane) or "pane"
        folder = marks.short_path(pane.cwd)
        folder = folder if len(folder) <= _FOLDER_WIDTH else f"…{folder[1 - _FOLDER_WIDTH :]}"
        return Choice(
            f"{one_line(name, 18):<18}  {folder}",
            partial(self.app.handlers.adopt, pane),
            f" {found.target}",
            span("●", desk.palette.success) if found.agent else span("○", desk.palette.muted),
            keywords=found.target,
        )

    @property
    def empty(self) -> str:  # type: ignore[override]
        return "Looking for panes…" if self._found is None else "Nothing matches." if self._found else "None."

    def footnote(self, width: int) -> list[Row]:
        if self._found != []:
            return []
        return [*paragraph(self._why_none, width, self.desk.palette.text), Row()]
