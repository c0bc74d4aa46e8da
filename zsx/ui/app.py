"""The app: it drains the turn-event queue once a frame, and ties the desk to the widgets."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, partial
from typing import TYPE_CHECKING

from textual import events
from textual.driver import Driver
from textual.message import Message
from textual.timer import Timer

from zsx.config.keymap import Keymap
from zsx.config.themes import Theme, configured_theme, load_theme
from zsx.core.errors import ZsxError, explained
from zsx.sessions.board import Frame
from zsx.sessions.overview import count_sessions
from zsx.store.log import now_ms
from zsx.ui import keyboard, main_screen
from zsx.ui.canvas import Canvas
from zsx.ui.clerk import Clerk
from zsx.ui.composer.composer import Composer
from zsx.ui.composer.keeping import DraftKeeper
from zsx.ui.desk import Desk, Zone
from zsx.ui.dialogs.frame import DialogFrame
from zsx.ui.dispatch import dispatch
from zsx.ui.herald import Herald
from zsx.ui.palette import Palette
from zsx.ui.reacting import react
from zsx.ui.terminal_driver import TerminalDriver
from zsx.ui.themed_app import ThemedApp
from zsx.ui.transcript.view import TranscriptView
from zsx.ui.views.cramped import is_cramped

if TYPE_CHECKING:
    from zsx.ui.dialogs.base import Dialog
    from zsx.ui.handlers.table import Handlers
    from zsx.ui.travel import Travel

_FRAME_S = 1 / 20
_OTHERS_WORK_S = 0.5  # how often the list is drawn for the steps of sessions that are not open
_SETTLE_S = 0.25


class EventsWaiting(Message):
    """The turn-event queue is no longer empty."""


class ReplyEnded(Message):
    """Its last words do not wait for the next frame."""


class SettingsSaved(Message):
    pass


class ZsxApp(ThemedApp, inherit_bindings=False):
    CSS = main_screen.CSS
    ENABLE_COMMAND_PALETTE = False
    ALLOW_SELECT = False
    AUTO_FOCUS = None

    def __init__(self, desk: Desk) -> None:
        super().__init__(desk.palette)
        self._disable_tooltips = self._disable_notifications = True  # unused, yet mounted and laid out
        self.desk = desk
        desk.perform = self._perform
        self.dialog: Dialog | None = None
        self.travel: Travel | None = None
        self.composer = Composer(desk, self.redraw)
        self.transcript = TranscriptView(desk.palette, desk.sessions, id="transcript")
        self.transcript.has_keyboard = lambda: desk.zone == "transcript"
        self.frame = DialogFrame(lambda step: self._perform("down" if step > 0 else "up"))
        self.main = main_screen.MainScreen(desk, self.composer, self.transcript, self.frame)
        self.clerk = Clerk(self)
        self.drafts = DraftKeeper(self)
        self.herald = Herald(self)
        self.once_painted: Callable[[], object] | None = None
        self.once_settled: Callable[[], object] | None = None  # work that must not delay the first key
        self.crash: BaseException | None = None
        self._last_frame = self._redrawn_at = self._clock_due = 0.0
        self._clock: Timer | None = None
        self._has_settled = False
        self._has_left = False  # a timer can still fire then, with no clerk to write for it

    @cached_property
    def handlers(self) -> "Handlers":
        from zsx.ui.handlers.table import Handlers  # neither the first paint nor typing needs them

        return Handlers(self)

    def get_driver_class(self) -> type[Driver]:
        return TerminalDriver

    def get_default_screen(self) -> main_screen.MainScreen:
        return self.main

    def on_load(self) -> None:
        # From Python 3.12, Textual starts a task inside the call that makes it. zsx counts on it waiting its turn.
        asyncio.get_running_loop().set_task_factory(None)

    def on_mount(self) -> None:
        queue = self.desk.sessions.queue
        queue.on_first = lambda: self.post_message(EventsWaiting())
        queue.on_end_of_reply = lambda: self.post_message(ReplyEnded())
        self.herald.open()
        self._link_hosts()
        self.take_events()
        self.show(self.desk.launch.session or "")
        self.redraw()

    def _link_hosts(self) -> None:
        desk = self.desk
        if not (desk.links or desk.launch.is_read_only) and (desk.settings.hosts or desk.launch.hosts):
            from zsx.ui.hosts.links import Links

            desk.links = Links(self)
        if desk.links:
            desk.links.follow_settings()

    def clerk_of(self, host: str | None) -> Clerk:
        return self.desk.links.clerk(host) if host and self.desk.links else self.clerk

    def on_ready(self) -> None:
        if self.once_painted:
            self.set_timer(_FRAME_S, self.once_painted)
        self.set_timer(_SETTLE_S, self._settle)

    def _settle(self) -> None:
        self._has_settled = True
        if self.once_settled:
            self.once_settled()
        if not self._has_left:
            self.handlers.count_lessons()
            self.redraw()

    async def mount_dialog_frame(self) -> None:
        """Put off until the user first does something that could open a dialog."""
        if not self.frame.is_mounted:
            await self.main.mount(self.frame)

    def _fatal_error(self) -> None:
        """Replaces Textual's traceback, which prints every local variable."""
        self.crash = self._exception
        self._close_messages_no_wait()

    def on_unmount(self) -> None:
        self.desk.sessions.queue.on_first = self.desk.sessions.queue.on_end_of_reply = lambda: None
        self.herald.close()
        self._has_left = True
        self.drafts.leave()
        if self.desk.links:
            self.desk.links.close()

    async def on_event(self, event: events.Event) -> None:
        self.herald.hear(event)
        if isinstance(event, events.Key):
            self.app_focus = True
            await keyboard.press(self, event)
            self._paint_unless_busy()
        elif isinstance(event, events.Paste):
            keyboard.paste(self, event.text)
        else:
            await super().on_event(event)

    def on_resize(self) -> None:
        self.desk.roster.followed = None
        self.call_next(self.redraw)

    def on_events_waiting(self) -> None:
        if (wait := self._last_frame + _FRAME_S - time.monotonic()) > 0:
            asyncio.get_running_loop().call_later(wait, self.post_message, EventsWaiting())
        else:
            self.take_events()
            self._paint_unless_busy()

    def on_reply_ended(self) -> None:
        self.take_events()
        self._paint_unless_busy()

    def _paint_unless_busy(self) -> None:
        """Keys that came together are painted together."""
        if not (self.message_queue_size or self._has_left):
            self.main.paint_now()

    def take_events(self) -> None:
        """One frame: fold all that has gathered, then draw what it changed."""
        if self._has_left:
            return
        self._last_frame = time.monotonic()
        desk = self.desk
        try:
            frame = desk.board.drain()
            if desk.links:
                desk.links.take(frame)
            self.herald.take(frame)
            react(self, frame)
        except ZsxError as error:
            frame = Frame(failures=[str(error)])
        for failure in frame.failures:
            desk.say(failure, is_error=True)
        if frame.is_news({desk.session.id, desk.shown.id}):
            self.redraw()
            return
        if desk.shown.id in frame.streamed:
            self.transcript.sync(now_ms())
        if self.dialog and self.dialog.is_live and (frame.job_output or frame.streamed):
            self.frame.show(self.dialog, self.size)
        if frame.stored or frame.stepped:
            self._redraw_within(_OTHERS_WORK_S)

    def redraw(self) -> None:
        desk = self.desk
        desk.now, desk.counts = now_ms(), count_sessions(desk.reachable)
        desk.fit_blank()
        if desk.clashes:  # they lapse with time
            desk.let_clashes_lapse()
        if desk.flash and desk.flash.until <= time.monotonic():
            desk.flash = None
        dialog, cramped = self.dialog, is_cramped(self.size)
        self.frame.display = dialog is not None and not cramped
        self.main.set_veiled(
            cramped or bool(dialog and dialog.veils),
            composer_covered=bool(dialog and dialog.placement == "bar"),
        )
        if cramped:
            self.main.show_cramped(dialog)
        self.main.redraw()
        self.transcript.sync(desk.now)
        if self.dialog:
            self.frame.show(self.dialog, self.size)
        self._place_focus()
        self.herald.show_title()
        # The clock runs only while something on screen counts seconds.
        board, limited = desk.board, any(state.limits and state.held_by for state in desk.roster.current)
        self._redrawn_at = time.monotonic()
        if board.open_sessions or board.with_orphans or board.calling or limited or desk.flash:
            self._redraw_within(1)

    def _redraw_within(self, seconds: float) -> None:
        """Of the last redraw."""
        due = self._redrawn_at + seconds
        if self._clock is None or due < self._clock_due:
            if self._clock:
                self._clock.stop()
            self._clock_due = due
            self._clock = self.set_timer(max(0.001, due - time.monotonic()), self._tick)

    def _tick(self) -> None:
        self._clock = None
        if (problem := self.desk.board.retry_stranded()) and not self.desk.flash:
            self.desk.say(problem, is_error=True)
        self.redraw()

    def _place_focus(self) -> None:
        """Textual's focus only decides which cursor shows: keys are routed by zone."""
        target = {"composer": self.composer.editor, "transcript": self.transcript, "list": None}[
            self.desk.zone
        ]
        if self.dialog:
            target = self.frame.field if self.dialog.placeholder is not None else None
        if self.main.focused is not target and self.app_focus:
            self.main.set_focus(target, scroll_visible=False)

    def show(self, session: str) -> None:
        """Open a session or a subagent; "" is the session that the next prompt will start."""
        desk = self.desk
        desk.turn_to(desk.board.get(session) if session else desk.blank)
        if self.travel:
            self.travel.end()
        if session and session == desk.launch.session:
            desk.roster.include(desk.session.id)
        self.transcript.show(desk.shown if session else None)
        desk.sessions.put_on_screen(desk.shown.id if desk.shown.host else desk.session.id)
        self.composer.switch_draft()
        self.mark_read()
        if self._has_settled:
            self.handlers.count_lessons()  # other sessions may have added some since
        if not session and desk.zone == "transcript":
            desk.zone = "composer"

    def mark_read(self) -> None:
        if self.desk.shown.unread and not (self.desk.shown.owner or self.travel):
            self.desk.shown.unread = False  # ahead of its event, or the mark would show for one frame
            shown = self.desk.shown
            self.clerk_of(shown.host).do_quietly(partial(self.desk.sessions.mark_read, shown.id, shown.seq))

    def enter(self, zone: Zone) -> None:
        self.desk.zone = zone
        self.composer.completion = None

    @property
    def list_covers_transcript(self) -> bool:
        return self.main.list_covers_transcript

    def open_dialog(self, dialog: "Dialog") -> None:
        self.close_dialog()
        self.dialog = dialog
        self.frame.field.set_text(dialog.text)
        dialog.opened()

    def close_dialog(self) -> None:
        dialog, self.dialog = self.dialog, None
        if dialog:
            dialog.closed()

    def _perform(self, action: str, argument: str = "") -> None:
        self.attempt(partial(self.run_handler, action, argument))

    def attempt(self, work: Callable[[], object]) -> None:
        """Do what the user asked for, or say why not, and show the result."""
        try:
            work()
        except (ZsxError, OSError) as error:
            self.desk.say(explained(error), is_error=True)
        self.draft_changed(redraw=True)

    def hand_over(self, work: Callable[..., object], *arguments: object) -> None:
        """From any thread to the app's, unless that has quit."""
        with suppress(RuntimeError):
            self.call_later(work, *arguments)

    def run_handler(self, action: str, argument: str = "") -> None:
        dispatch(self, action, argument)

    def draft_changed(self, *, redraw: bool) -> None:
        self.drafts.save_soon()
        if redraw:
            self.redraw()

    def use_theme(self, name: str) -> None:
        self.wear_theme(load_theme(name, self.desk.sessions.folders.themes))

    def wear_theme(self, theme: Theme) -> None:
        desk = self.desk
        if theme != desk.palette.theme:
            desk.palette = Palette(theme, desk.palette.no_color)
            self.wear(desk.palette)
            self.transcript.set_palette(desk.palette)

    def on_settings_saved(self) -> None:
        self.desk.configs.forget()
        try:
            self._reload_settings()
            self.desk.settings_problem = None
        except ZsxError as error:
            self.desk.settings_problem = str(error)
        self.redraw()

    def _reload_settings(self) -> None:
        desk = self.desk
        old, new = desk.settings, desk.sessions.settings()
        desk.settings, desk.keymap = new, Keymap(new.keys, in_browser=bool(desk.launch.page))
        if (new.watch, new.sources, new.models) != (old.watch, old.sources, old.models):
            desk.watch_again()
        self._link_hosts()
        self.wear_theme(configured_theme(new, desk.sessions.folders))

    async def on_canvas_clicked(self, message: Canvas.Clicked) -> None:
        await self.mount_dialog_frame()
        self.attempt(self.close_dialog if self.dialog and message.is_outside(self.frame) else message.action)

    def on_mouse_down(self, event: events.MouseDown) -> None:
        if self.composer.editor.region.contains(*event.screen_offset) and not (self.dialog or self.travel):
            self.attempt(partial(self.enter, "composer"))

    def on_transcript_view_open_subagent(self, message: TranscriptView.OpenSubagent) -> None:
        self._perform("show", message.id)

    def on_transcript_view_selected(self, message: TranscriptView.Selected) -> None:
        if message.text:
            self.attempt(partial(self.handlers.copy, message.text))
