"""What a session's log says of the files that it changed. Rewinding the conversation changes none of it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from msgspec import Struct

from zsx.core import events as ev
from zsx.core.gaps import Gaps, after_rewind, gap_with

FILE_EVENTS = (ev.FileChanged, ev.ToolResult, ev.SubagentEdited, ev.Rewound)


class Write(Struct):
    """A change is logged before it is made, so only a later event shows that it has `landed`."""

    change: ev.FileChanged
    seq: int = 0
    landed: bool = False


class Edit(Struct, frozen=True):
    seq: int
    at: int
    path: str  # as the tool named it
    diff: str
    saved_as: str | None  # the absolute path, if the log has the bytes from before it
    old_path: None = None  # no tool renames a file


class FileHistory:
    """A fold of a stretch of the log, rewound parts and all."""

    def __init__(self, records: Iterable[ev.Record] = ()) -> None:
        self.writes: dict[str, list[Write]] = defaultdict(list)
        self.edits: list[Edit] = []
        self._open: list[Write] = []
        self._gaps: dict[str, list[tuple[int, Gaps]]] = defaultdict(list)  # of each file, from each rewind on
        for record in records:
            self.apply(record)

    def apply(self, record: ev.Record) -> None:
        match event := record.event:
            case ev.FileChanged():
                self.writes[event.path].append(write := Write(event, record.seq))
                self._open.append(write)
            case ev.ToolResult(path=str(path), diff=str(diff)) | ev.SubagentEdited(path=path, diff=diff):
                self.edits.append(Edit(record.seq, record.at, path, diff, self._land(path)))
            case ev.Rewound(files_to=int(to)):
                last = {write.change.path: write for write in self._open if write.change.by != "tool"}
                self._open.clear()
                for path in event.paths:
                    if path in last:
                        last[path].landed = True
                    gaps = after_rewind(self._gaps_at(path, to), to, record.seq)
                    self._gaps[path].append((record.seq, gaps))

    def standing_edits(self) -> list[Edit]:
        """Those that no rewind has taken out of the files."""
        return [edit for edit in self.edits if not self._is_taken_back(edit)]

    def _is_taken_back(self, edit: Edit) -> bool:
        rewinds = self._gaps.get(edit.saved_as or "")
        return bool(rewinds and gap_with(rewinds[-1][1], edit.seq))

    def _gaps_at(self, path: str, seq: int) -> Gaps:
        return next((gaps for since, gaps in reversed(self._gaps[path]) if since <= seq), ())

    def _land(self, name: str) -> str | None:
        """A tool's result follows its write with no other between."""
        write = self._open.pop() if self._open else None
        if write is None or write.change.by != "tool" or not f"/{write.change.path}".endswith(f"/{name}"):
            return None
        write.landed = True
        return write.change.path


def is_touched_by_others(writes: Sequence[Write], present: str | None) -> bool:
    """Whether going back to before these writes of one file would lose what somebody else did to it."""
    first = writes[0].change.before
    may_be = {first: False}  # what the file may now hold, and whether that has others' work in it
    mixed: set[str | None] = set()
    for write in writes:
        change = write.change
        if is_mixed := may_be.get(change.before, change.before != first):
            mixed.add(change.before)
        may_be = {} if write.landed else {change.before: is_mixed}
        may_be[change.after] = is_mixed if change.by == "tool" else change.after in mixed
    return may_be.get(present, present != first)
