"""Which thread a message belongs to, and whether it is meant for the bot."""

from zsx.remote.chat.service import Incoming, Place
from zsx.store.chats import Chats, Thread


def thread_of(chats: Chats, app: str, message: Incoming) -> Thread:
    """One that is not stored yet has the id 0."""
    root = message.root or message.id
    if message.chat_kind == "group" and not message.thread:
        wanted = Thread(0, app, message.chat, "chat", message.chat, "", "")
    else:
        first = message.root if message.chat_kind == "direct" else ""
        wanted = Thread(0, app, message.chat, "thread", first or message.thread or root, root, message.thread)
    known = chats.find(wanted)
    return known._replace(thread=known.thread or message.thread) if known else wanted


def is_addressed(message: Incoming) -> bool:
    return message.chat_kind == "direct" or message.mentions_bot


def goes_on_with(message: Incoming, thread: Thread) -> bool:
    """In a thread that the bot is part of, it need not be mentioned again."""
    return bool(thread.id) and thread.scope == "thread" and not message.mentions_others


def place_in(thread: Thread, quoting: str = "") -> Place:
    return Place(thread.chat, quoting or thread.root, thread.scope == "thread")
