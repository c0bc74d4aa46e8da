"""Asking the user one thing."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from zsx.ui.dialogs.base import Dialog
from zsx.ui.rows import Row, paragraph

if TYPE_CHECKING:
    from zsx.ui.app import ZsxApp


class _Question(Dialog):
    over: Dialog | None = None  # the one that it leads back to

    def do_back(self) -> None:
        if self.over:
            self.app.open_dialog(self.over)
        else:
            self.app.close_dialog()


class AskText(_Question):
    """Stays open when `then` refuses the text, so that it can be corrected."""

    def __init__(
        self,
        app: "ZsxApp",
        title: str,
        then: Callable[[str], object],
        text: str = "",
        about: str = "",
        over: Dialog | None = None,
        verb: str = "save",
    ) -> None:
        super().__init__(app)
        self.title, self.text, self.placeholder = title, text, ""
        self._then = then
        self._about, self.over, self._verb = about, over, verb

    def opened(self) -> None:
        self.app.frame.field.select_all()

    def rows(self, width: int, height: int) -> tuple[list[Row], list[Row]]:
        about = [*paragraph(self._about, width, self.desk.palette.muted), Row()] if self._about else []
        return about, [Row(), *self.hints(width, ("accept", self._verb), ("back", "cancel"))]

    def do_accept(self) -> None:
        self._then(self.text.strip())
        if self.app.dialog is self:
            self.app.close_dialog()


class Confirm(_Question):
    """Takes the inbox's keys for yes and no. Enter is not one of them: it is too easily pressed twice."""

    context = "inbox"
    width = 64
    yields_to_typing = True

    def __init__(
        self,
        app: "ZsxApp",
        title: str,
        question: str,
        verb: str,
        then: Callable[[], object],
        over: Dialog | None = None,
    ) -> None:
        super().__init__(app)
        self.title = title
        self._question = question
        self._verb, self.over = verb, over
        self._then = then

    def rows(self, width: int, height: int) -> tuple[list[Row], list[Row]]:
        question = paragraph(self._question, width, self.desk.palette.text)
        return question[: height - 2], [Row(), *self.hints(width, ("allow", self._verb), ("deny", "cancel"))]

    def do_allow(self) -> None:
        self.do_back()
        self._then()

    def do_deny(self) -> None:
        self.do_back()
