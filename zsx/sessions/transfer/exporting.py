"""Any session as text, a piece at a time."""

import os
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Literal

import msgspec
from msgspec.structs import replace

from zsx.core import events as ev
from zsx.core.errors import UsageError, ZsxError, fix_for
from zsx.core.fold_subagents import OF_SUBAGENTS, every_subagent
from zsx.core.gaps import gap_with
from zsx.core.keys import without_keys
from zsx.core.masking import Masker
from zsx.core.runtime import SessionRuntime
from zsx.core.text import one_line, valid_text
from zsx.sessions.host import Sessions
from zsx.sessions.transfer.story import Moment, Story, Strand, portable
from zsx.sessions.twins.past import with_usage
from zsx.sessions.watching.families import shown_copy
from zsx.sessions.watching.tallying import request_of
from zsx.sources.reading import Reading
from zsx.sources.source import Transcript
from zsx.store.index import FileRow, Index
from zsx.store.log import MissingSessionError

Format = Literal["md", "html", "jsonl"]
FORMATS: dict[str, Format] = {
    "md": "md",
    "markdown": "md",
    "html": "html",
    "htm": "html",
    "jsonl": "jsonl",
    "ndjson": "jsonl",
}
_WRITERS = {"md": "markdown", "html": "page", "jsonl": "jsonl"}
_PAGE = 1 << 20
_EVENTS_AT_ONCE = 50
_NEVER_REWOUND = (ev.UsageRecorded, ev.HistoryInherited)


def format_of(path: Path | None) -> Format:
    extension = path.suffix[1:].lower() if path else ""
    if path and extension not in (*FORMATS, "", "txt"):
        raise UsageError(f"The name {one_line(path.name)} gives no format. End it in .md, .html or .jsonl.")
    return FORMATS.get(extension, "md")


def exported(sessions: Sessions, session: str, format: Format, masker: Masker | None) -> Iterator[str]:
    write: Callable[[Story], Iterator[str]] = import_module(f"{__package__}.{_WRITERS[format]}").written
    sessions.learn_keys()
    story = story_of(sessions, session)
    if format != "jsonl":  # their table of usage has these
        story = story._replace(subagents=[strand for strand in story.subagents if not strand.is_rewound])
    return map(without_keys, map(valid_text, write(_masked(story, masker) if masker else story)))


def story_of(sessions: Sessions, session: str) -> Story:
    state, subagents = sessions.runtime(session), []
    rewound = _rewound_subagents(sessions, state)
    for entry in every_subagent(state, sessions.log.read(state.id, 0, state.seq, OF_SUBAGENTS)):
        is_rewound = entry.id in rewound
        try:
            own = sessions.runtime(entry.id)
            strand = _strand(sessions, replace(own, gaps=((1, own.seq),)) if is_rewound else own)
        except MissingSessionError:  # its session tells of it, but its own file is gone
            strand = Strand(entry.id, "", "", lambda: iter(()))
        title = "rewound" if is_rewound else entry.name
        subagents.append(
            strand._replace(title=title, role=entry.role, status=entry.status, is_rewound=is_rewound)
        )
    return Story(_strand(sessions, state), subagents, state.agent, state.native_id, state.cwd, state.usage)


def _rewound_subagents(sessions: Sessions, state: SessionRuntime) -> set[str]:
    """An import logs its subagents after all of its messages, so there their time must tell."""
    if not state.gaps:
        return set()
    log = sessions.log
    began: dict[str, ev.Record] = {}
    for record in log.read(state.id, 0, state.seq, [ev.SubagentUpdated]):
        if isinstance(record.event, ev.SubagentUpdated) and record.event.id not in began:
            began[record.event.id] = record
    opened_at = {gap: next(log.read(state.id, gap[0] - 1, gap[0])).at for gap in state.gaps}
    return {
        id
        for id, first in began.items()
        if (gap := gap_with(state.gaps, first.seq)) and first.at >= opened_at[gap]
    }


def _strand(sessions: Sessions, state: SessionRuntime) -> Strand:
    if not state.is_watched:
        state.messages.clear()  # a session can have hundreds of subagents
    return Strand(state.id, state.title, state.model, partial(_moments, sessions, state))


def _records(sessions: Sessions, state: SessionRuntime) -> Iterator[ev.Record]:
    """The log's own pages are long, and would fill the memory where events are large."""
    step = max(state.seq, 1) if state.is_watched else _EVENTS_AT_ONCE
    for after in range(0, state.seq, step):
        yield from sessions.read(state.id, after, min(after + step, state.seq))


