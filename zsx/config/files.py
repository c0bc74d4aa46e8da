"""The one door for files that people and other programs write. docs/sizes.md states the limits."""

import codecs
import errno
import io
import os
import stat
from contextlib import suppress

MEGABYTE = 1 << 20
SETTINGS_MB = 1
DOCUMENT_MB = 512  # a transcript that is one JSON value, and so is read whole


class UnfitFileError(OSError):
    """`strerror` is a cause that follows the file's name."""

    def __init__(self, cause: str, fix: str) -> None:
        super().__init__(errno.EINVAL, f"it {cause}")
        self.problem = f"{cause}. {fix}"


def open_regular(path: os.PathLike[str] | str) -> io.BufferedReader:
    """Looks before it opens, as opening a FIFO waits and opening a device may act."""
    if not stat.S_ISREG(mode := os.stat(path).st_mode):
        kind = "a directory" if stat.S_ISDIR(mode) else "a pipe, socket or device"
        raise UnfitFileError(f"is {kind}", "It must be a regular file.")
    return os.fdopen(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb")


def stamp_of(path: os.PathLike[str] | str) -> object:
    """Differs from the last one when the file has changed, come or gone."""
    with suppress(OSError, ValueError):
        status = os.stat(path)
        return status.st_ino, status.st_ctime_ns, status.st_size
    return None


def read_whole(path: os.PathLike[str] | str, megabytes: int) -> bytes:
    with open_regular(path) as file:
        if (size := os.fstat(file.fileno()).st_size) > megabytes * MEGABYTE:
            raise UnfitFileError(f"is larger than the limit of {megabytes} MB", "Is this the right file?")
        return file.read(size)


def encoding_of(start: bytes) -> str:
    """It takes the byte order mark off."""
    return "utf-16" if start[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE) else "utf-8-sig"
