"""The actions that go another way for another machine's session. What reaches one is imported when first used."""

from collections.abc import Callable
from copy import copy
from functools import partial
from posixpath import join
from typing import TYPE_CHECKING

from zsx.core import commands as cmd
from zsx.core.driven import NATIVE, kind_for
from zsx.core.errands import HiveErrand, as_typed
from zsx.core.errors import UsageError
from zsx.core.projects import project_of
from zsx.core.runtime import SessionRuntime
from zsx.core.values import Mode, Terms
from zsx.ui.composer.composer import draft_key
from zsx.ui.desk import WORKTREE_TO_BE
from zsx.ui.handlers.agents import AgentHandlers
from zsx.ui.handlers.hive import HiveHandlers
from zsx.ui.handlers.panes import PaneHandlers
from zsx.ui.handlers.travel import TravelHandlers
from zsx.ui.handlers.worktrees import WorktreeHandlers

if TYPE_CHECKING:
    from zsx.sessions.machines.machine import Machine
    from zsx.ui.app import ZsxApp
    from zsx.ui.hosts.links import Links


class HostHandlers(HiveHandlers, WorktreeHandlers, AgentHandlers, PaneHandlers, TravelHandlers):
    def __init__(self, app: "ZsxApp") -> None:
        super().__init__(app)
        self._awaits_defaults: SessionRuntime | None = None  # a blank session
        self._starting: dict[str, str] = {}  # by a draft's key, its text
        self._modes: dict[str, tuple[Mode, str]] = {}  # of sessions, before a change that may not get there

    @property
    def _links(self) -> "Links":
        """An app has them from its first host on."""
        assert self.desk.links
        return self.desk.links

    @property
    def _host(self) -> str:
        return self.desk.session.host or ""

    def why_not(self, action: str) -> str | None:
        if (reason := super().why_not(action)) or not self._host:
            return reason
        from zsx.ui.hosts.allowed import why_not_there

        return why_not_there(self.desk.session, action)

    def drafts_on_their_way(self) -> list[tuple[str, str]]:
        return [*super().drafts_on_their_way(), *self._starting.items()]

    def do_hosts(self) -> None:
        from zsx.ui.hosts.pickers import MachinePicker

        self.app.open_dialog(MachinePicker(self.app, self._links))

    def do_new(self, folder: str = "") -> None:
        """`folder` may be HOST:FOLDER. From another machine's blank session, a bare press comes home."""
        state = self.desk.session
        host, colon, path = folder.partition(":")
        if colon and host in self.desk.roster.hosts:
            if path:
                self.new_on(host, path)
            else:
                from zsx.ui.hosts.pickers import FolderPicker

                self.app.open_dialog(FolderPicker(self.app, self._links, host))
        elif state.host and folder:
            self.new_on(state.host, folder if folder.startswith("~") else join(state.cwd, folder))
        elif state.host and state.id:
            self.new_on(state.host, project_of(state))
        else:
            self.new_here(folder)

    def new_here(self, folder: str = "") -> None:
        self.desk.blank = self.desk.blank_here
        super().do_new(folder)

    def new_on(self, host: str, folder: str) -> None:
        from zsx.sessions.machines import app_calls

        desk, blank = self.desk, SessionRuntime("", host=host, cwd=folder or "~")
        desk.blank = self._awaits_defaults = blank
        desk.roster.filter = ""
        self.app.show("")
        self.app.enter("composer")

        def fit(defaults: app_calls.Defaults) -> None:
            blank.cwd = defaults.cwd
            blank.mode = defaults.mode if blank.mode == "ask" else blank.mode
            if self._awaits_defaults is blank:
                self._give(blank, defaults.agent, defaults.model)

        if host not in self._links.down:  # the screen says that already
            self._links.do(host, lambda it: it.call(app_calls.defaults, blank.cwd), fit, "Opening the folder")

    def _give(self, blank: SessionRuntime, agent: str, model: str) -> None:
        blank.agent, blank.kind, blank.model = agent, kind_for(agent), model * (agent == NATIVE)
        self._awaits_defaults = None

    def do_worktree(self, folder: str = "") -> None:
        desk, is_asked_again = self.desk, self.desk.is_blank and self.desk.blank.worktree and not folder
        if not (self._host or folder.partition(":")[0] in desk.roster.hosts):
            super().do_worktree(folder)
            return
        if folder or not desk.is_blank:
            self.do_new(folder)
        self.app.enter("composer")
        if desk.blank.host:
            desk.blank.worktree = None if is_asked_again else WORKTREE_TO_BE

    def _start_session(self, command: cmd.Command, title: str) -> None:
        app, desk, blank = self.app, self.desk, copy(self.desk.blank)
        if not blank.host:
            super()._start_session(command, title)
            return
        from zsx.sessions.machines import calls

        if (key := draft_key(blank)) in self._starting:
            raise UsageError("The session is still being made. Send this in a moment.")
        text, agent = app.composer.text, None if self._awaits_defaults is desk.blank else blank.agent
        choices = blank.model or None, blank.mode, agent, title, bool(blank.worktree)

        def create(machine: "Machine") -> SessionRuntime:
            return machine.note(machine.call(calls.create, blank.cwd, text, *choices))

        def failed() -> None:
            app.composer.take_back(key, self._starting.pop(key))

        def created(state: SessionRuntime) -> None:
            del self._starting[key]
            self._list(state)
            if desk.is_blank and draft_key(desk.blank) == key:
                app.composer.move_draft(key, state.id)
                app.show(state.id)
            for each in (*[cmd.SetEffort(blank.effort)] * bool(blank.effort), command):
                desk.sessions.send(state.id, each)

        self._starting[key] = text
        app.composer.sent()
        self._links.do(blank.host, create, created, "Starting the session", if_failed=failed)

    def _list(self, state: SessionRuntime) -> None:
        """Ahead of its machine's word."""
        self.desk.board.sessions.setdefault(state.id, state)
        self.desk.roster.include(state.id)

    def do_model(self, name: str = "") -> None:
        desk, state = self.desk, self.desk.session
        if not state.host or state.is_driven:
            super().do_model(name)
            return
        if not name:
            self._pick("model")
            return
        from zsx.sessions.machines import app_calls

        def use(_: None) -> None:
            if state.id:
                desk.sessions.send(state.id, cmd.SetModel(name))
            else:
                self._give(state, NATIVE, name)
            desk.say(f"{name} from the next turn on" if state.in_turn else f"Using {name}")

        self._links.do(
            state.host, lambda it: it.call(app_calls.check_choice, state.cwd, name, NATIVE), use, "Checking"
        )

    def do_agent(self, name: str = "") -> None:
        desk, host = self.desk, self._host
        if not host:
            super().do_agent(name)
            return
        if not name:
            self._pick("agent")
            return
        from zsx.sessions.machines import app_calls

        if not desk.is_blank:
            self.do_new()
        blank = desk.blank

        def check(machine: "Machine") -> str:
            if name == NATIVE:
                return machine.call(app_calls.defaults, blank.cwd).model
            machine.call(app_calls.check_choice, blank.cwd, "", name)
            return ""

        def use(model: str) -> None:
            self._give(blank, name, model)
            desk.say(f"Using {desk.agent_label(name)}")

        self._links.do(host, check, use, "Checking")

    def _pick(self, action: str) -> None:
        from zsx.ui.hosts.pickers import NamePicker

        self.app.open_dialog(NamePicker(self.app, self._links, action))

    def do_hive(self, question: str = "") -> None:
        if not (self._host and question):
            super().do_hive(question)
            return
        if self.desk.session.is_watched:
            raise UsageError("zsx only watches this session. /fork it, and ask the hive there.")
        self.app.composer.set_text(as_typed(question, errand := HiveErrand()))
        self._submit(cmd.Prompt(question, Terms(errand=errand)))

    def do_continue(self, *, sends: bool = False) -> None:
        state = self.desk.session
        if not state.host:
            super().do_continue(sends=sends)
            return
        from zsx.sessions.machines import app_calls

        def made(driven: SessionRuntime) -> None:
            self._list(driven)
            self.gone_on(state, driven.id, sends=sends)

        self._links.do(
            state.host, lambda it: it.note(it.call(app_calls.take_up, state.id)), made, "Taking it up"
        )

    def fork_at(self, message: int | None) -> None:
        state = self.desk.session if message is None else self.desk.shown
        if not state.host:
            super().fork_at(message)
            return
        from zsx.sessions.machines import app_calls

        machine = self._links.machine(state.host)

        def made(result: tuple[SessionRuntime, str]) -> None:
            self._list(machine.note(result[0]))
            self.forked(state, result[0].id, result[1])

        self._links.do(
            state.host, lambda it: it.call(app_calls.fork_before, state.id, message), made, "Forking"
        )

    def restore_mode(self, state: SessionRuntime) -> None:
        if state.host:
            state.mode, state.driven.mode = self._modes.pop(state.id, (state.mode, state.driven.mode))
        else:
            super().restore_mode(state)

    def do_mode(self, name: str = "") -> None:
        state = self.desk.session
        if state.host and state.id and not self.desk.sessions.on_their_way(state.id):
            self._modes[state.id] = state.mode, state.driven.mode
        super().do_mode(name)

    def deleting(self, state: SessionRuntime) -> Callable[[], str | None]:
        if not state.host:
            return super().deleting(state)
        from zsx.sessions.machines import app_calls

        return partial(self._links.machine(state.host).call, app_calls.remove_with_worktree, state.id)

    def do_attach(self) -> None:
        state = self.desk.session
        if not state.host:
            super().do_attach()
            return
        from zsx.drivers.panes.backends.backend import Attachment
        from zsx.sessions.children import own_environment
        from zsx.sessions.machines import app_calls
        from zsx.sessions.machines.ssh import ssh_command

        command = ssh_command(
            state.host, self._links.machine(state.host).host, ["attach", state.id], terminal=True
        )

        def attach(way_back: str) -> None:
            if self.desk.session.id == state.id:
                self._attach(Attachment(command, own_environment(), way_back))

        self._links.do(state.host, lambda it: it.call(app_calls.way_back, state.id), attach, "Attaching")
