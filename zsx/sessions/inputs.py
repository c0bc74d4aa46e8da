"""Checks of what the user gives a session: its prompts and its folder."""

import os
from pathlib import Path

from msgspec.structs import replace

from zsx.core import commands as cmd
from zsx.core.errors import UsageError
from zsx.core.text import one_line, valid_text
from zsx.store.journal import new_id

MAX_PROMPT_CHARACTERS = 2_000_000


def check_prompt(text: str) -> None:
    if not text.strip():
        raise UsageError("The prompt is empty. Say what the agent should do.")
    if len(text) > MAX_PROMPT_CHARACTERS:
        raise UsageError(
            f"The prompt is over the limit of {MAX_PROMPT_CHARACTERS:,} characters. Put it in a file and name that."
        )


def project_folder(cwd: Path) -> Path:
    try:
        folder = cwd.expanduser().resolve(strict=True)
    except (OSError, RuntimeError):
        folder = None
    if folder is None or not folder.is_dir():
        raise UsageError(f"{one_line(str(cwd))} is not a folder. Give one that exists.")
    if valid_text(str(folder)) != str(folder):
        raise UsageError(f"The name of {one_line(str(folder))} is not UTF-8. Rename the folder.")
    return folder


def working_folder(given: Path | None = None) -> Path:
    try:
        return project_folder(given or Path.cwd())
    except FileNotFoundError:
        raise UsageError("The current folder no longer exists. Change to one that does.") from None


def checked(command: cmd.Command) -> cmd.Command:
    """A prompt gets the id that keeps it from being taken twice."""
    if isinstance(command, cmd.ONLY_FROM_THE_USER) and os.environ.get("ZSX_SESSION"):
        raise UsageError(cmd.NOT_THE_USER)
    if not isinstance(command, cmd.Prompt):
        return command
    check_prompt(command.text)
    return replace(command, id=command.id or new_id("q"))
