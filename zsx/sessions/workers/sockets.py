"""A worker's Unix socket. It lies in a folder that only the user can enter."""

import os
import socket
import struct
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from zsx.config.folders import Folders
from zsx.core.errors import ZsxError

_LONGEST_ADDRESS = 100  # bytes; macOS takes 103 and Linux 107
_BACKLOG = 128
_MACOS_PEER_PID = (0, 2)  # SOL_LOCAL and LOCAL_PEERPID, which Python does not name


def socket_file(folders: Folders, session: str) -> Path:
    return folders.locks / f"{session}.sock"


def listen(folders: Folders, session: str) -> socket.socket:
    """The caller holds the session's lock, so a socket that is there is a dead worker's."""
    path, listener = socket_file(folders, session), socket.socket(socket.AF_UNIX)
    try:
        path.parent.chmod(0o700)
        path.unlink(missing_ok=True)
        with _address(path) as address:
            listener.bind(address)
        path.chmod(0o600)
        listener.listen(_BACKLOG)
    except OSError as error:
        listener.close()
        raise ZsxError(
            f"Cannot make the session's socket in {path.parent}: {error.strerror or error}."
            " Check that folder, or set ZSX_HOME to one on a local disk."
        ) from error
    return listener


def connect(folders: Folders, session: str) -> socket.socket | None:
    """None when no worker listens."""
    path = socket_file(folders, session)
    if not os.path.lexists(path):
        return None
    connection = socket.socket(socket.AF_UNIX)
    connection.setblocking(False)
    try:
        with _address(path) as address:
            connection.connect(address)
    except OSError:
        connection.close()
        return None
    return connection


def peer_pid(connection: socket.socket) -> int:
    """0 when the system does not say."""
    try:
        if sys.platform == "darwin":
            return connection.getsockopt(*_MACOS_PEER_PID)
        credentials = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, struct.calcsize("3i"))
        return int(struct.unpack("3i", credentials)[0])
    except OSError:
        return 0


@contextmanager
def _address(path: Path) -> Iterator[str]:
    """A path that is too long is reached through a link that lasts for the one call."""
    if len(os.fsencode(path)) <= _LONGEST_ADDRESS:
        yield str(path)
        return
    import tempfile

    with tempfile.TemporaryDirectory(prefix="zsx-", dir="/tmp") as short:
        (link := Path(short, "to")).symlink_to(path.parent)
        yield str(link / path.name)
