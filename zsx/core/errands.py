"""Work that takes a prompt's turn, and that subagents do in the main agent's place."""

from msgspec import Struct


class HiveErrand(Struct, frozen=True, tag_field="type", tag="hive", omit_defaults=True):
    """The prompt is the question. What is left out is as the config says."""

    models: tuple[str, ...] = ()
    members: int | None = None
    rounds: int | None = None


class WorkflowErrand(Struct, frozen=True, tag_field="type", tag="workflow", omit_defaults=True):
    source: str = ""  # the file's text
    inputs: dict[str, str] = {}
    name: str = ""
    path: str = ""
    diff: str = ""  # the uncommitted changes, if a prompt uses them
    resumes: bool = False  # the steps of the session's last run that are done and unchanged are kept


Errand = HiveErrand | WorkflowErrand


def as_typed(text: str, errand: Errand | None) -> str:
    """What sends the prompt again from the composer."""
    return f"/hive {text}" if isinstance(errand, HiveErrand) else text
