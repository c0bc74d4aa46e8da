"""What the app knows and shows, apart from its widgets."""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from rich.segment import Segment

from zsx.config.agents import acp_agents
from zsx.config.endpoints import BUILT_IN
from zsx.config.keymap import Keymap
from zsx.config.layers import Layers
from zsx.config.settings import Settings
from zsx.core.commands import Prompt, starts_work
from zsx.core.driven import Driven, kind_for
from zsx.core.reviews import reviewer_id
from zsx.core.runtime import SessionRuntime
from zsx.core.values import Mode, Worktree
from zsx.sessions.board import Board
from zsx.sessions.clashes import Clash, find_clashes
from zsx.sessions.host import Sessions
from zsx.sessions.overview import Calling, Waiting, count_sessions, open_calls, open_requests
from zsx.store.log import now_ms
from zsx.ui import marks
from zsx.ui.agents import own_interfaces
from zsx.ui.configs import Configs
from zsx.ui.palette import Palette
from zsx.ui.roster import Roster
from zsx.ui.rows import span

if TYPE_CHECKING:
    from zsx.sessions.watching.monitor import Monitor
    from zsx.sessions.workers.delivery import Delivery
    from zsx.ui.hosts.links import Links
    from zsx.ui.past import PastDesk

# The blank session's worktree. The real one is named after the first prompt.
WORKTREE_TO_BE = Worktree("", "", "", "")
Zone = Literal["composer", "transcript", "list"]
PaneView = Literal["both", "screen", "transcript"]


class Page(NamedTuple):
    """The browser's page that shows the app."""

    width: int
    height: int
    problem: str = ""  # with the link that opened it
    awaited: str = ""  # the id of a session that another machine may have


@dataclass(frozen=True)
class Launch:
    """How the app was started."""

    cwd: Path
    session: str | None = None
    is_demo: bool = False
    page: Page | None = None
    is_read_only: bool = False
    in_worktree: bool = False
    agent: str | None = None
    hosts: tuple[str, ...] = ()  # as `wanted_hosts` takes them


class Flash(NamedTuple):
    text: str
    is_error: bool
    until: float  # by the clock that never jumps


