"""Files that a prompt names with `@`."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from zsx.core import events as ev
from zsx.core.tools import ToolError
from zsx.core.values import Attachment, Image
from zsx.tools.images import IMAGE_SUFFIXES, image_in
from zsx.tools.permissions.policy import Policy
from zsx.tools.project_files import read_for_prompt
from zsx.tools.workspace import located

# Terminals paste a path in quotes or with backslashes, but leave bare the narrow space in a macOS screenshot's name.
_MENTION = re.compile(r"""(?<![^\s(])@(?:"([^"\n]+)"|'((?:'\\''|[^'\n])+)'|((?:\\ |[\S\u202f])+))""")
_ESCAPE = re.compile(r"'\\(')'|\\(.)")
_FILE_LIMIT = 100_000
_MOST_FILES = 20
_MOST_IMAGE_BYTES = 12_000_000  # as base64 they still fit the smallest request that a provider takes, 20 MB


def with_mentions(text: str, cwd: Path, policy: Policy, queued_as: str | None) -> list[ev.StoredEvent]:
    """The user's message with its files attached, then a warning for each that was left out or cut."""
    attachments: list[Attachment] = []
    images: list[Image] = []
    warnings: list[ev.StoredEvent] = []
    for name, path in dict(_mentioned(text, cwd)).items():
        try:
            if policy.hides(path):
                raise ToolError("a deny rule in config.toml covers it.")
            if len(attachments) + len(images) == _MOST_FILES:
                raise ToolError(f"a prompt takes {_MOST_FILES} files at most.")
            if (image := image_in(path, name)) is None:
                attachments.append(Attachment(name, content := read_for_prompt(path, _FILE_LIMIT)))
                if len(content) > _FILE_LIMIT:
                    cut = f"@{name} was cut after {_FILE_LIMIT:,} characters. Ask the agent to read the rest."
                    warnings.append(ev.SystemNote("warning", cut))
            elif sum(len(each.data) for each in (*images, image)) > _MOST_IMAGE_BYTES:
                raise ToolError(f"a prompt takes {_MOST_IMAGE_BYTES:,} bytes of images at most.")
            else:
                images.append(image)
        except ToolError as error:
            warnings.append(ev.SystemNote("warning", f"@{name} was not attached: {error}"))
    return [ev.UserMessage(text, tuple(attachments), queued_as, tuple(images)), *warnings]


def _mentioned(text: str, cwd: Path) -> Iterator[tuple[str, Path]]:
    """What names no file is a decorator, a handle or a package scope."""
    for written in dict.fromkeys(map("".join, _MENTION.findall(text))):
        names = (written, _ESCAPE.sub(r"\1\2", written))
        for name in dict.fromkeys((*names, *(name.rstrip(".,;:!?)'\"") for name in names))):
            path = located(cwd, name.replace("\0", ""))
            if os.path.isfile(path):  # noqa: PTH113 - pathlib raises for an overlong name
                yield name, path
                break
        else:
            if name.lower().endswith(IMAGE_SUFFIXES):  # no handle ends so
                yield name, path
