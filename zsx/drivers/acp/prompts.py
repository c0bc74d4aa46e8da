"""What is sent to another agent with a prompt."""

from zsx.core import events as ev
from zsx.store.journal import Journal

_BEARING = (ev.TurnStarted, ev.UserMessage, ev.SystemNote, ev.StepStarted, ev.TurnEnded)


def untold(journal: Journal, after: int) -> list[str]:
    """The newest prompt, after any that a failure kept from the agent, and the notes that are meant for it."""
    texts: list[str] = []
    is_ours = after > 0  # or else the turn was copied from the agent's transcript
    for record in journal.log.read(journal.state.id, after, only=_BEARING):
        match record.event:
            case ev.TurnStarted(prompt):
                is_ours = prompt is not None
            case ev.UserMessage(text) if is_ours:
                texts = [*(earlier for earlier in texts if earlier != text), text]
                newest = text
            case ev.SystemNote(for_model=True) as note:
                texts.append(f"[Note from zsx: {note.message}\n{note.detail}".rstrip() + "]")
            case ev.StepStarted() | ev.TurnEnded("cancelled"):
                texts = []
    return [newest] if newest.startswith("/") else texts  # a slash command must stand alone
