"""What is sent to another agent with a prompt."""

from zsx.core import events as ev
from zsx.store.journal import Journal

_BEARING = (ev.TurnStarted, ev.UserMessage, ev.SystemNote, ev.StepStarted, ev.TurnEnded)


def untold(journal: Journal, after: int) -> list[str]:
    """The newest prompt, after any that a failure kept from the agent; then the notes that are meant for it."""
    prompts: list[str] = []
    notes: list[str] = []
    newest, is_ours = "", True
    for record in journal.log.read(journal.state.id, after, only=_BEARING):
        match record.event:
            case ev.TurnStarted(prompt):
                is_ours = prompt is not None  # or else it was copied from the agent's transcript
            case ev.UserMessage(text):
                newest = text
                if is_ours:
                    prompts.append(text)
            case ev.SystemNote(for_model=True) as note:
                notes.append(f"[Note from zsx: {note.message}\n{note.detail}".rstrip() + "]")
            case ev.StepStarted():
                prompts, notes = [], []
            case ev.TurnEnded("cancelled"):
                prompts = []
    if newest.startswith("/"):  # a slash command must stand alone
        return [newest]
    return [*dict.fromkeys(earlier for earlier in prompts if earlier != newest), newest, *notes]
