"""The patterns of read, edit, write, grep and glob rules, which work much as in .gitignore."""

import glob
import os
import re
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path, PurePosixPath
from unicodedata import normalize

from zsx.tools.globs import has_wildcard, parts_match
from zsx.tools.workspace import located, resolved


class PathPattern:
    """Covers the paths that it matches and all that is under them. A denial reaches further than a grant."""

    def __init__(self, root: Path, pattern: str, denial: bool) -> None:
        self._root = root
        self._denial = denial
        pieces = PurePosixPath(pattern).parts
        rooted = pattern.startswith(("/", "~/")) or pattern in ("~", ".", "..")
        floats = not rooted and ("/" not in pattern.rstrip("/") or pattern.startswith("**/"))
        self._floating = self._folded(("**", *pieces, "**")) if floats else None

        fixed = list(takewhile(lambda piece: not has_wildcard(piece), pieces))
        rest = self._folded((*pieces[len(fixed) :], "**"))
        written = located(root, str(PurePosixPath(*fixed))) if rooted else root.joinpath(*fixed)
        starts = {Path(os.path.normpath(written))}
        if denial:
            starts.add(resolved(written))
        elif rooted:
            # /tmp and the home folder may be links, but a grant does not follow the last name elsewhere.
            whole = len(fixed) == len(pieces)
            starts.add(resolved(written.parent) / written.name if whole else resolved(written))
        self._anchored = [(self._folded(start.parts), rest) for start in starts]

    def covers(self, path: Path) -> bool:
        parts, root = self._folded(path.parts), self._root.parts
        if any(
            parts[: len(start)] == start and parts_match(rest, parts[len(start) :])
            for start, rest in self._anchored
        ):
            return True
        if self._floating is None:
            return False
        if path.parts[: len(root)] == root:
            return parts_match(self._floating, parts[len(root) :])
        return self._denial and parts_match(self._floating, parts[1:])

    def _folded(self, parts: Sequence[str]) -> tuple[str, ...]:
        # macOS opens a file under any case and any Unicode composition of its name.
        return tuple(normalize("NFC", part).lower() for part in parts) if self._denial else tuple(parts)


def exact_pattern(root: Path, path: Path) -> str:
    """A pattern for this path alone, wherever else its name occurs."""
    name = str(path.relative_to(root) if path.is_relative_to(root) else path)
    if "/" not in name or name.startswith("~") or name[0].isspace():
        name = f"./{name}"
    return re.sub(r"\s\Z", r"[\g<0>]", glob.escape(name))  # a rule drops the space at its end
