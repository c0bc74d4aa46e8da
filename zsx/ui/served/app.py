"""What differs in a page: the driver, the buttons, and what takes a real terminal."""

from typing import NoReturn

from textual.driver import Driver

from zsx.core.errors import UsageError
from zsx.ui.app import ZsxApp
from zsx.ui.desk import Desk
from zsx.ui.handlers.table import Handlers
from zsx.ui.served.driver import ButtonPressed, PageDriver

_NEED_A_TERMINAL = ("editor", "attach", "demo")
_PAGE_COLORS = ("background", "surface", "border", "text", "muted", "accent")


class PageHandlers(Handlers):
    def why_not(self, action: str) -> str | None:
        return "that needs a terminal" if action in _NEED_A_TERMINAL else super().why_not(action)


class ServedApp(ZsxApp, inherit_bindings=False):
    def __init__(self, desk: Desk) -> None:
        super().__init__(desk)
        self.handlers = PageHandlers(self)
        self._told: dict[str, object] = {}
        self._awaited = desk.launch.page.awaited if desk.launch.page else ""
        desk.offers = lambda action: action not in _NEED_A_TERMINAL
        if self._awaited:
            desk.say("That session is not on this machine. It opens if a host has it.")
        elif desk.launch.page and desk.launch.page.problem:
            desk.say(desk.launch.page.problem, is_error=True)

    def get_driver_class(self) -> type[Driver]:
        return PageDriver

    def suspend(self) -> NoReturn:
        raise UsageError("That needs a terminal.")

    async def on_button_pressed(self, message: ButtonPressed) -> None:
        await self.mount_dialog_frame()
        if self.dialog or hasattr(self.handlers, f"do_{message.action}"):
            self.desk.flash = None
            self.desk.perform(message.action)

    def draft_changed(self, *, redraw: bool) -> None:
        self._awaited = ""  # a prompt that the user has begun must not go on in another session
        super().draft_changed(redraw=redraw)

    def _open_awaited(self) -> None:
        if not (session := self._awaited):
            return
        if not self.desk.is_blank or self.dialog:
            self._awaited = ""
        elif session in self.desk.board.sessions:
            self._awaited, self.desk.flash = "", None
            self.show(session)

    def redraw(self) -> None:
        """The page keeps the session in its address, to come back to it, and wears the theme."""
        self._open_awaited()
        super().redraw()
        desk, may_write = self.desk, not self.desk.launch.is_read_only
        shown: dict[str, object] = {
            "type": "shown",
            "session": self._awaited or desk.session.id,
            "colors": {name: getattr(desk.palette.theme.colors, name) for name in _PAGE_COLORS},
            "read_only": not may_write,
            "is_asked": bool(self.dialog and "inbox" in self.dialog.contexts and desk.inbox() and may_write),
            "is_writing": may_write and not (self.dialog or self.travel),
        }
        if shown != self._told and isinstance(self._driver, PageDriver):
            self._told = shown
            self._driver.write_meta(shown)
