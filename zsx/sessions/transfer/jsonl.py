"""The format that zsx exports and imports: docs/export.md describes it."""

import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Any, BinaryIO

import msgspec

from zsx.core import events as ev
from zsx.core.errors import UsageError
from zsx.core.text import one_line, safe_json
from zsx.core.values import SubagentStatus
from zsx.sessions.json_lines import encode
from zsx.sessions.transfer.spool import Losses, Spool
from zsx.sessions.transfer.story import Story, Strand
from zsx.sources.lines import LONGEST_LINE, lines_from, mended, salvaged
from zsx.sources.scribe import moment

FORMAT, VERSION = "zsx-session", 1
_OPENING = re.compile(rb'"format"\s*:\s*"zsx-session"')
_EPOCH = datetime.fromtimestamp(0, UTC)


class _Line(msgspec.Struct):
    type: str = ""
    session: str = ""
    seq: int | None = None
    at: str = ""


class _Version(msgspec.Struct):
    version: int


class _Heading(msgspec.Struct):
    """The first line, or the one that opens a subagent."""

    session: str
    title: str = ""
    model: str = ""
    agent: str = "zsx"
    native_id: str | None = None
    cwd: str = ""
    role: str = "general"
    status: SubagentStatus = "running"


_LINE = msgspec.json.Decoder(_Line)
_EVENT: msgspec.json.Decoder[ev.StoredEvent] = msgspec.json.Decoder(ev.StoredEvent)


def written(story: Story) -> Iterator[str]:
    origin = {"agent": story.agent, "native_id": story.native_id, "cwd": story.cwd}
    yield _line({"type": "session", "format": FORMAT, "version": VERSION, **_heading(story.main), **origin})
    yield from _events(story.main)
    for strand in story.subagents:
        yield _line({"type": "subagent", **_heading(strand), "role": strand.role, "status": strand.status})
        yield from _events(strand)
    yield _line({"type": "end"})


def _heading(strand: Strand) -> dict[str, str]:
    return {"session": strand.id, "title": strand.title, "model": strand.model}


def _events(strand: Strand) -> Iterator[str]:
    for seq, (at, event) in enumerate(strand.moments(), 1):
        time = (_EPOCH + timedelta(milliseconds=at)).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        yield _line({"session": strand.id, "seq": seq, "at": time, **msgspec.to_builtins(event)})


def _line(fields: dict[str, Any]) -> str:
    return safe_json(encode(fields).decode()) + "\n"


def is_export(head: bytes) -> bool:
    return bool(_OPENING.search(head.lstrip(b"\xef\xbb\xbf \t\r\n").partition(b"\n")[0]))


class Reader:
    """A bad line costs that line alone, unless it is the first."""

    def __init__(self, name: str, spool: Spool, losses: Losses) -> None:
        self._name, self._spool, self._losses = name, spool, losses
        self._headings: dict[str, _Heading] = {}
        self._seen: dict[str, set[int]] = defaultdict(set)
        self._number, self._at, self._has_end = 0, 0, False

    def story(self, file: BinaryIO) -> Story:
        read = 0
        for line, size in lines_from(file):
            self._number, read = self._number + 1, read + size
            if line is None:
                self._lose(f"the line is over the limit of {LONGEST_LINE >> 20} MB")
            elif line.strip():
                self._take(line)
        if not self._headings:
            raise self._no_heading()
        if not self._losses.check_tail(self._name, file, read, self._number + 1) and not self._has_end:
            self._losses.warnings.append(f"{self._name} has no end line, so it may have been cut short.")
        first = next(iter(self._headings.values()))
        main, *subagents = (
            Strand(id, each.title, each.model, self._spool.reader(id), each.role, each.status)
            for id, each in self._headings.items()
        )
        return Story(main, subagents, first.agent, first.native_id, first.cwd)

    def _take(self, line: bytes, *, is_mended: bool = False) -> None:
        try:
            self._decode(line)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            if is_mended:
                self._lose(f"the record has an unexpected shape ({error})")
            elif (clean := mended(line)) is None:
                self._lose("the line is not valid JSON")
                for record in salvaged(line):
                    self._take(record, is_mended=True)
            elif clean:
                self._take(clean, is_mended=True)

    def _decode(self, line: bytes) -> None:
        place = _LINE.decode(line)
        if not self._headings or place.type == "session":
            self._begin(line)
        elif place.type == "subagent":
            heading = msgspec.json.decode(line, type=_Heading)
            self._headings.setdefault(heading.session, heading)
        elif place.type == "end":
            self._has_end = True
        elif not place.session:
            self._lose("the record names no session")
        else:
            event, seen = _EVENT.decode(line), self._seen[place.session]
            if place.seq in seen:
                self._lose("the record repeats an earlier one")
                return
            seen.update(() if place.seq is None else (place.seq,))
            if place.session not in self._headings:  # the line that opened it was damaged
                self._headings[place.session] = _Heading(place.session)
            self._at = moment(place.at) or self._at
            self._spool.add(place.session, self._at, event)

    def _begin(self, line: bytes) -> None:
        if (version := msgspec.json.decode(line, type=_Version).version) > VERSION:
            raise UsageError(
                f"{self._name} has format {one_line(str(version), 20)}, and this zsx reads formats up to"
                f" {VERSION}. Upgrade zsx."
            )
        heading = msgspec.json.decode(line, type=_Heading)
        if self._headings and heading.session != next(iter(self._headings)):
            raise UsageError(
                f"{self._name} holds a second session from line {self._number} on. Import each by itself."
            )
        self._headings.setdefault(heading.session, heading)

    def _lose(self, reason: str) -> None:
        if not self._headings:
            raise self._no_heading()
        self._losses.add(self._name, self._number, reason)

    def _no_heading(self) -> UsageError:
        return UsageError(f"The first line of {self._name} is damaged. Export the session again.")
