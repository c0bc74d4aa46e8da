"""The one detached process whose threads are the workers of all panes, and how a seat is handed to it.

Nothing depends on there being only one: a process that finds none to take its seat keeps that pane itself.
"""

import hashlib
import os
import select
import socket
import sys
import time
from collections.abc import Callable
from contextlib import suppress

import msgspec

from zsx import __version__
from zsx.config.folders import Folders
from zsx.config.settings import load_settings
from zsx.core.errors import ZsxError
from zsx.sessions.children import own_environment
from zsx.sessions.workers.locks import SessionLock, try_lock
from zsx.sessions.workers.seat import Seat
from zsx.sessions.workers.sockets import connect
from zsx.sources.registry import Registry

Start = Callable[[Seat, dict[str, str] | None], None]
_LOOK_EVERY_S = 2
_TO_LISTEN_S = 0.05
_PATIENCE_S = 10
_READ_BYTES = 1 << 16
_handed = msgspec.msgpack.Decoder(tuple[str, dict[bytes, bytes]])


def hand_over(seat: Seat) -> bool:
    """False when no keeper takes it. This process's environment goes along, for a pane that is revived."""
    if (connection := connect(seat.folders, _name(seat.folders))) is None:
        return False
    environment = {os.fsencode(name): os.fsencode(value) for name, value in own_environment().items()}
    with connection:
        connection.settimeout(_PATIENCE_S)
        try:
            socket.send_fds(connection, [b"."], [seat.lock.descriptor, seat.listener.fileno()])
            connection.sendall(msgspec.msgpack.encode((seat.session, environment)))
            connection.shutdown(socket.SHUT_WR)
            if not connection.recv(1):
                return False
        except TimeoutError:  # it is suspended, and has the seat once it goes on
            pass
        except OSError:
            return False
    seat.listener.close()
    seat.lock.leave_to_heir()
    return True


def keep(first: Seat, start: Start, is_wanted: Callable[[], bool]) -> None:
    """Start a worker in `first`, and in each seat that is handed over while the keeper `is_wanted`."""
    folders, own = first.folders, None
    with suppress(ZsxError):
        if lock := try_lock(folders, name := _name(folders)):
            own = Seat.take(folders, name, lock)
    if own is None:  # another has only just started
        time.sleep(_TO_LISTEN_S)
        if hand_over(first):
            return
    start(first, None)
    if own:
        while is_wanted():
            if select.select([own.listener], [], [], _LOOK_EVERY_S)[0]:
                with suppress(OSError, ValueError), own.listener.accept()[0] as connection:
                    start(*_received(folders, connection))
                    connection.sendall(b".")
        own.leave()


def _received(folders: Folders, connection: socket.socket) -> tuple[Seat, dict[str, str]]:
    connection.settimeout(_PATIENCE_S)
    _, descriptors, _, _ = socket.recv_fds(connection, 1, 2)
    try:
        session, environment = _handed.decode(b"".join(iter(lambda: connection.recv(_READ_BYTES), b"")))
        lock, listener = descriptors
    except (OSError, ValueError):
        for descriptor in descriptors:
            os.close(descriptor)
        raise
    seat = Seat(folders, session, SessionLock(lock), socket.socket(fileno=listener))
    return seat, {os.fsdecode(name): os.fsdecode(value) for name, value in environment.items()}


def _name(folders: Folders) -> str:
    """Another version of zsx, or a shell that names other folders for the agents, has a keeper of its own."""
    roots = []
    with suppress(ZsxError):
        roots = [agent.roots for agent in Registry(load_settings(folders.config_file)).agents.values()]
    return f"panes-{hashlib.sha256(ascii((__version__, sys.executable, roots)).encode()).hexdigest()[:8]}"
