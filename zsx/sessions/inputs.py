"""Checks of what the user gives a session: its prompts and its folder."""

from pathlib import Path

from zsx.core.errors import UsageError
from zsx.core.text import one_line, valid_text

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
