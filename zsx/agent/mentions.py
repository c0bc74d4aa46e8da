"""Files that a prompt names with `@`."""

import os
import re
from pathlib import Path

from zsx.core import events as ev
from zsx.core.tools import ToolError
from zsx.core.values import Attachment
from zsx.tools.permissions.policy import Policy
from zsx.tools.project_files import read_for_prompt
from zsx.tools.workspace import located

_MENTION = re.compile(r'(?<![^\s(])@(?:"([^"\n]+)"|(\S+))')
_FILE_LIMIT = 100_000
_MOST_FILES = 20


def with_mentions(text: str, cwd: Path, policy: Policy, queued_as: str | None) -> list[ev.StoredEvent]:
    """The user's message with its files attached, then a warning for each that was left out."""
    attachments: list[Attachment] = []
    warnings: list[ev.StoredEvent] = []
    for name in dict.fromkeys(quoted or bare for quoted, bare in _MENTION.findall(text)):
        if (found := _existing(name, cwd)) is None:
            continue  # a decorator, a handle, a package scope
        name, path = found
        try:
            if policy.hides(path):
                raise ToolError("a deny rule in config.toml covers it.")
            if len(attachments) == _MOST_FILES:
                raise ToolError(f"a prompt takes {_MOST_FILES} files at most.")
            attachments.append(Attachment(name, read_for_prompt(path, _FILE_LIMIT)))
        except ToolError as error:
            warnings.append(ev.SystemNote("warning", f"@{name} was not attached: {error}"))
    return [ev.UserMessage(text, tuple(attachments), queued_as), *warnings]


def _existing(name: str, cwd: Path) -> tuple[str, Path] | None:
    for spelling in (name, name.rstrip(".,;:!?)'\"")):
        path = located(cwd, spelling.replace("\0", ""))
        if os.path.isfile(path):  # noqa: PTH113 - pathlib raises for an overlong name
            return spelling, path
    return None
