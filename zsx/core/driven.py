"""The events and values of a session in which zsx drives another agent."""

from msgspec import Struct

from zsx.core.errors import UsageError
from zsx.core.stored import Stored
from zsx.core.values import Terms

NATIVE = "zsx"  # the name of zsx's own agent


def kind_for(agent: str) -> str:
    """Of a session that zsx starts with a prompt."""
    return "native" if agent == NATIVE else "acp"


def check_terms(agent: str, terms: Terms) -> None:
    for flag, value in (("--max-steps", terms.max_steps), ("--max-cost", terms.max_cost)):
        if value is not None:
            raise UsageError(f"{flag} cannot hold for {agent}, which makes its own requests. Leave it out.")


class Offer(Struct, frozen=True, omit_defaults=True):
    """One of an agent's own modes, models or slash commands."""

    id: str
    name: str = ""
    description: str = ""
    hint: str = ""  # what a command takes


class Pane(Struct, frozen=True):
    """Where an agent's own interface runs."""

    backend: str
    server: str  # tmux's or herdr's socket, or the name of zellij's session
    id: str  # the backend's own
    pid: int
    process_started: float  # with the pid, tells this process from a later one
    cwd: str
    columns: int = 0
    rows: int = 0
    command: tuple[str, ...] = ()  # as the user gave it, or as the adopted agent was started
    label: str = ""  # what the user would call it, such as work:1.0
    workspace: str = ""  # what zsx made to hold it, and closes with it
    is_adopted: bool = False
    slice: str = ""  # systemd's
    process_ticks: int = 0  # Linux's count from boot to its start, which no setting of the clock moves


class ConversationLinked(Stored, frozen=True, tag="conversation_linked"):
    """From here on the session is the agent's conversation with this id."""

    native_id: str


class Mirrored(Stored, frozen=True, tag="mirrored"):
    """The log now has the linked conversation's transcript up to its record `seq`, which is dated `at`."""

    seq: int
    epoch: int
    at: int


class AgentOffered(Stored, frozen=True, tag="agent_offered"):
    """None leaves that list as it was."""

    modes: tuple[Offer, ...] | None = None
    models: tuple[Offer, ...] | None = None
    commands: tuple[Offer, ...] | None = None


class AgentModeChanged(Stored, frozen=True, tag="agent_mode_changed"):
    mode: str


class ContextMeasured(Stored, frozen=True, tag="context_measured"):
    tokens: int
    window: int | None = None


class PaneOpened(Stored, frozen=True, tag="pane_opened"):
    pane: Pane


class PaneClosed(Stored, frozen=True, tag="pane_closed"):
    """Its process has ended, or zsx has let go of it."""

    reason: str


DrivenEvent = (
    ConversationLinked
    | Mirrored
    | AgentOffered
    | AgentModeChanged
    | ContextMeasured
    | PaneOpened
    | PaneClosed
)


class Driven(Struct):
    """What a driven session's runtime holds besides."""

    mode: str = ""  # the agent's own
    modes: tuple[Offer, ...] = ()
    models: tuple[Offer, ...] = ()
    commands: tuple[Offer, ...] = ()
    left: dict[str, int] = {}  # its earlier conversations by native id, and when it left each
    mirrored: Mirrored | None = None
    pane: Pane | None = None  # the latest
    pane_closed_at: int | None = None
