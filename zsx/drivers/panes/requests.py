"""The menu on a pane's screen, as the session's one open request."""

from msgspec.structs import replace

from zsx.core import events as ev
from zsx.core.commands import NO_LONGER_OPEN, Answer
from zsx.core.errors import Refusal, UsageError
from zsx.core.values import Request
from zsx.drivers.panes.screens.menus import Menu, check_answer, request_for
from zsx.drivers.panes.status import SAMPLES
from zsx.drivers.transcripts import Sighting
from zsx.store.journal import Journal, new_id

_UNREAD = "zsx cannot read this on the screen. Attach to answer it."


class MenuRequests:
    def __init__(self, journal: Journal) -> None:
        self._journal, self._state = journal, journal.state
        self._menu: Menu | None = None  # of the open request
        self._glimpsed: Menu | None = None
        self._unread = 0  # looks in a row at which only the agent's files told of a request
        self.is_answering = False

    @property
    def is_unsure(self) -> bool:
        return (self._glimpsed is not None and self._menu is None) or 0 < self._unread < SAMPLES

    def take(self, menu: Menu | None, twin: Sighting | None) -> None:
        """A menu is asked about once two looks agree, as the first may have caught it half drawn."""
        if self.is_answering:
            return
        before, self._glimpsed = self._glimpsed, menu
        said = twin.state.requests if twin and twin.is_said and not menu else []
        self._unread = self._unread + 1 if said else 0
        standing = next((item.request for item in self._state.requests), None)
        if (
            menu
            and standing
            and (
                _is_same(menu, self._menu) or request_for(menu, standing.id) == replace(standing, call_id="")
            )
        ):
            self._menu = menu  # it may be an earlier worker's request
            return
        if standing and not (said and standing.reason == _UNREAD):
            self.withdraw()
        if menu and _is_same(menu, before):
            self._menu = menu
            self._journal.record(ev.RequestOpened(self._for_its_call(request_for(menu, new_id("r")))))
        elif self._unread >= SAMPLES and not self._state.requests:
            self._journal.record(ev.RequestOpened(replace(said[0].request, id=new_id("r"), reason=_UNREAD)))

    def accept(self, answer: Answer, on_screen: Menu | None) -> Menu:
        """The first answer wins. Gives the menu to press it on."""
        if all(item.request.id != answer.request for item in self._state.requests):
            raise Refusal(NO_LONGER_OPEN)
        if self._menu is None:
            raise UsageError(
                f"zsx cannot read this menu. Answer it in its pane: `zsx attach {self._state.id[:8]}`."
            )
        if on_screen is None or not _is_same(on_screen, self._menu):
            self.withdraw()
            raise Refusal("That menu is no longer on the screen, so no key was pressed.")
        check_answer(on_screen, answer)
        self._journal.record(ev.RequestClosed(answer.request, answer.choice, answer.text))
        self._menu = self._glimpsed = None
        return on_screen

    def _for_its_call(self, request: Request) -> Request:
        """So that the call shows as waiting."""
        calls = [tool.call for tool in self._state.pending_tools]
        fitting = [call for call in calls if request.subject in call.subject] or calls
        return replace(request, call_id=fitting[0].id) if len(fitting) == 1 else request

    def withdraw(self) -> None:
        self._menu = None
        if closings := [ev.RequestClosed(item.request.id) for item in self._state.requests]:
            self._journal.record(*closings)


def _is_same(menu: Menu, other: Menu | None) -> bool:
    return other is not None and menu.key == other.key
