"""Saving the drafts: soon after each change, and as the app leaves, with all that was never sent."""

from typing import TYPE_CHECKING

from zsx.core.commands import Prompt, RunShell
from zsx.core.errors import ZsxError
from zsx.sessions.event_queue import Undelivered
from zsx.ui.reacting import take_back

if TYPE_CHECKING:
    from zsx.sessions.workers.delivery import Delivery
    from zsx.ui.app import ZsxApp

_SAVE_AFTER_S = 2


class DraftKeeper:
    def __init__(self, app: "ZsxApp") -> None:
        self._app = app
        self._is_due = self._has_left = False  # a timer can still fire then, with no clerk to write for it
        self.unsaved = ""  # with the reason, to be printed once the app has left the screen

    def save_soon(self) -> None:
        if not self._is_due:
            self._is_due = True
            self._app.set_timer(_SAVE_AFTER_S, self._save)

    def _save(self) -> None:
        self._is_due = False
        if not self._has_left:
            self._app.clerk.do_quietly(self._app.composer.saving_drafts())  # the next save may work

    def leave(self) -> None:
        """It waits for the clerk and for what is being sent. What did not get there is a draft again."""
        app, composer, sessions = self._app, self._app.composer, self._app.desk.sessions
        composer.close()
        self._save()
        self._has_left = True
        app.clerk.finish()
        app.desk.unanswered = sessions.finish_sending()
        refused = [item for item in sessions.queue.drain() if isinstance(item, Undelivered)]
        unsent: list[Undelivered | Delivery] = [*refused, *app.desk.unanswered]
        for each in unsent:
            if isinstance(each.command, Prompt | RunShell):
                take_back(app, each.session, each.command)
        for key, text in app.handlers.drafts_on_their_way():
            composer.take_back(key, text)
        composer.returned.update(composer.outbox.ids)  # each is logged by now, or a draft again
        try:
            composer.saving_drafts()()
        except ZsxError as error:
            drafts = "\n\n".join(composer.unsaved_drafts())
            self.unsaved = drafts and f"{error}\nThis draft could not be saved:\n\n{drafts}\n"
