"""Choosing a machine, a folder on it, and one of its models or agents."""

from collections import Counter
from functools import partial
from typing import TYPE_CHECKING

from rich.segment import Segment

from zsx.core.figures import plural
from zsx.core.projects import project_of
from zsx.sessions.machines import app_calls
from zsx.sessions.machines.machine import Machine
from zsx.ui import marks
from zsx.ui.dialogs.picker import Choice, Picker
from zsx.ui.hosts.views import outage_words
from zsx.ui.rows import Row, paragraph, span

if TYPE_CHECKING:
    from zsx.ui.app import ZsxApp
    from zsx.ui.hosts.links import Links

_HERE = "this machine"
_NAMES_S = 30
_ABOUT_LINES = 4


class _HostsPicker(Picker):
    def __init__(self, app: "ZsxApp", links: "Links") -> None:
        super().__init__(app)
        self._links = links


class MachinePicker(_HostsPicker):
    title = "Machines"
    _tried = ""

    def opened(self) -> None:
        names = list(self._links.sessions.machines)
        wanted = self.desk.session.host or next(iter(self._links.down), names[0])
        self.index = names.index(wanted) if wanted in names else 0

    def choices(self) -> list[Choice]:
        self.title = "Machines" + f" · trying {self._tried}" * (self._tried in self._links.down)
        counts = Counter(state.host for state in self.desk.board.sessions.values())
        here = Choice(_HERE, self.app.handlers.new_here, plural(counts[None], "session"), self._mark("up"))
        return [*(self._choice(it, counts[name]) for name, it in self._links.sessions.machines.items()), here]

    def _choice(self, machine: Machine, sessions: int) -> Choice:
        name, note = machine.name, f"zsx {machine.version} · {plural(sessions, 'session')}"
        if outage := self._links.down.get(name):
            return Choice(name, machine.hurry, outage_words(self.desk, outage), self._mark("down"))
        note = note if machine.status == "up" else "connecting"
        return Choice(name, self.desk.doing("new", f"{name}:"), note, self._mark(machine.status))

    def _mark(self, status: str) -> Segment:
        palette = self.desk.palette
        looks = {"up": ("●", palette.success), "down": (marks.CUT_OFF, palette.warning)}
        return span(*looks.get(status, ("○", palette.muted)))

    @property
    def _chosen(self) -> str:
        return "".join(choice.label for choice in self.matches()[self.index :][:1])

    def footnote(self, width: int) -> list[Row]:
        about = "A [hosts.NAME] table in config.toml adds a machine that you can reach with ssh."
        if outage := self._links.down.get(self._chosen):
            about = f"{outage.problem} zsx keeps trying."
        rows = paragraph(about, width, self.desk.palette.text if outage else self.desk.palette.muted)
        return [*rows, *[Row()] * max(1, _ABOUT_LINES - len(rows))]

    def key_hints(self) -> list[tuple[str, str]]:
        return [("accept", "try again now" if self._chosen in self._links.down else "new session there")]

    def _choose(self, choice: Choice) -> None:
        if choice.label in self._links.down:  # it stays open, to show how that goes
            choice.then()
            self._tried = choice.label
        else:
            super()._choose(choice)


class FolderPicker(_HostsPicker):
    placeholder = "Type to filter, or write a path"

    def __init__(self, app: "ZsxApp", links: "Links", host: str) -> None:
        super().__init__(app, links)
        self.title, self._host = f"New session on {host}", host
        states = (state for state in self.desk.board.sessions.values() if state.host == host and state.cwd)
        self._uses = Counter(map(project_of, sorted(states, key=lambda state: -state.updated_at)))

    def choices(self) -> list[Choice]:
        recent = [self._folder(folder, plural(count, "session")) for folder, count in self._uses.items()]
        return [*recent, self._folder("~", "its home folder")]

    def matches(self) -> list[Choice]:
        matches, typed = super().matches(), self.text.strip()
        if typed and all(choice.label != typed for choice in matches):
            matches.insert(0 if typed[0] in "/~" else len(matches), self._folder(typed, "use as written"))
        return matches

    def _folder(self, folder: str, note: str) -> Choice:
        return Choice(folder, partial(self.app.handlers.new_on, self._host, folder), note)


class NamePicker(_HostsPicker):
    """Of the models or the agents that the open session's machine has."""

    def __init__(self, app: "ZsxApp", links: "Links", action: str) -> None:
        super().__init__(app, links)
        self._action, self._state = action, self.desk.session
        self.title = f"{action.capitalize()} on {self._state.host}"

    def choices(self) -> list[Choice]:
        state, is_model = self._state, self._action == "model"
        function = app_calls.model_names if is_model else app_calls.agent_names
        key = self._action, state.cwd
        names = self._links.answer(state.host, key, lambda it: it.call(function, state.cwd), _NAMES_S)
        self.empty = Picker.empty if isinstance(names, list) else str(names or f"Asking {state.host}…")
        used = state.model if is_model else state.agent
        return [self._named(it, "in use" * (it == used)) for it in (names if isinstance(names, list) else ())]

    def matches(self) -> list[Choice]:
        matches, typed = super().matches(), self.text.strip()
        is_new = "/" in typed and all(choice.label != typed for choice in matches)
        return [*matches, *[self._named(typed, "use as written")] * is_new]

    def _named(self, name: str, note: str) -> Choice:
        return Choice(name, self.desk.doing(self._action, name), note)
