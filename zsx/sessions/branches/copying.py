"""The fork of another agent's session: a copy, as those files may change or go, and zsx's own agent goes on."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from zsx.core import events as ev
from zsx.core.errors import UsageError
from zsx.core.runtime import SessionRuntime
from zsx.core.text import one_line
from zsx.sessions.branches.forking import naming, settings_folder
from zsx.sessions.host import Sessions
from zsx.sessions.inputs import project_folder
from zsx.sessions.transfer.adopting import Adoption
from zsx.sessions.transfer.story import Moment, Strand
from zsx.sessions.transfer.telling import story_of
from zsx.store.checkpoints import load_runtime


def copy(sessions: Sessions, parent: SessionRuntime, at: int, model: str | None, here: Path | None) -> str:
    cwd, moving = _folder(parent, here)
    settings = sessions.settings(cwd)
    if not (model := model or settings.model):
        raise UsageError(
            "A fork of another agent's session needs a model of zsx's own. Give --model, or set `model` in config.toml."
        )
    story = story_of(sessions, parent.id)
    if at < parent.seq:
        begun = sessions.runtime(parent.id, at).subagents
        story = story._replace(
            main=story.main._replace(moments=partial(_until, sessions, parent.id, at)),
            subagents=[strand for strand in story.subagents if strand.id in begun],
        )
    story = story._replace(main=_unspent(story.main), subagents=list(map(_unspent, story.subagents)))
    number = 1 + sum(state.parent == parent.id for state in sessions.own_runtimes())
    note = ev.SystemNote("fork", _changeover(sessions.agent_label(parent.agent)), for_model=True)
    closing = [ev.Forked(parent.id), ev.HistoryInherited(), *naming(parent, number), note, *moving]
    opening = ev.SessionStarted(str(cwd), model, settings.mode, parent=parent.id)
    adoption = Adoption(story, opening, lambda request: False, lambda problem: None)
    sessions.log.add_streams(adoption.records(closing))
    return load_runtime(sessions.log, adoption.state.id).id  # for its checkpoints


def _changeover(agent: str) -> str:
    return f"Up to here this conversation ran in {agent}. From now on only zsx's tools are at hand."


def _until(sessions: Sessions, session: str, at: int) -> Iterator[Moment]:
    for record in sessions.read(session, to=at):
        if isinstance(record.event, ev.Stored):
            yield record.at, record.event


def _unspent(strand: Strand) -> Strand:
    """What was spent counts in the original, and says nothing of the size that zsx's requests will have."""
    return strand._replace(
        moments=lambda: (each for each in strand.moments() if not isinstance(each[1], ev.UsageRecorded))
    )


def _folder(parent: SessionRuntime, here: Path | None) -> tuple[Path, list[ev.SystemNote]]:
    if cwd := settings_folder(parent):
        return project_folder(cwd), []
    gone = f"The session's folder ({one_line(parent.cwd) or 'not recorded'}) is not on this machine"
    if here is None:
        raise UsageError(f"{gone}. Put it back, or run `zsx fork` in another.")
    return here, [ev.SystemNote("warning", f"{gone}, so this fork works in {here}.", for_model=True)]
