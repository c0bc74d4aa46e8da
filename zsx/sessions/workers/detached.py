"""The process that hosts one worker, and outlives whatever started it."""

import gc
import os
import sys


def main() -> None:
    if os.fork():  # so that it is nobody's child, and can never get a terminal
        os._exit(0)
    gc.disable()
    import signal
    import socket
    from pathlib import Path

    import zsx.agent.session  # noqa: F401 - while the collector is off
    from zsx.agent.options import WorkerOptions
    from zsx.config.folders import Folders
    from zsx.core.commands import Steer
    from zsx.core.runtime import SessionRuntime
    from zsx.sessions.notices.announcer import Announcer
    from zsx.sessions.notices.due import notices_of
    from zsx.sessions.workers.locks import SessionLock
    from zsx.sessions.workers.seat import Seat
    from zsx.sessions.workers.worker import Worker
    from zsx.store.log import now_ms

    gc.freeze()
    gc.enable()
    session, lock, listener, takes_queue, *folders = sys.argv[1:]
    seat = Seat(
        Folders(*map(Path, folders)), session, SessionLock(int(lock)), socket.socket(fileno=int(listener))
    )
    seat.lock.sign()
    os.chdir("/")  # or it would keep a disk from being unmounted
    announcer, since = Announcer(seat.folders), now_ms()

    def announce(state: SessionRuntime, is_at_rest: bool) -> None:
        announcer.cwd = Path(state.cwd)
        notices = notices_of(state, is_at_rest=is_at_rest)
        announcer.offer(session, (notice for notice in notices if notice.at >= since))

    worker = Worker(seat, WorkerOptions(), *[Steer()] * int(takes_queue), observe=announce)
    for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
        signal.signal(number, lambda *_: worker.shut_down())
    worker.join()


if __name__ == "__main__":
    main()
