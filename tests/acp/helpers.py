from zsx.core import events as ev
from zsx.core.commands import Prompt


def start(rig, mode="ask", model="", agent="fake"):
    rig.session = rig.sessions.create(rig.project, model, mode, agent=agent)


def finished(rig, turns):
    rig.wait(lambda state: len(rig.outcomes()) >= turns)
    return rig.caught_up()


def turn(rig, text, **more):
    """The worker stays, and its agent with it."""
    if rig.session is None:
        start(rig)
    before = len(rig.outcomes())
    rig.sessions.send(rig.session, Prompt(text, **more)).wait()
    return finished(rig, before + 1)


def end_worker(rig):
    rig.sessions.shut_down([rig.session])


def said(rig):
    messages = rig.sessions.log.read(rig.session, only=[ev.UserMessage, ev.AssistantMessage])
    return [record.event.text for record in messages if record.event.text]
