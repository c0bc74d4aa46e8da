"""Reading a session's changes off the app's thread."""

import threading
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from msgspec.structs import replace

from zsx.core.errors import ZsxError, explained
from zsx.core.runtime import SessionRuntime
from zsx.sessions.changes.reading import read_changes
from zsx.sessions.changes.values import ChangeSet, Scope
from zsx.ui.changes.page import Page

if TYPE_CHECKING:
    from zsx.ui.app import ZsxApp

_SLOW_TO_PARSE = 200_000  # characters


class Loaded:
    """One scope's changes, or the problem with reading them."""

    def __init__(self, changes: ChangeSet, problem: str = "") -> None:
        self.changes, self.problem = changes, problem
        self.pages = {
            file.path: Page(changes.root, file) for file in changes.files if len(file.diff) > _SLOW_TO_PARSE
        }


def load(
    app: "ZsxApp", state: SessionRuntime, scopes: list[Scope], take: Callable[[Loaded], object]
) -> threading.Event:
    """`take` gets each scope in turn, on the app's thread, until the event is set."""
    stopped = threading.Event()
    state = replace(state, subagents=dict(state.subagents))  # the app goes on folding into the original

    def arrive(loaded: Loaded) -> None:
        if not stopped.is_set():
            app.attempt(partial(take, loaded))

    def read(scope: Scope) -> Loaded:
        try:
            if state.host and app.desk.links:
                return Loaded(app.desk.links.changes(state.host, state.id, scope))
            with app.desk.sessions.apart() as sessions:
                return Loaded(read_changes(sessions, state, scope))
        except (ZsxError, OSError) as error:
            return Loaded(ChangeSet(scope, state.cwd, "", []), explained(error))

    def work() -> None:
        for scope in scopes:
            if not stopped.is_set():
                app.hand_over(arrive, read(scope))

    # Not the loop's executor, which would make quitting wait for a slow git.
    threading.Thread(target=work, name="changes", daemon=True).start()
    return stopped
