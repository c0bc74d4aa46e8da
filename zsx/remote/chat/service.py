"""All that passes between the bridge and a chat service."""

from typing import Literal, NamedTuple, Protocol

from msgspec import Struct

from zsx.core.errors import ZsxError

Tone = Literal["busy", "waiting", "good", "bad", "plain"]
Action = Literal["stop", "allow", "always", "deny", "choose", "submit"]


class Incoming(Struct, frozen=True):
    """A person's message."""

    id: str
    chat: str
    chat_kind: Literal["direct", "group", "topics"]
    sender: str
    text: str | None  # None: it is of a kind that has none
    root: str = ""
    thread: str = ""
    mentions_bot: bool = False
    mentions_others: bool = False


class Press(Struct, frozen=True):
    """What a button holds, and the service gives back."""

    session: str
    nonce: str
    action: Action
    option: int = 0


class Toast(NamedTuple):
    text: str
    is_refusal: bool = False


class Button(NamedTuple):
    label: str
    press: Press
    is_main: bool = False


class Block(NamedTuple):
    kind: Literal["markdown", "code", "plain", "aside"]
    text: str
    language: str = ""


class Card(NamedTuple):
    """Its texts are anybody's. The service must keep them from mentioning, linking or acting as markup."""

    blocks: tuple[Block, ...]
    title: str = ""
    subtitle: str = ""
    tone: Tone = "plain"
    buttons: tuple[Button, ...] = ()
    mention: str = ""  # a user
    link: tuple[str, str] | None = None  # its label and address


class Place(NamedTuple):
    chat: str
    quoting: str = ""  # a message
    in_thread: bool = False


class Unsent(ZsxError):
    """It may go through later."""

    def __init__(self, message: str, wait_s: float = 0) -> None:
        super().__init__(message)
        self.wait_s = wait_s


class Rejected(ZsxError):
    """The service will never take it."""


class Withdrawn(Rejected):
    """The message that was to be quoted or changed is gone."""


class ChatService(Protocol):
    """Any thread may call it. It keeps to the service's rate limits by waiting."""

    name: str  # as people know it
    app: str  # tells this bot's threads from any other's

    def fits(self, card: Card) -> bool: ...

    def post(self, place: Place, card: Card, key: str) -> str:
        """Gives the message's id. With the key of an earlier post, it posts nothing."""

    def update(self, message: str, card: Card) -> None: ...