def _moments(sessions: Sessions, state: SessionRuntime) -> Iterator[Moment]:
    seq, in_turn = 0, False
    for record in with_usage(sessions, state, _records(sessions, state)):
        seq = record.seq
        ends_kept_turn = in_turn and isinstance(record.event, ev.TurnEnded)  # rewound to a steered prompt
        if gap_with(state.gaps, seq) and not (ends_kept_turn or isinstance(record.event, _NEVER_REWOUND)):
            continue
        if isinstance(record.event, ev.TurnStarted | ev.TurnEnded):
            in_turn = isinstance(record.event, ev.TurnStarted)
        yield from _moment(record)
    # The messages that close the turn of a watched agent that died are in no file.
    closing = [record for record in state.messages if record.seq > seq]
    if (closing[0].seq - 1 if closing else state.seq) > seq:
        raise ZsxError(f"The transcript of {state.id} changed or went while it was read. Try again.")
    threads = [state] if state.is_watched else [replace(state, id=twin) for twin in state.twins]
    for record in (*closing, *(each for thread in threads for each in _spent_aside(sessions, thread))):
        yield from _moment(record)
    if in_turn and not state.in_turn and state.outcome:
        yield state.updated_at, ev.TurnEnded(state.outcome, state.outcome_detail)


def _moment(record: ev.Record) -> Iterator[Moment]:
    if event := portable(record.event):
        if isinstance(event, ev.UsageRecorded):
            event = replace(event, request=request_of(record.session, event))
        yield record.at, event


def _spent_aside(sessions: Sessions, state: SessionRuntime) -> Iterator[ev.Record]:
    """Usage that counts in a watched thread, but lies in another file than the one that is shown."""

    def other_files(index: Index) -> list[tuple[FileRow | None, frozenset[int]]]:
        rows = index.threads(state.id)
        others = (row.file for row in rows if row is not shown_copy(rows))
        return [(index.file(file), index.progress(file, "fold").foreign) for file in others]

    watched = sessions.watched
    for file, foreign in watched.using_index(other_files):
        if file and (agent := watched.registry.agents.get(file.agent)):
            transcript = Transcript(file.path, "", state.updated_at, file.position, file.part, file.whole)
            reading = Reading(agent.source, transcript, watched.prices, usage_only=True, foreign=foreign)
            try:
                for page in reading.pages(_PAGE):
                    own = (record for record in page if record.session == state.id)
                    yield from (record for record in own if isinstance(record.event, ev.UsageRecorded))
            except OSError as error:
                raise ZsxError(f"Cannot read {file.path}: {error.strerror}. Try again.") from error


def _masked(story: Story, masker: Masker) -> Story:
    def event(plain: ev.StoredEvent) -> ev.StoredEvent:
        fields = msgspec.to_builtins(plain)
        try:
            masked = masker.data(fields)
        except RecursionError:
            raise ZsxError("A tool call's arguments nest too deeply to be masked. Try --no-mask.") from None
        if isinstance(plain, ev.UsageRecorded):
            masked["request"] = plain.request  # under another name it would count again
        return msgspec.convert(masked, type(plain))

    def strand(plain: Strand) -> Strand:
        return plain._replace(
            title=masker.text(plain.title),
            model=masker.text(plain.model),
            role=masker.text(plain.role),
            moments=lambda: ((at, event(each)) for at, each in plain.moments()),
        )

    subagents = [strand(each) for each in story.subagents]
    return story._replace(main=strand(story.main), subagents=subagents, cwd=masker.text(story.cwd))


def is_taken(path: Path) -> bool:
    """Whether saving there would replace a file. Raises for what cannot be replaced."""
    if os.path.exists(path) and not os.path.isfile(path):  # noqa: PTH110, PTH113
        what = "a folder" if path.is_dir() else "not a plain file"
        raise UsageError(f"{one_line(str(path))} is {what}. Give the name of a file.")
    return os.path.lexists(path)


def save(pieces: Iterable[str], path: Path, *, replacing: bool) -> None:
    """The file appears whole or not at all, and only its owner can read it."""
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".zsx-{os.urandom(6).hex()}.tmp")
    try:
        with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            try:
                file.writelines(piece.encode() for piece in pieces)
                file.flush()
                os.fsync(file.fileno())
                if is_taken(path) and not replacing:
                    raise UsageError(f"{one_line(str(path))} has appeared meanwhile. Give another name.")
                draft.replace(target)
            finally:
                draft.unlink(missing_ok=True)
    except OSError as error:
        raise ZsxError(
            f"Cannot write {one_line(str(path))}: {error.strerror}. {fix_for(error, 'Check the folder.')}"
        ) from error
