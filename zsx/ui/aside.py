"""Reading from the log and the index off the app's thread."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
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
    shared, future = app.desk.sessions, Future[_Result]()

    def run() -> None:
        try:
            with shared.apart() as sessions:
                result = work(sessions)
            future.set_result(result)
        except Exception as error:
            future.set_exception(error)

    # Not the loop's executor, which would make quitting wait for it.
    threading.Thread(target=run, name="zsx-reading", daemon=True).start()
    if wait([future], _USUAL_S).done:
        then(future)
    else:
        future.add_done_callback(lambda _: app.hand_over(app.attempt, lambda: then(future)))
