"""SQLite's files read without SQLite, which gives up at the first damage. See sqlite.org/fileformat.html."""

import struct
from collections.abc import Iterator
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import BinaryIO, NamedTuple

PAGE = 4096  # SQLite's default, which zsx.db keeps
_WAL_HEADER, _FRAME_HEADER = 32, 24
_TABLE_LEAF, _TABLE_BRANCH, _INDEX_LEAF, _INDEX_BRANCH = 13, 5, 10, 2
_INTEGER_BYTES = (0, 1, 2, 3, 4, 6, 8)

Value = int | float | str | bytes | None


class Frame(NamedTuple):
    page: int
    ends_commit: bool
    content: bytes


class Row(NamedTuple):
    page: int
    rowid: int | None  # an index has none, and nor has a table that is stored as one
    values: list[Value]


def is_wal_damaged(wal: Path) -> bool:
    """After damage, whole commits follow.

    The end of one is not enough: a writer that is killed as it commits leaves that behind the next, shorter one.
    """
    is_broken, is_whole = False, True
    for frame in _frames(wal):
        if frame is None:
            is_broken, is_whole = True, False
        elif frame.ends_commit:
            if is_broken and is_whole:
                return True
            is_whole = True
    return False


def apply_wal(wal: Path, image: BinaryIO) -> None:
    """Write every sound page of every commit, past any damage."""
    last_page = (image.seek(0, 2) + wal.stat().st_size) // PAGE * 2 + (1 << 18)
    pending: dict[int, bytes] = {}
    frames = _frames(wal) if is_wal_damaged(wal) else takewhile(bool, _frames(wal))
    for frame in filter(None, frames):
        if frame.page <= last_page:
            pending[frame.page] = frame.content
        while frame.ends_commit and pending:
            page, content = pending.popitem()
            image.seek((page - 1) * PAGE)
            image.write(content)


def _frames(wal: Path) -> Iterator[Frame | None]:
    """None for a header or a frame that fails its checksum, and for a frame from before the WAL began again."""
    with wal.open("rb") as file:
        header = file.read(_WAL_HEADER).ljust(_WAL_HEADER, b"\0")
        before, salt = header[24:], header[16:24]
        if _checksum(header[:24], bytes(8)) != before or not any(header):
            yield None
            salt = b""  # the first sound frame has it too
        while len(frame := file.read(_FRAME_HEADER + PAGE)) == _FRAME_HEADER + PAGE:
            page, size = struct.unpack_from(">II", frame)
            content = frame[_FRAME_HEADER:]
            if page and salt in (b"", frame[8:16]) and _checksum(frame[:8] + content, before) == frame[16:24]:
                salt = frame[8:16]
                yield Frame(page, size > 0, content)
            else:
                yield None
            before = frame[16:24]


def _checksum(data: bytes, before: bytes) -> bytes:
    """SQLite adds up words in the byte order of the machine that began the WAL."""
    one, other = struct.unpack(">II", before)
    for first, second in struct.iter_unpack("=II", data):
        one = (one + first + other) & 0xFFFFFFFF
        other = (other + second + one) & 0xFFFFFFFF
    return struct.pack(">II", one, other)


class Pages:
    """A database's rows, page by page: those that damage has cut off from their table too."""

    def __init__(self, image: BinaryIO) -> None:
        self._image = image
        self._count = -(-image.seek(0, 2) // PAGE)

    def rows(self) -> Iterator[Row]:
        for number in range(2, self._count + 1):
            page = self._page(number)
            if page[0] not in (_TABLE_LEAF, _INDEX_LEAF, _INDEX_BRANCH):
                continue
            for cell in _cells(page):
                with suppress(ValueError, IndexError, struct.error):
                    yield Row(number, *self._row(page, cell))

    def of_table(self, root: int) -> set[int]:
        found, unseen = set(), {root}
        while unseen:
            found.add(number := unseen.pop())
            if number <= self._count and (page := self._page(number))[0] == _TABLE_BRANCH:
                unseen |= {int.from_bytes(page[at : at + 4]) for at in (8, *_cells(page))} - found
        return found

    def _page(self, number: int) -> bytes:
        self._image.seek(max(0, number - 1) * PAGE)
        return self._image.read(PAGE).ljust(PAGE, b"\0")

    def _row(self, page: bytes, at: int) -> tuple[int | None, list[Value]]:
        rowid = None
        size, at = _varint(page, at + 4 * (page[0] == _INDEX_BRANCH))
        if page[0] == _TABLE_LEAF:
            rowid, at = _varint(page, at)
        if size > self._count * PAGE:
            raise ValueError
        most = (PAGE - 12) * 64 // 255 - 23 if rowid is None else PAGE - 35
        least = (PAGE - 12) * 32 // 255 - 23
        here = size if size <= most else least + (size - least) % (PAGE - 4)
        here = here if here <= most else least
        payload, link = bytearray(page[at : at + here]), page[at + here : at + here + 4]
        while len(payload) < size:
            if not 1 < (following := int.from_bytes(link)) <= self._count:
                raise ValueError
            overflow = self._page(following)
            link = overflow[:4]
            payload += overflow[4:]
        return rowid, _values(bytes(payload[:size]))


def _cells(page: bytes) -> tuple[int, ...]:
    count = min(int.from_bytes(page[3:5]), PAGE // 4)
    return struct.unpack_from(f">{count}H", page, 12 if page[0] in (_TABLE_BRANCH, _INDEX_BRANCH) else 8)


def _varint(data: bytes, at: int) -> tuple[int, int]:
    """Its value, and where the next thing starts."""
    value = 0
    for place in range(at, at + 8):
        value = value << 7 | data[place] & 0x7F
        if data[place] < 0x80:
            return value, place + 1
    return value << 8 | data[at + 8], at + 9


def _values(record: bytes) -> list[Value]:
    values: list[Value] = []
    header_end, at = _varint(record, 0)
    start = header_end
    while at < header_end:
        kind, at = _varint(record, at)
        size = (kind - 12) // 2 if kind >= 12 else _INTEGER_BYTES[kind] if kind < 7 else 8 * (kind == 7)
        data, start = record[start : start + size], start + size
        if kind >= 12:
            values.append(data.decode() if kind % 2 else data)
        elif kind == 7:
            values.append(struct.unpack(">d", data)[0])
        else:
            values.append(None if kind == 0 else 1 if kind == 9 else int.from_bytes(data, signed=True))
    if start != len(record):
        raise ValueError
    return values
