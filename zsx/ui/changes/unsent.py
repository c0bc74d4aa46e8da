"""A session's comments that are yet to be sent. The clerk keeps them in the log."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from zsx.sessions.changes.comments import Comment, keep_unsent, unsent

if TYPE_CHECKING:
    from zsx.ui.app import ZsxApp


class Unsent:
    def __init__(self, app: "ZsxApp", session: str, on_change: Callable[[], object]) -> None:
        self._app, self._session, self._on_change = app, session, on_change
        self.comments = unsent(app.desk.sessions.log, session)

    def change(self, old: Sequence[Comment | None], new: Comment | None = None) -> None:
        """It shows at once. The clerk reads them again before it saves, as another app may have written some."""
        log, session = self._app.desk.sessions.log, self._session

        def changed(comments: list[Comment]) -> list[Comment]:
            return [comment for comment in comments if comment not in old] + ([new] if new else [])

        def save() -> list[Comment]:
            keep_unsent(log, session, kept := changed(unsent(log, session)))
            return kept

        def saved(kept: list[Comment]) -> None:
            if self.comments is shown and kept != shown:  # no later change is on its way
                self.comments = kept
                self._on_change()

        shown = self.comments = changed(self.comments)
        self._on_change()
        self._app.clerk.do(save, saved)
