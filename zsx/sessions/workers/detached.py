"""The process that hosts one worker, or those of all panes, and outlives whatever started it."""

import gc
import os
import sys

from zsx.sessions.system import allow_more_files, leave_parent


def main() -> None:
    leave_parent()
    allow_more_files()
    gc.disable()
    import signal
    import socket
    from importlib import import_module
    from pathlib import Path

    from zsx.agent.options import WorkerOptions
    from zsx.config.folders import Folders
    from zsx.core.commands import Steer
    from zsx.core.runtime import SessionRuntime
    from zsx.sessions.notices.announcer import Announcer
    from zsx.sessions.notices.due import Moment, notices_of
    from zsx.sessions.workers.locks import SessionLock
    from zsx.sessions.workers.seat import Seat
    from zsx.sessions.workers.worker import Worker

    session, kind, lock, listener, takes_queue, *folders = sys.argv[1:]
    if kind == "native":
        import_module("zsx.agent.session")  # while the collector is off
    gc.freeze()
    gc.enable()
    first = Seat(
        Folders(*map(Path, folders)), session, SessionLock(int(lock)), socket.socket(fileno=int(listener))
    )
    os.chdir("/")  # or it would keep a disk from being unmounted
    workers: list[Worker] = []
    signals: list[int] = []

    def start(seat: Seat, environment: dict[str, str] | None = None) -> None:
        announcer, since = Announcer(seat.folders), Moment()

        def announce(state: SessionRuntime, is_at_rest: bool) -> None:
            announcer.cwd = Path(state.cwd)
            notices = notices_of(state, is_at_rest=is_at_rest)
            announcer.offer(seat.session, (notice for notice in notices if notice.at >= since.at))

        seat.lock.sign()
        commands = [Steer()] if seat is first and int(takes_queue) else []
        worker = Worker(seat, WorkerOptions(environment=environment), *commands, observe=announce)
        workers[:] = [*(each for each in workers if each.alive), worker]
        if signals:
            worker.shut_down()

    def shut_down(number: int, frame: object) -> None:
        signals.append(number)
        for worker in workers:
            worker.shut_down()

    for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
        signal.signal(number, shut_down)
    if kind == "pane":
        from zsx.sessions.workers.keeper import keep

        keep(first, start, lambda: not signals and any(worker.alive for worker in workers))
    else:
        start(first)
    for worker in workers:
        worker.join()
    gc.freeze()  # or Python would search all that was loaded for garbage, on its way out


if __name__ == "__main__":
    main()
