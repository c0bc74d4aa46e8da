"""`zsx reply`. It only logs the text: the bridge posts it, now or when it next runs."""

from zsx.core import events as ev
from zsx.core.errors import UsageError
from zsx.core.text import terminal_safe
from zsx.store.chats import Chats
from zsx.store.log import Log

REPLY = "chat_reply"
MAX_REPLY = 100_000


def log_reply(log: Log, session: str, text: str) -> ev.Record:
    if len(text) > MAX_REPLY:
        raise UsageError(f"The text is over the limit of {MAX_REPLY:,} characters. Shorten it.")
    if not (text := terminal_safe(text).strip()):
        raise UsageError("There is nothing to post. Give TEXT, or - to read it from stdin.")
    if Chats(log.database).outlet(session) is None:
        raise UsageError(
            f"Session {session[:8]} has no chat thread: only one that began in a chat has."
            " To call for the user, run `zsx attention`."
        )
    return log.append(session, [ev.SystemNote(REPLY, "To the chat thread", text)], durable=True)[0]
