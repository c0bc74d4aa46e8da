"""The project's instruction files."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from zsx.core.lesson_section import without_known
from zsx.core.tools import ToolError
from zsx.core.values import Lesson
from zsx.tools.permissions.policy import Policy
from zsx.tools.project_files import read_for_prompt
from zsx.tools.repository import checkout_root

_NAMES = ("AGENTS.md", "CLAUDE.md")
_LIMIT = 100_000


class Instructions(NamedTuple):
    sections: list[str]
    warnings: list[str]  # of what the model is not given


def instructions_for(cwd: Path, policy: Policy, lessons: Callable[[], Iterable[Lesson]]) -> Instructions:
    """Each folder's file, from the top of the checkout down to `cwd`.

    Of a section that was exported from `lessons`, only a teammate's lines are kept.
    """
    root, found = checkout_root(cwd), Instructions([], [])
    for folder in reversed([folder for folder in (cwd, *cwd.parents) if folder.is_relative_to(root)]):
        for path in filter(os.path.lexists, (folder / name for name in _NAMES)):
            name = path.relative_to(root)
            try:
                # A link in a cloned repository must not send a file from elsewhere to the provider.
                if not Path(os.path.realpath(path)).is_relative_to(root):
                    raise ToolError(
                        "it is a link that leads out of the repository. Put the file itself there."
                    )
                whole = "" if policy.hides(path) else read_for_prompt(path, _LIMIT)
            except ToolError as error:
                found.warnings.append(f"{name} was left out: {error}")
                continue
            if len(whole) > _LIMIT:
                found.warnings.append(f"{name} was cut after {_LIMIT:,} characters. Shorten it.")
            if text := without_known(whole, lessons).strip():
                found.sections.append(f"# Project instructions from {name}\n{text}")
                break
    return found
