"""What a front end can tell a session's worker. Plain data, so that it can cross a process boundary."""

from msgspec import Struct

from zsx.core import events as ev
from zsx.core.driven import AgentModeChanged
from zsx.core.errors import UsageError
from zsx.core.reviews import Change, FindingState
from zsx.core.values import Choice, Effort, Mode, Terms

NO_LONGER_OPEN = "That request is no longer open: it was answered elsewhere, or its turn has ended."
NOT_THE_USER = (
    "A command that a session's tools started cannot answer requests or change modes. Use your own terminal."
)


class _Command(Struct, frozen=True, tag_field="type", omit_defaults=True, forbid_unknown_fields=True):
    """An older worker refuses one that uses a field which it does not know, and takes the rest."""


class Prompt(_Command, frozen=True, tag="prompt"):
    """Start a turn, or queue behind the running one. One with the id of an earlier one does nothing."""

    text: str
    terms: Terms = Terms()
    id: str = ""


class Steer(_Command, frozen=True, tag="steer"):
    """Hand what is queued to the running turn at its next step, or start a turn with it."""


class Unqueue(_Command, frozen=True, tag="unqueue"):
    id: str


class Interrupt(_Command, frozen=True, tag="interrupt"):
    """Stop the turn and every subagent. Jobs go on."""

    prompt: str = ""  # only if the work is that prompt's


class Answer(_Command, frozen=True, tag="answer"):
    """`text` is the reply to a question, or what to do instead of a denied call."""

    request: str
    choice: Choice
    text: str = ""


class SetMode(_Command, frozen=True, tag="set_mode"):
    mode: Mode


class SetAgentMode(_Command, frozen=True, tag="set_agent_mode"):
    """One of a driven agent's own modes."""

    mode: str


class FollowPane(_Command, frozen=True, tag="follow_pane"):
    """Keep the session in step with its pane. With `revives`, a dead one is started again first."""

    revives: bool = False


class SetModel(_Command, frozen=True, tag="set_model"):
    """Takes effect with the next turn."""

    model: str


class SetEffort(_Command, frozen=True, tag="set_effort"):
    effort: Effort | None


class Compact(_Command, frozen=True, tag="compact"):
    """Summarise the older part of the history: now, or before the running turn's next step."""

    focus: str = ""
    without_model: bool = False


class Review(_Command, frozen=True, tag="review"):
    """Review the unreviewed edits now, or else `change`. It joins a review that is running."""

    change: Change
    model: str = ""
    is_foreign: bool = False  # `change` is a watched session's, and is reviewed whatever this one has edited


class SendFindings(_Command, frozen=True, tag="send_findings"):
    """Make a prompt of those that have not been sent."""

    ids: tuple[str, ...]


class MarkFindings(_Command, frozen=True, tag="mark_findings"):
    ids: tuple[str, ...]
    state: FindingState


class RunShell(_Command, frozen=True, tag="run_shell"):
    """The user's own command. It runs as a job, and the model reads its output at its next step."""

    command: str


class KillJob(_Command, frozen=True, tag="kill_job"):
    id: str


class StopSubagent(_Command, frozen=True, tag="stop_subagent"):
    id: str


class Shutdown(_Command, frozen=True, tag="shutdown"):
    """Stop the turn, the subagents and the jobs, and leave."""

    is_asked_for: bool = True  # false: the worker's process is ending


Command = (
    Prompt
    | Steer
    | Unqueue
    | Interrupt
    | Answer
    | SetMode
    | SetAgentMode
    | FollowPane
    | SetModel
    | SetEffort
    | Compact
    | Review
    | SendFindings
    | MarkFindings
    | RunShell
    | KillJob
    | StopSubagent
    | Shutdown
)
ONLY_FROM_THE_USER = (Answer, SetMode, SetAgentMode)


def not_for(agent: str, command: Command) -> UsageError:
    what = str(command.__struct_config__.tag).replace("_", " ")
    return UsageError(f"This {agent} session does not take “{what}” from zsx.")


def starts_work(command: Command) -> bool:
    return isinstance(command, Prompt | Steer | RunShell | Compact | Review | SendFindings | FollowPane)


def as_event(command: Command) -> ev.StoredEvent | None:
    """For a command that only needs to be logged."""
    match command:
        case Unqueue(prompt):
            return ev.PromptUnqueued(prompt)
        case MarkFindings(ids, state):
            return ev.FindingsMarked(ids, state)
        case SetMode(mode):
            return ev.ModeChanged(mode)
        case SetAgentMode(own):
            return AgentModeChanged(own)
        case SetModel(model):
            return ev.ModelChanged(model)
        case SetEffort(effort):
            return ev.EffortChanged(effort)
    return None
