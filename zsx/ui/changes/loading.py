"""Reading a session's changes off the app's thread."""

import asyncio
import threading
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial
from typing import TYPE_CHECKING

from msgspec.structs import replace

from zsx.core.errors import ZsxError
from zsx.core.runtime import SessionRuntime
from zsx.sessions.changes.reading import read_changes
from zsx.sessions.changes.values import ChangeSet, Scope
from zsx.sessions.host import Sessions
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
    loop, stopped, shared = asyncio.get_running_loop(), threading.Event(), app.desk.sessions
    state = replace(state, subagents=dict(state.subagents))  # the app goes on folding into the original

    def hand_over(loaded: Loaded) -> None:
        if not stopped.is_set():
            app.attempt(partial(take, loaded))

    def read(scope: Scope) -> Loaded:
        try:
            if state.host and app.desk.links:
                return Loaded(app.desk.links.changes(state.host, state.id, scope))
            with closing(
                Sessions(shared.folders)
            ) as sessions:  # so that the app never waits for a connection
                sessions.is_monitored = shared.is_monitored
                return Loaded(read_changes(sessions, state, scope))
        except ZsxError as error:
            return Loaded(ChangeSet(scope, state.cwd, "", []), str(error))

    def work() -> None:
        for scope in scopes:
            if not stopped.is_set():
                loaded = read(scope)
                with suppress(RuntimeError):  # the app has quit
                    loop.call_soon_threadsafe(app.call_later, hand_over, loaded)

    # Not the loop's executor, which would make quitting wait for a slow git.
    threading.Thread(target=work, name="changes", daemon=True).start()
    return stopped
