"""The work of grep and glob, as their child process does it."""

import json
import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from zsx.core.text import valid_text
from zsx.core.tools import ToolError
from zsx.tools.globs import alternatives, parts_match
from zsx.tools.permissions.policy import Policy
from zsx.tools.project_files import file_names
from zsx.tools.text_files import line_starts, open_text, readable
from zsx.tools.workspace import resolved, shown

MAX_RESULTS = {"grep": 200, "glob": 500}
MAX_OUTPUT = 30_000
SEARCHED_LINE_LENGTH = 1_000_000
_EXCERPT = 300
_MAX_ALTERNATIVES = 256


class _Search:
    def __init__(self, tool: str, pattern: str, root: str, written: str, deny: list[str]) -> None:
        self._tool = tool
        self._pattern = pattern
        self._root = Path(root)
        self._written = Path(written)
        self._start = resolved(self._written)
        self._policy = Policy(self._root, "auto", (), deny)

    def lines(self) -> Iterator[str]:
        """Results as they are found, so that a search which runs out of time still gives some."""
        self._start.stat()
        count = size = 0
        for line in self._grep() if self._tool == "grep" else self._glob():
            if count == MAX_RESULTS[self._tool] or size > MAX_OUTPUT:
                yield f"[… cut after {count} results; narrow the pattern or `path` …]"
                return
            count, size = count + 1, size + len(line) + 1
            yield line
        if not count:
            yield "(no matches)"

    def _glob(self) -> Iterator[str]:
        if not self._start.is_dir():
            raise ToolError(f"{shown(self._root, self._start)} is not a folder. Give one as `path`.")
        whole = self._pattern + "**" if self._pattern.endswith("/") else self._pattern
        patterns = [pattern.split("/") for pattern in _alternatives(whole)]
        for name in file_names(self._start):
            if any(parts_match(pattern, name.split("/")) for pattern in patterns) and self._may_see(name):
                yield shown(self._root, self._start / name)

    def _grep(self) -> Iterator[str]:
        try:
            regex = re.compile(self._pattern)
        except (re.error, OverflowError, RecursionError) as error:
            raise ToolError(
                f"The pattern is not a regex: {error}. Escape literal characters with \\."
            ) from None
        if not self._start.is_dir():
            yield from self._matches(regex, self._start)
            return
        for name in filter(self._may_see, file_names(self._start)):
            with suppress(ToolError, OSError):
                yield from self._matches(regex, self._start / name)

    def _matches(self, regex: re.Pattern[str], path: Path) -> Iterator[str]:
        name = shown(self._root, path)
        with open_text(path, name) as file:
            lines = (readable(line) for line in line_starts(file, SEARCHED_LINE_LENGTH) if line is not None)
            for number, line in enumerate(lines, 1):
                if match := regex.search(line):
                    yield f"{name}:{number}:{_excerpt(line, match.start())}"

    def _may_see(self, name: str) -> bool:
        target = resolved(self._start / name)
        if not (target.is_relative_to(self._root) or target.is_relative_to(self._start)):
            return False
        return not any(self._policy.hides(start / name, self._tool) for start in {self._start, self._written})


def _excerpt(line: str, at: int) -> str:
    start = max(0, min(at - _EXCERPT // 3, len(line) - _EXCERPT))
    return "…" * (start > 0) + line[start : start + _EXCERPT] + "…" * (start + _EXCERPT < len(line))


def _alternatives(pattern: str) -> list[str]:
    found = list(islice(alternatives(pattern), _MAX_ALTERNATIVES + 1))
    if len(found) > _MAX_ALTERNATIVES:
        raise ToolError(f"The braces give over {_MAX_ALTERNATIVES} patterns. Use a wildcard instead.")
    return found


def main(request: str) -> None:
    os.nice(5)  # the screen comes first
    try:
        for line in _Search(**json.loads(request)).lines():
            print(line, flush=True)
    except ToolError as error:
        sys.exit(valid_text(str(error)))
    except OSError as error:
        sys.exit(valid_text(f"{error.filename}: {error.strerror}. Check `path`."))
