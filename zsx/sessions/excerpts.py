"""The code around a finding's line, as the file is now."""

from itertools import islice
from typing import NamedTuple

from zsx.core.errors import ZsxError
from zsx.core.reviews import Finding
from zsx.core.tools import ToolError
from zsx.tools.permissions.policy import Policy
from zsx.tools.text_files import line_starts, open_text, readable

_AROUND = 6
_WIDEST = 400
_MOST_READ = 500_000  # lines, and pieces of long ones


class Excerpt(NamedTuple):
    first: int  # the number of its first line
    lines: list[str]
    problem: str = ""


def excerpt_of(finding: Finding, policy: Policy) -> Excerpt:
    """A model chose the path, so only what it may read without asking is shown."""
    if not (finding.file and finding.line):
        return Excerpt(0, [], "It names no line.")
    path, first = policy.root / finding.file, max(1, finding.line - _AROUND)
    try:
        if policy.judge_path("read", path).action != "allow":
            return Excerpt(0, [], "The file is outside the project, or a rule denies reading it.")
        with open_text(path, finding.file) as file:
            lines = (line for line in islice(line_starts(file, _WIDEST), _MOST_READ) if line is not None)
            shown = list(map(readable, islice(lines, first - 1, finding.line + _AROUND)))
    except (OSError, ToolError, ZsxError, ValueError):
        return Excerpt(0, [], "The file is gone, or cannot be read.")
    if first + len(shown) <= finding.line:
        return Excerpt(0, [], "The file ends before that line.")
    return Excerpt(first, shown)