class Desk:
    def __init__(self, sessions: Sessions, settings: Settings, palette: Palette, launch: Launch) -> None:
        self.sessions = sessions
        self.settings = settings
        self.keymap = Keymap(settings.keys, in_browser=bool(launch.page))
        self.palette = palette
        self.launch = launch
        self.configs = Configs(sessions.folders)
        self.defaults = settings  # that the blank session's model and mode came from
        self.board = Board(sessions)
        self.now = now_ms()
        self.roster = Roster(self.board.sessions, self.now)
        self.list_callers()
        # Stands in for the session that the next prompt will start.
        self.blank = SessionRuntime("", cwd=str(launch.cwd), model=settings.model or "", mode=settings.mode)
        self.blank.worktree = WORKTREE_TO_BE if launch.in_worktree else None
        self.blank_here = self.blank  # another machine's takes its place for as long as that is shown
        self.links: Links | None = None  # from the first host on
        self.start_with(launch.agent or settings.agent)
        self.pane_views: dict[str, PaneView] = {}  # as the user chose them
        self.shown = self.blank  # a session, one of its subagents, or the blank
        self._trail: list[SessionRuntime] = []  # what was shown on the way to this subagent
        self.past: PastDesk | None = None  # while time travel shows it as it stood
        self.zone: Zone = "composer"
        self.flash: Flash | None = None
        self.interrupted_at = 0  # while that is the last key, as a second one quits
        self.settings_problem: str | None = None  # shown until the file is mended
        self.doing_slowly = ""  # what the clerk is taking long over
        self.stopped_on_exit: list[str] = []
        self.unanswered: list[Delivery] = []  # when the app left
        self.answered: set[str] = set()  # requests and calls whose answer is still on its way
        # The app puts its own in, so that what is drawn can be clicked.
        self.perform: Callable[..., None] = lambda *_: None
        self.offers: Callable[[str], bool] = lambda action: True  # a viewer gets no hint of what is refused
        self.monitor: Monitor | None = None
        self.counts = count_sessions(())  # of the reachable ones, at the last redraw
        self.clashes: dict[str, list[Clash]] = {}
        self.find_clashes()

    def find_clashes(self, changed: Iterable[str] | None = None) -> None:
        """On the machines of the `changed` sessions, or on all."""
        sessions = self.board.sessions
        hosts = {sessions[id].host for id in (sessions if changed is None else changed) if id in sessions}
        kept = {
            id: it for id, it in self.clashes.items() if id in sessions and sessions[id].host not in hosts
        }
        self.clashes = kept | find_clashes((it for it in sessions.values() if it.host in hosts), now_ms())

    def let_clashes_lapse(self) -> None:
        clashing = (self.board.sessions[id] for id in self.clashes if id in self.board.sessions)
        self.clashes = find_clashes(clashing, now_ms())

    def watch(self) -> "Monitor":
        """Start following other agents, unless that has been done."""
        from zsx.sessions.watching.monitor import Monitor

        if self.monitor is None:
            self.sessions.is_monitored = True
            self.monitor = Monitor(self.sessions.folders, self.settings, self.sessions.queue.put)
            self.monitor.start()
        return self.monitor

    def stop_watching(self) -> None:
        if monitor := self.monitor:
            self.monitor = None
            monitor.stop()

    def watch_again(self) -> None:
        """With new settings, which may name other folders."""
        if self.monitor:
            self.stop_watching()
            self.sessions.reopen_watched()
            gone = list(self.board.watched_ids())
            self.watch().want_history(known=gone)

    @property
    def session(self) -> SessionRuntime:
        """The session that prompts go to: for a subagent, its owner."""
        return self.board.sessions.get(self.shown.owner or self.shown.id, self.blank)

    def turn_to(self, state: SessionRuntime) -> None:
        ids = [each.id for each in (*self._trail, self.shown)]
        kept = ids.index(state.id) if state.id in ids else len(ids)
        self._trail = [*self._trail, self.shown][:kept] if state.owner else []
        self.shown = state
        if state.id:
            self.blank = self.blank_here

    def is_cut_off(self, state: SessionRuntime) -> bool:
        """Its machine is out of reach, so what is known of it may no longer hold."""
        return state.host in self.board.unreachable

    @property
    def reachable(self) -> list[SessionRuntime]:
        """Of the listed sessions."""
        listed, cut_off = self.roster.current, self.board.unreachable
        return [state for state in listed if state.host not in cut_off] if cut_off else listed

    def mark(self, state: SessionRuntime) -> Segment:
        if self.is_cut_off(state):
            return span(marks.CUT_OFF, self.palette.muted)
        return marks.session_mark(state, self.palette)

    @property
    def way_back(self) -> str:
        """From a subagent. A fork shows its parent's subagents, so their owner is not always where the user was."""
        standing = (
            each.id for each in reversed(self._trail) if (each.owner or each.id) in self.board.sessions
        )
        return next(standing, self.shown.owner or "")

    @property
    def folder(self) -> str:
        """Whose repository's config is the one in question."""
        return self.session.cwd or self.blank.cwd

    def fit_blank(self) -> None:
        """Give it the model and the mode that its folder's config has come to, where those have changed."""
        if not self.blank.host and isinstance(layers := self.configs.at(self.blank.cwd), Layers):
            old, new = self.defaults, layers.settings
            self.defaults = new
            if new.agent != old.agent and new.agent != self.blank.agent:
                self.start_with(new.agent)
            if new.model != old.model and self.blank.is_native:
                self.blank.model = new.model or ""
            if new.mode != old.mode:
                self.blank.mode = new.mode

    def start_with(self, agent: str) -> None:
        """Give the blank session an agent, and what that one offered in its latest session."""
        blank = self.blank
        blank.agent, blank.kind = agent, kind_for(agent)
        blank.model = (self.defaults.model or "") * blank.is_native
        blank.effort, blank.driven = None, Driven()
        blank.mode = self.defaults.mode  # a wider one was meant for the other agent
        alike = (
            it for it in self.board.sessions.values() if (it.kind, it.agent, it.host) == ("acp", agent, None)
        )
        if last := max(alike, key=lambda it: (bool(it.native_id), it.updated_at), default=None):
            offered = last.driven
            blank.driven = Driven(modes=offered.modes, models=offered.models, commands=offered.commands)

    @property
    def lacks_model(self) -> bool:
        """The next session would be zsx's own, and could not start."""
        return self.blank.is_native and not (self.blank.model or self.blank.host)

    @property
    def keys_found(self) -> list[str]:
        """The names of the built-in providers' variables that are set."""
        return [each.api_key_env for each in BUILT_IN.values() if each.api_key and each.api_key_env]

    @cached_property
    def agents_to_suggest(self) -> list[str]:
        """To someone with no model. One who has a provider's key is nearer to zsx's own agent."""
        if self.keys_found:
            return []
        over_acp = (name for name, agent in acp_agents(self.settings.agents).items() if agent.program)
        return list(dict.fromkeys([*over_acp, *own_interfaces()]))

    @property
    def agent_modes(self) -> dict[Mode, str]:
        """The open session's agent's own mode for each of zsx's."""
        agent = acp_agents(self.settings.agents).get(self.session.agent)
        return agent.modes if agent else {}

    @property
    def agent_mode(self) -> str:
        """The one that it has, or will start in."""
        state = self.session
        return state.driven.mode or self.agent_modes.get(state.mode, "") * (not state.native_id)

    @property
    def pane_view(self) -> PaneView:
        """Without a transcript to show, the screen has the room."""
        state = self.shown
        if self.past or not state.open_pane:
            return "transcript"
        return self.pane_views.get(state.id, "both" if state.native_id else "screen")

    @property
    def viewed(self) -> "Desk":
        """What the open session's panels are drawn from."""
        return self.past or self

    @property
    def reviewed(self) -> SessionRuntime:
        """The session that keeps the open session's reviews and findings."""
        state = self.session
        is_elsewhere = not state.is_native and not self.past
        return self.board.sessions.get(reviewer_id(state.id), state) if is_elsewhere else state

    @property
    def is_blank(self) -> bool:
        return self.session is self.blank

    def waiting(self) -> list[Waiting]:
        """Every open request, oldest first."""
        sessions = self.board.sessions
        found = open_requests(sessions[id] for id in self.board.open_sessions if id in sessions)
        return [each for each in found if each.item.request.id not in self.answered]

    def inbox(self) -> list[Waiting | Calling]:
        """Requests come first: they hold a turn up."""
        calls = open_calls(filter(None, map(self.board.sessions.get, self.board.calling)))
        return [*self.waiting(), *(each for each in calls if each.id not in self.answered)]

    def list_callers(self) -> None:
        """A session that has raised attention is listed, however old it is."""
        for session in self.board.calling:
            self.roster.include(session)

    def running(self) -> list[SessionRuntime]:
        """The sessions that zsx runs on this machine and that are at work, have jobs, or are about to."""
        on_their_way = self.sessions.on_their_way
        own = (state for state in self.board.sessions.values() if not (state.is_watched or state.host))
        return [
            state
            for state in own
            if state.needs_worker or state.orphans or any(map(starts_work, on_their_way(state.id)))
        ]

    def running_here(self) -> list[SessionRuntime]:
        """The sessions that would stop with this app."""
        return [state for state in self.running() if self.sessions.hosts(state.id)]

    def sending(self) -> list[str]:
        """The open session's prompts that its worker has not yet logged."""
        state = self.session
        commands = self.sessions.on_their_way(state.id) if state.id and not state.is_watched else []
        return [
            each.text for each in commands if isinstance(each, Prompt) and each.id not in state.prompt_ids
        ]

    def agent_label(self, name: str) -> str:
        agent = acp_agents(self.settings.agents).get(name)
        return agent.label if agent else self.sessions.agent_label(name)

    def answered_where(self, state: SessionRuntime) -> str | None:
        """Where the session's requests are answered, if not here."""
        return f"in {self.agent_label(state.agent)}" if state.is_watched else None

    @property
    def news(self) -> str:
        """What is taking long, or else what was just said. Errors have a place of their own."""
        if self.doing_slowly:
            return f"{self.doing_slowly}…"
        return self.flash.text if self.flash and not self.flash.is_error else ""

    def say(self, text: str, *, is_error: bool = False) -> None:
        self.flash = Flash(text, is_error, time.monotonic() + (12 if is_error else 3))

    def doing(self, action: str, argument: str = "") -> Callable[[], None]:
        return lambda: self.perform(action, argument)
