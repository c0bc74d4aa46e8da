"""Image files, checked from end to end: a provider refuses every request of a conversation that has a bad one."""

import hashlib
import re
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path

from zsx.core.tools import ToolError
from zsx.core.values import Image
from zsx.tools.text_files import SNIFFED_BYTES, is_binary, open_regular

MAX_BYTES = 3_700_000  # under 5 MB as base64
MAX_SIDE = 8000
IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp")
_SIGNATURE = re.compile(
    rb"(?P<PNG>\x89PNG\r\n\x1a\n)|(?P<JPEG>\xff\xd8\xff)|(?P<GIF>GIF8[79]a)|(?P<WebP>RIFF....WEBP)", re.DOTALL
)
_JPEG_FRAMES = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_JPEG_MARKER = re.compile(rb"\xff[^\x00\xff\x01\xd0-\xd7]")  # the others are data, padding or restarts

_Size = tuple[int, int]


def image_in(path: Path, name: str) -> Image | None:
    """None for a file that is no image, and is not named like one."""
    try:
        with open_regular(path, name) as file:
            start = file.peek(SNIFFED_BYTES)
            if path.suffix.lower() not in IMAGE_SUFFIXES and not (
                is_binary(start) and _SIGNATURE.match(start)
            ):
                return None
            return as_image(name, file.read(MAX_BYTES + 1))
    except OSError as error:
        raise ToolError(f"{name} cannot be read: {error.strerror}.") from error


def as_image(name: str, data: bytes) -> Image:
    """Its type comes from `data` alone. Raises ToolError."""
    if not data:
        raise ToolError(f"{name} is empty, so it is no image.")
    if not (found := _SIGNATURE.match(data)) or not (kind := found.lastgroup):
        raise ToolError(f"{name} holds no PNG, JPEG, GIF or WebP image. Check what it is, or convert it.")
    if len(data) > MAX_BYTES:
        raise ToolError(f"{name} is over {MAX_BYTES:,} bytes, the limit for an image. Make a smaller copy.")
    try:
        data = _without_damaged_extras(data) if kind == "PNG" else data
        size = _MEASURES[kind](data)
    except (IndexError, struct.error):
        size = None
    if size is None or 0 in size:
        raise ToolError(f"{name} is a {kind} image that is cut short or damaged. Save it again.")
    width, height = size
    if max(size) > MAX_SIDE:
        raise ToolError(
            f"{name} is {width:,} by {height:,} pixels, and the limit is {MAX_SIDE:,} a side. Make a smaller copy."
        )
    return Image(name, f"image/{kind.lower()}", hashlib.sha256(data).hexdigest(), width, height, data)


def _png_chunks(data: bytes) -> Iterator[tuple[bytes, slice, bool]]:
    """Each one's kind and place, and whether it is sound."""
    at, kind = 8, b""
    while kind != b"IEND":
        length, kind = struct.unpack_from(">I4s", data, at)
        end = at + 8 + length
        yield (
            kind,
            slice(at, end + 4),
            struct.unpack_from(">I", data, end)[0] == zlib.crc32(data[at + 4 : end]),
        )
        at = end + 4


def _without_damaged_extras(data: bytes) -> bytes:
    """Viewers skip an optional chunk that is damaged, and a provider may refuse the image for it."""
    kept = (data[place] for kind, place, is_sound in _png_chunks(data) if is_sound or not kind[:1].islower())
    return b"".join((data[:8], *kept))


def _png(data: bytes) -> _Size | None:
    kinds = [kind if is_sound else None for kind, _, is_sound in _png_chunks(data)]
    is_whole = all(kinds) and kinds[0] == b"IHDR" and b"IDAT" in kinds
    return struct.unpack_from(">II", data, 16) if is_whole else None


def _jpeg(data: bytes) -> _Size | None:
    """Segments are stepped over whole, as one may hold a thumbnail with a size and an end of its own."""
    at, size, has_scan = 2, None, False
    while marker := _JPEG_MARKER.search(data, at):
        kind, at = marker[0][1], marker.end()
        if kind == 0xD9:
            return size if has_scan else None
        if kind in _JPEG_FRAMES:
            height, width = struct.unpack_from(">HH", data, at + 3)
            size = size or (width, height)
        has_scan |= kind == 0xDA
        at += struct.unpack_from(">H", data, at)[0]
    return None


def _gif(data: bytes) -> _Size | None:
    def colors(flags: int) -> int:
        return 6 << (flags & 7) if flags & 0x80 else 0

    at, has_frame = 13 + colors(data[10]), False
    while data[at] in b",!":  # a frame or an extension, each followed by blocks that give their own lengths
        is_frame = data[at] == ord(",")
        has_frame |= is_frame
        at += 11 + colors(data[at + 9]) if is_frame else 2
        while data[at]:
            at += data[at] + 1
        at += 1
    return struct.unpack_from("<HH", data, 6) if has_frame and data[at] == ord(";") else None


def _webp(data: bytes) -> _Size | None:
    length, kind = struct.unpack_from("<I4x4s", data, 4)
    if len(data) < length + 8:
        return None
    if kind == b"VP8 " and data[23:26] == b"\x9d\x01\x2a":
        width, height = struct.unpack_from("<HH", data, 26)
        return width & 0x3FFF, height & 0x3FFF
    if kind == b"VP8L" and data[20] == 0x2F:
        (bits,) = struct.unpack_from("<I", data, 21)
        return (bits & 0x3FFF) + 1, (bits >> 14 & 0x3FFF) + 1
    if kind == b"VP8X" and len(data) > 30:
        return int.from_bytes(data[24:27], "little") + 1, int.from_bytes(data[27:30], "little") + 1
    return None


_MEASURES = {"PNG": _png, "JPEG": _jpeg, "GIF": _gif, "WebP": _webp}
