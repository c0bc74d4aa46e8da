"""What a button does. Its nonce must name the turn or a request that the log has open now."""

from zsx.core import commands as cmd
from zsx.core.errors import ZsxError
from zsx.core.runtime import SessionRuntime
from zsx.core.values import Request
from zsx.remote.chat.cards import turn_nonce
from zsx.remote.chat.context import Context
from zsx.remote.chat.prose import masked_line
from zsx.remote.chat.service import Press, Toast

_PATIENCE_S = 2  # a service waits about three seconds for the toast


def pressed(context: Context, press: Press) -> Toast:
    sessions, cards = context.sessions, context.cards
    if context.chats.outlet(press.session) and sessions.is_own(press.session):
        state = sessions.logged_runtime(press.session)
        if press.action == "stop" and state.in_turn and press.nonce == turn_nonce(state):
            return _send(context, state, cmd.Interrupt(), "stopping")
        for each in state.requests:
            if any(button.press == press for button in cards.request(state, each.request).buttons):
                return _answer(context, state, each.request, press)
    return Toast(cards.words["stale"], True)


def _answer(context: Context, state: SessionRuntime, request: Request, press: Press) -> Toast:
    words, marked = context.cards.words, context.marked.get(request.id, frozenset())
    match press.action:
        case "allow" | "always" | "deny" as choice:
            return _send(context, state, cmd.Answer(request.id, choice), f"after_{choice}")
        case "choose" if request.multiple:
            context.marked[request.id] = marked ^ {press.option}
            return Toast(words["marked"])
        case "choose":
            marked = frozenset({press.option})
    if not marked:
        return Toast(words["mark_first"], True)
    text = "\n".join(request.options[number] for number in sorted(marked))
    return _send(context, state, cmd.Answer(request.id, "reply", text), "after_reply")


def _send(context: Context, state: SessionRuntime, command: cmd.Command, phrase: str) -> Toast:
    try:
        delivery = context.sessions.send(state.id, command)
        if delivery.is_over.wait(_PATIENCE_S):
            delivery.wait()
    except ZsxError as error:
        is_stale = str(error) == cmd.NO_LONGER_OPEN
        return Toast(context.cards.words["stale"] if is_stale else masked_line(str(error), 200), True)
    return Toast(context.cards.words[phrase])
