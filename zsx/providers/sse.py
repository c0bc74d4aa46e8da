"""Server-sent events, split on bytes: as text, U+2028 inside a JSON string would end a line."""

from codecs import BOM_UTF8

MAX_EVENT_BYTES = 32 * 1024 * 1024


class EventSplitter:
    def __init__(self) -> None:
        self._line = bytearray()  # the start of a line whose end has not arrived
        self._data: list[bytes] = []
        self._data_bytes = 0
        self._after_cr = False

    def feed(self, chunk: bytes) -> list[bytes]:
        """The data of each event that this chunk completes."""
        if not chunk:
            return []
        lines = (chunk.removeprefix(b"\n") if self._after_cr else chunk).splitlines()
        self._after_cr = chunk.endswith(b"\r")
        rest = b"" if chunk.endswith((b"\n", b"\r")) else lines.pop()
        if lines and self._line:
            lines[0] = bytes(self._line) + lines[0]
            self._line.clear()
        self._line += rest
        events = []
        for line in lines:
            if not line:
                if data := b"\n".join(self._data).strip():
                    events.append(data)
                self._data.clear()
                self._data_bytes = 0
            elif line.startswith((b"data:", BOM_UTF8 + b"data:")):
                self._data.append(line.partition(b":")[2])
                self._data_bytes += len(line)
        if self._data_bytes + len(self._line) > MAX_EVENT_BYTES:
            raise ValueError(f"one event is over {MAX_EVENT_BYTES >> 20} MB")
        return events

    def flush(self) -> list[bytes]:
        """The last event of a stream that ended without its blank line."""
        return self.feed(b"\n\n\n")
