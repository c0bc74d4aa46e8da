"""Time travel: the actions of the main screen while it shows the past."""

from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import TYPE_CHECKING

from zsx.core.errors import UsageError
from zsx.sessions.branches.timeline import Timeline
from zsx.sessions.host import Sessions
from zsx.store.log import END
from zsx.ui.aside import read_aside
from zsx.ui.past import PastDesk

if TYPE_CHECKING:
    from zsx.ui.app import ZsxApp

_Move = Callable[[Timeline], object]


class Travel:
    """As in a dialog, an action named x is handled by a method `do_x`, where there is one."""

    def __init__(self, app: "ZsxApp") -> None:
        self.app, self.desk = app, app.desk
        self.past = PastDesk(app.desk)
        self._owners: Timeline | None = None  # of a subagent's session, whose panels are shown with it
        self._due: list[_Move] = []  # keys that came while the timeline was read
        self._zone = app.desk.zone

    def start(self, seq: int | None = None, time: int | None = None) -> None:
        """At the message with this seq, or the last one by this time; or else at the last of all."""
        app, desk = self.app, self.desk
        states = [desk.shown, desk.session][: 1 + bool(desk.shown.owner)]
        heads = [(Timeline(desk.sessions, state), state.seq) for state in states]
        app.travel, desk.past = self, self.past
        app.enter("transcript")
        self._due.append(lambda line: self._go_near(line, line.seq_by(time) if time else seq or END))

        def read(sessions: Sessions) -> list[Timeline]:
            for timeline, head in heads:
                timeline.extend(head, sessions)
            return [timeline for timeline, _ in heads]

        read_aside(app, read, self._arrive)

    def end(self) -> None:
        self.app.travel = self.desk.past = None
        self.desk.zone = self._zone

    @property
    def is_outdated(self) -> bool:
        """After a rewind from elsewhere, the timeline is no longer the conversation's."""
        return bool(self.past.timeline and self.past.timeline.gaps != self.desk.shown.gaps)

    def do_back(self) -> None:
        if self.app.transcript.has_selection:
            self.app.transcript.clear_selection()
        else:
            self.do_travel()

    def do_travel(self) -> None:
        self.app.show(self.desk.shown.id)

    do_interrupt = do_travel

    def do_step_back(self) -> None:
        self._move(partial(self._step, Timeline.message_beside, -1))

    def do_step_forward(self) -> None:
        self._move(partial(self._step, Timeline.message_beside, 1))

    def do_previous_turn(self) -> None:
        self._move(partial(self._step, Timeline.prompt_beside, -1))

    def do_next_turn(self) -> None:
        self._move(partial(self._step, Timeline.prompt_beside, 1))

    def do_top(self) -> None:
        self.do_travel_to("0")

    def do_bottom(self) -> None:
        self.do_travel_to(str(END))

    def do_travel_to(self, seq: str) -> None:
        self._move(lambda line: self._go_near(line, int(seq)))

    def do_show(self, session: str = "") -> None:
        """A subagent opens at the same moment, and so does the way back to its session."""
        is_along = session == self.desk.shown.owner or session in self.desk.session.subagents
        self.app.handlers.do_show(session)
        if is_along and self.desk.shown.message_count:
            Travel(self.app).start(time=self.past.now)

    def do_fork(self) -> None:
        self._move(lambda _: self.app.handlers.fork_at(self._marked))

    def do_rewind(self) -> None:
        def rewind(line: Timeline) -> None:
            if self.desk.shown.owner or not self.desk.shown.is_native:
                raise UsageError(
                    "Only zsx's own sessions can be rewound. A fork leaves the original as it is."
                )
            if not (prompt := line.prompts_to(self._marked)):
                raise UsageError(
                    "This is before the first prompt. Go to the prompt that you want to take back."
                )
            self.do_travel()
            self.app.run_handler("rewind", str(prompt))

        self._move(rewind)

    def do_panels(self, tab: str = "", entry: str = "") -> None:
        from zsx.ui.dialogs.past_panels import PastPanels

        self._move(lambda _: self.app.open_dialog(PastPanels(self.app, self.past, tab, entry)))

    def do_tools(self) -> None:
        self.do_panels("tools")

    def do_jobs(self, job: str = "") -> None:
        self.do_panels("jobs", job)

    def do_subagents(self) -> None:
        self.do_panels("subagents")

    def do_usage(self) -> None:
        self.do_panels("usage")

    def do_lessons(self) -> None:
        self.do_panels("lessons")

    @property
    def _marked(self) -> int:
        """A search, a click or scrolling can put the cursor on an earlier message than the moment's."""
        return min(self.app.transcript.cursor_seq or END, self.past.message)

    def _arrive(self, read: "Future[list[Timeline]]") -> None:
        if self.app.travel is self and read.exception():
            self.do_travel()
        self.past.timeline, *owners = read.result()
        self._owners = owners[0] if owners else None
        for move in self._due:
            if self.app.travel is self:
                self._move(move)

    def _move(self, move: _Move) -> None:
        if (timeline := self.past.timeline) is None:
            self._due.append(move)
            return
        timeline.extend(self.desk.shown.seq)  # the session may have gone on
        move(timeline)

    def _step(self, beside: Callable[[Timeline, int, int], int | None], step: int, line: Timeline) -> None:
        """Past the last prompt, or before the first, it goes on to the end."""
        here = self.past.message
        seq = beside(line, here, step) or line.message_beside(END if step > 0 else 0, -step)
        if seq and seq != here:
            self._go(line, seq)
        else:
            self.desk.say("This is the last message" if step > 0 else "This is the first message")

    def _go_near(self, line: Timeline, seq: int) -> None:
        if message := line.message_beside(seq + 1, -1) or line.message_beside(seq, 1):
            self._go(line, message)
        else:
            self.do_travel()
            raise UsageError("There is no message to go back to yet.")

    def _go(self, line: Timeline, message: int) -> None:
        past, moment = self.past, line.moment_of(message)
        past.shown = past.owner = line.state_at(moment.seq)
        past.message, past.now = message, moment.at
        if owners := self._owners:
            owners.extend(self.desk.session.seq)
            past.owner = owners.state_at(owners.seq_by(moment.at))
            past.shown.owner, past.shown.title = owners.id, self.desk.shown.title
        if self.desk.flash and not self.desk.flash.is_error:
            self.desk.flash = None
        self.app.transcript.show_past(past.shown)
