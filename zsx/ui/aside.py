"""Reading from the log and the index off the app's thread."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from typing import TYPE_CHECKING, TypeVar

from zsx.sessions.host import Sessions

if TYPE_CHECKING:
    from zsx.ui.app import ZsxApp

_USUAL_S = 0.02
_Result = TypeVar("_Result")


def read_aside(
    app: "ZsxApp", work: Callable[[Sessions], _Result], then: Callable[["Future[_Result]"], object]
) -> None:
    """`work` has connections of its own. `then` runs on the app's thread: at once, if the work is quick."""
    loop, shared, future = asyncio.get_running_loop(), app.desk.sessions, Future[_Result]()

    def run() -> None:
        try:
            with shared.apart() as sessions:
                result = work(sessions)
            future.set_result(result)
        except Exception as error:
            future.set_exception(error)

    def hand_over(_: object) -> None:
        with suppress(RuntimeError):  # the app has quit
            loop.call_soon_threadsafe(app.call_later, app.attempt, lambda: then(future))

    # Not the loop's executor, which would make quitting wait for it.
    threading.Thread(target=run, name="zsx-reading", daemon=True).start()
    if wait([future], _USUAL_S).done:
        then(future)
    else:
        future.add_done_callback(hand_over)
