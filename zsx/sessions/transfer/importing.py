"""Making a native session of a file: zsx's own export, or any agent's transcript."""

import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

from msgspec.structs import replace

from zsx.config.endpoints import resolve
from zsx.core import events as ev
from zsx.core.errors import UsageError, ZsxError, fix_for
from zsx.core.runtime import SessionRuntime
from zsx.core.text import one_line
from zsx.sessions.host import Sessions
from zsx.sessions.inputs import project_folder
from zsx.sessions.transfer import jsonl, transcripts
from zsx.sessions.transfer.adopting import Adoption
from zsx.sessions.transfer.spool import Losses, Spool
from zsx.sessions.transfer.story import Story
from zsx.sessions.watching.listing import reason
from zsx.sessions.watching.tallying import tally_log
from zsx.sources.registry import Registry
from zsx.sources.source import Source
from zsx.sources.sums import digest
from zsx.store.checkpoints import load_runtime
from zsx.store.log import MissingSessionError

_HEAD = 1 << 20
_MOST_PIPED_GB = 4


class Imported(NamedTuple):
    session: str
    warnings: list[str]
    told_cwd: str  # where the file says that it ran
    has_copies: bool  # some of its tokens count in another session


def import_file(
    sessions: Sessions,
    file: Path | BinaryIO,
    here: Path,
    *,
    cwd: Path | None = None,
    model: str | None = None,
) -> Imported:
    """All or nothing. It works in `cwd`; or else where its original does, if that is known here; or `here`."""
    name = one_line(str(file)) if isinstance(file, Path) else "standard input"
    cwd = cwd and project_folder(cwd)
    if model is not None:
        resolve(sessions.settings(), model)
    losses = Losses()
    try:
        # Beside the log, as /tmp may be memory.
        with (
            tempfile.TemporaryDirectory(prefix="import-", dir=sessions.folders.data) as scratch,
            tempfile.TemporaryFile(dir=scratch) as events,
        ):
            sources = _sources(sessions)
            path = _on_disk(name, file, Path(scratch), sources)
            story = _read(sessions, sources, name, path, Spool(events), losses)
            adoption = _adoption(sessions, name, story, losses, _opening(sessions, story, here, cwd, model))
            sessions.log.add_streams(_with_messages(name, adoption))
    except OSError as error:
        raise ZsxError(f"Cannot import {name}: {reason(error)}. {fix_for(error)}") from error
    for state in (adoption.state, *adoption.subagents):
        load_runtime(sessions.log, state.id)  # for its checkpoints
    return Imported(adoption.state.id, losses.told(), story.cwd, bool(adoption.copies))


def _sources(sessions: Sessions) -> list[Source]:
    """An agent need not be watched to be imported from."""
    settings = sessions.settings()
    registry = Registry(replace(settings, watch=replace(settings.watch, enabled=True), sources={}))
    return [agent.source for agent in registry.agents.values()]


def _on_disk(name: str, file: Path | BinaryIO, scratch: Path, sources: list[Source]) -> Path:
    """Sources read by path, and more than once, which a pipe does not allow."""
    if isinstance(file, Path):
        if file.is_dir():
            raise UsageError(f"{name} is a folder. Give one transcript or export in it.")
        if not file.exists():
            raise UsageError(f"There is no file {name}. Check its name.")
        if file.is_file() and not file.is_relative_to("/dev/fd"):
            return file.absolute()
        with file.open("rb") as pipe:
            return _on_disk(name, pipe, scratch, sources)
    (path := scratch / "input.jsonl").write_bytes(head := file.read(_HEAD))
    if not (jsonl.is_export(head) or any(_may_be_of(source, path, head) for source in sources)):
        raise _unknown(name, head)  # it may never end
    with path.open("ab") as copy:
        while piece := file.read(_HEAD):
            if copy.tell() + len(piece) > _MOST_PIPED_GB * (1 << 30):
                raise UsageError(f"{name} is over the limit of {_MOST_PIPED_GB} GB for a pipe. Give a file.")
            copy.write(piece)
    return path


def _may_be_of(source: Source, start: Path, head: bytes) -> bool:
    try:
        return bool(source.recognise(str(start), head))
    except Exception:  # it needs the whole, as for a database
        return True


def _read(
    sessions: Sessions, sources: list[Source], name: str, path: Path, spool: Spool, losses: Losses
) -> Story:
    with path.open("rb") as file:
        if jsonl.is_export(head := file.read(_HEAD)):
            file.seek(0)
            return jsonl.Reader(name, spool, losses).story(file)
    for source in sources:
        try:
            if not (found := source.recognise(str(path), head)):
                continue
            story = transcripts.Reader(source, sessions.watched.prices, spool, losses).story(name, found)
        except (OSError, ZsxError):
            raise
        except Exception as error:  # a damaged database, say, or a plug-in's fault
            raise UsageError(
                f"Cannot read {name} as a transcript of {source.label}: {reason(error)}. Take a new copy of it."
            ) from error
        if story is None:
            raise _no_messages(name, losses.told())
        return story
    raise _unknown(name, head)


def _opening(
    sessions: Sessions, story: Story, here: Path, cwd: Path | None, model: str | None
) -> ev.SessionStarted:
    """The folder says what may be read unasked, and the model who is sent it, so the file chooses neither."""
    settings, original = sessions.settings(), _original(sessions, story)
    if original and not cwd and Path(original.cwd).is_absolute():
        with suppress(UsageError):
            cwd = project_folder(Path(original.cwd))
    if original and not model and original.is_native:
        model = original.model
    folder, parent = str(cwd or project_folder(here)), one_line(story.main.id, 64) or "unknown"
    return ev.SessionStarted(folder, model or settings.model or "", settings.mode, parent=parent)


def _original(sessions: Sessions, story: Story) -> SessionRuntime | None:
    sessions.refresh()
    try:
        return sessions.runtime(story.main.id)
    except MissingSessionError:
        return None


def _adoption(
    sessions: Sessions, name: str, story: Story, losses: Losses, opening: ev.SessionStarted
) -> Adoption:
    def is_held(request: str) -> bool:
        return bool(sessions.watched.using_index(lambda index: index.claimants([digest(request)])))

    sessions.watched.using_index(lambda index: tally_log(index, sessions.log))
    return Adoption(story, opening, is_held, lambda problem: losses.add(name, None, problem))


def _with_messages(name: str, adoption: Adoption) -> Iterator[ev.Record]:
    yield from adoption.records()
    if not any(state.message_count for state in (adoption.state, *adoption.subagents)):
        raise _no_messages(name, [])


def _no_messages(name: str, problems: list[str]) -> UsageError:
    return UsageError(" ".join([f"{name} holds no messages.", *problems[:1], "Give another file."]))


def _unknown(name: str, head: bytes) -> UsageError:
    if not head.strip(b"\xef\xbb\xbf \t\r\n"):
        what = "is empty"
    elif head.startswith((b"\xff\xfe", b"\xfe\xff")):
        return UsageError(f"{name} is UTF-16. Save it as UTF-8, or export it again with --output.")
    elif b"\0" in head[:1000]:
        what = "is binary, or compressed"
    else:
        what = "is in no format that zsx knows"
    return UsageError(
        f"{name} {what}. Give an agent's transcript, or what `zsx export --format jsonl` wrote."
    )
