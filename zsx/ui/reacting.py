"""What a frame's news changes in the app, before it is drawn: the list, what is open, and drafts."""

from typing import TYPE_CHECKING

from zsx.core import commands as cmd
from zsx.core import events as ev
from zsx.core.errands import as_typed
from zsx.sessions.board import Frame
from zsx.store.log import now_ms
from zsx.ui.marks import title_of

if TYPE_CHECKING:
    from zsx.ui.app import ZsxApp


def react(app: "ZsxApp", frame: Frame) -> None:
    desk, sessions = app.desk, app.desk.board.sessions
    for record in frame.stored:
        if isinstance(record.event, ev.TurnStarted | ev.PromptQueued) and record.session in sessions:
            app.composer.outbox.drop(sessions[record.session].prompt_ids)
        if isinstance(record.event, ev.RequestClosed):
            desk.answered.discard(record.event.id)
        elif isinstance(record.event, ev.TurnStarted) and record.session in sessions:
            desk.roster.include(record.session)
        elif isinstance(record.event, ev.SessionEnded) and record.session != desk.session.id:
            desk.roster.exclude(record.session)
    if frame.lessons_changed:
        app.handlers.count_lessons()
    for undelivered in frame.undelivered:
        take_back(app, undelivered.session, undelivered.command)
    for old, new in frame.replaced.items():
        app.handlers.go_on_as(old, new)
    for session in frame.arrived:
        desk.roster.include(session)
    desk.roster.review(frame.seen, desk.session.id, now_ms())
    if frame.changed_sessions:
        desk.list_callers()
        desk.find_clashes(None if frame.removed else frame.touched)
    if desk.shown.id and (desk.shown.owner or desk.shown.id) not in sessions:
        if desk.shown.is_watched:
            desk.say(f"“{title_of(desk.shown)}” was hidden, or its file is gone")
        app.transcript.forget(desk.shown.id)
        app.show("")
    elif desk.shown.id in frame.seen and desk.shown is not desk.board.get(desk.shown.id):
        desk.shown = desk.board.get(desk.shown.id)  # its file was rewritten, or its agent has died
        app.mark_read()  # first, or a "new" rule would stand in what the user is looking at
        app.show(desk.shown.id)
    elif app.travel and app.travel.is_outdated:
        app.show(desk.shown.id)
    elif desk.shown.id in frame.seen or any(record.session == desk.shown.id for record in frame.stored):
        app.mark_read()


def take_back(app: "ZsxApp", session: str, command: cmd.Command) -> None:
    match command:
        case cmd.Prompt(text, terms, id):
            app.composer.returned.add(id)
            app.composer.take_back(session, as_typed(text, terms.errand))
        case cmd.RunShell(line):
            app.composer.take_back(session, f"!{line}")
        case cmd.Answer(request):
            app.desk.answered.discard(request)
        case cmd.SetMode() | cmd.SetAgentMode() if state := app.desk.board.sessions.get(session):
            app.handlers.restore_mode(state)
