"""`rename`, `archive` and `rm`."""

from zsx.cli.browsing import opened
from zsx.cli.output import confirm, note, say, say_json
from zsx.core.runtime import SessionRuntime
from zsx.core.text import one_line
from zsx.sessions import views


def rename_session(prefix: str, title: str, as_json: bool) -> None:
    with opened() as sessions:
        session = sessions.find(prefix)
        sessions.rename(session, title)
        _report("Renamed", sessions.runtime(session), as_json)


def archive_session(prefix: str, reason: str, as_json: bool) -> None:
    with opened() as sessions:
        session = sessions.find(prefix)
        sessions.archive(session, reason)
        _report("Archived", sessions.runtime(session), as_json)


def remove_session(prefix: str, yes: bool, as_json: bool) -> None:
    with opened() as sessions:
        state = sessions.runtime(sessions.find(prefix))
        if state.is_watched:
            sessions.remove(state.id)
            _report("Hid", state, as_json)
            note(
                f"Its files are {state.agent}'s, and stay. `zsx ls --all` lists it, and a new prompt shows it again."
            )
            return
        if not yes:
            confirm(
                f'Delete "{one_line(state.title)}" for good?',
                "Deleting cannot be undone, and there is no terminal to ask on. Add --yes.",
            )
        sessions.remove(state.id)
        _report("Deleted", state, as_json)


def _report(verb: str, state: SessionRuntime, as_json: bool) -> None:
    if as_json:
        say_json(views.summary(state))
    else:
        say(f"{verb} {state.id}: {one_line(state.title)}")
