"""What zsx makes of the agents' folders in the scratch home, by way of the index."""

from collections import Counter
from contextlib import closing

from zsx.core import events as ev
from zsx.sessions.host import Sessions


def listed(folders):
    """The sessions by native id. The usage pass must give each the same total."""
    with closing(Sessions(folders)) as sessions:
        totals = Counter()
        for each in sessions.spending():
            totals[each.session] += each.spend.total
        states = sessions.runtimes()
    assert +totals == +Counter({state.id: state.usage.total.total for state in states})
    return {state.native_id: state for state in states}


def watch_too(folders, agent, folder):
    folders.config_file.parent.mkdir(parents=True, exist_ok=True)
    folders.config_file.write_text(f'[sources.{agent}]\nfolders = ["{folder}"]\n')


def prompts(found):
    return [event.text for event in found.events(ev.UserMessage)]


def parts(found):
    return [part for event in found.events(ev.AssistantMessage) for part in event.parts]


def notes(found):
    return [(note.kind, note.message, note.detail) for note in found.events(ev.SystemNote)]


def outcomes(found):
    return [event.outcome for event in found.events(ev.TurnEnded)]
