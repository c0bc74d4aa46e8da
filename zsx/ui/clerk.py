"""The app's writes, on a thread of their own: another program may hold the database for seconds."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeVar

from zsx.core.errors import ZsxError

if TYPE_CHECKING:
    from zsx.ui.app import ZsxApp

_USUAL_S = 0.05
_Result = TypeVar("_Result")


class Clerk:
    """One write at a time, in the order in which they were asked for."""

    def __init__(self, app: "ZsxApp", host: str = "") -> None:
        """One for a `host` is never waited for, as its link may have frozen."""
        self._app, self._host = app, host
        self._pool = ThreadPoolExecutor(1, f"zsx-for-{host}" if host else "zsx-clerk")
        self._last: Future[Any] | None = None

    def do(
        self,
        work: Callable[[], _Result],
        then: Callable[[_Result], object],
        doing: str = "Saving",
        *,
        if_failed: Callable[[], object] | None = None,
    ) -> None:
        """`then` runs on the app's thread: at once if the work is quick, as it nearly always is.

        If the work fails, `if_failed` runs there in its place, and the user is told why.
        """
        app, future = self._app, self._pool.submit(work)

        def conclude() -> None:
            if if_failed and future.exception():
                if_failed()
            then(future.result())

        if not self._host and wait([future], _USUAL_S).done:
            conclude()
            return
        app.desk.doing_slowly = f"{doing} on {self._host}" if self._host else doing
        self._last = future

        def finish() -> None:
            if self._last is future:
                app.desk.doing_slowly = ""
            app.attempt(conclude)

        future.add_done_callback(lambda _: app.hand_over(finish))

    def do_quietly(self, work: Callable[[], object]) -> None:
        """For what the user did not ask for, and need not hear of if it fails."""

        def attempt() -> None:
            with suppress(ZsxError):
                work()

        self._pool.submit(attempt)

    def finish(self) -> None:
        self._pool.shutdown()
