"""The desk as it stood at an earlier moment. Whatever draws from a desk can draw from this one."""

from collections.abc import Callable
from typing import Any

from zsx.core.runtime import SessionRuntime
from zsx.sessions.branches.timeline import Timeline
from zsx.ui.desk import Desk


class PastDesk(Desk):
    """All that it does not hold itself is the live desk's."""

    def __init__(self, live: Desk) -> None:
        self.live = live
        self.shown, self.owner, self.now = live.shown, live.session, live.now
        self.zone = "composer"  # so that the status bar has its counters
        self.timeline: Timeline | None = None  # until it has been read
        self.message = 0  # the seq of the one that the moment is of

    def __getattr__(self, name: str) -> Any:
        return getattr(self.live, name)

    @property
    def session(self) -> SessionRuntime:
        return self.owner

    def say(self, text: str, *, is_error: bool = False) -> None:
        self.live.say(text, is_error=is_error)

    def doing(self, action: str, argument: str = "") -> Callable[[], None]:
        """What waited then is not what the inbox holds now."""
        return self.live.doing("tools" if action == "inbox" else action, argument)
