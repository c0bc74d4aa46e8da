"""What a front end can tell a session's worker. Plain data, so that it can cross a process boundary."""

from msgspec import Struct

from zsx.core.values import Choice, Mode


class _Command(Struct, frozen=True, tag_field="type"):
    pass


class Prompt(_Command, frozen=True, tag="prompt"):
    """Start a turn, or queue behind the running one."""

    text: str


class Steer(_Command, frozen=True, tag="steer"):
    """Hand what is queued to the running turn at its next step, or start a turn with it."""


class Unqueue(_Command, frozen=True, tag="unqueue"):
    id: str


class Interrupt(_Command, frozen=True, tag="interrupt"):
    """Stop the turn and every subagent. Jobs go on."""


class Answer(_Command, frozen=True, tag="answer"):
    """`text` is the reply to a question, or what to do instead of a denied call."""

    request: str
    choice: Choice
    text: str = ""


class SetMode(_Command, frozen=True, tag="set_mode"):
    mode: Mode


class SetModel(_Command, frozen=True, tag="set_model"):
    """Takes effect with the next turn."""

    model: str


class RunShell(_Command, frozen=True, tag="run_shell"):
    """The user's own command. It runs as a job, and the model reads its output at its next step."""

    command: str


class KillJob(_Command, frozen=True, tag="kill_job"):
    id: str


class StopSubagent(_Command, frozen=True, tag="stop_subagent"):
    id: str


class Shutdown(_Command, frozen=True, tag="shutdown"):
    """Stop the turn, the subagents and the jobs, and leave."""


Command = (
    Prompt
    | Steer
    | Unqueue
    | Interrupt
    | Answer
    | SetMode
    | SetModel
    | RunShell
    | KillJob
    | StopSubagent
    | Shutdown
)
