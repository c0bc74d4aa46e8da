"""The files that lessons cite, as they are in one checkout."""

import os
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

from zsx.core.errors import UsageError
from zsx.core.text import one_line, valid_text
from zsx.store.lesson_index import CitedFile
from zsx.tools.repository import checkout_root, repository_id

_MOST_CITES = 20
_LARGEST = 20_000_000  # bytes
_SETTLED_NS = 2_000_000_000  # some file systems give two writes this close the same time


class Checkout:
    def __init__(self, cwd: Path) -> None:
        self._cwd = cwd
        self._root = checkout_root(cwd)
        self.name = valid_text(str(self._root))
        self.repository = valid_text(repository_id(cwd))

    def relative(self, written: str) -> str | None:
        try:
            return str((self._cwd / written).resolve().relative_to(self._root.resolve()))
        except (OSError, ValueError, RuntimeError):
            return None

    def citations(self, written: Iterable[str], known: Iterable[str] = ()) -> dict[str, str]:
        """Each is a path from the session's folder, unless it is `known` as one from the top."""
        cites, names = {}, dict.fromkeys(written)
        if len(names) > _MOST_CITES:
            raise UsageError(f"A lesson cites up to {_MOST_CITES} files. Keep those that it rests on.")
        for name in names:
            path = name if name in known else self.relative(name)
            if path is None or path != valid_text(path) or (digest := self.digest(path)) is None:
                raise UsageError(
                    f"{one_line(name, 200)} is not a file in this repository, or is over"
                    f" {_LARGEST // 10**6} MB. Cite only files that are in it."
                )
            cites[path] = digest
        return cites

    def present(self, paths: Iterable[str]) -> dict[str, str]:
        return {path: digest for path in paths if (digest := self.digest(path))}

    def digest(self, path: str) -> str | None:
        import hashlib

        try:
            if not (self._root / path).is_file() or (self._root / path).stat().st_size > _LARGEST:
                return None
            with (self._root / path).open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()[:16]
        except OSError:
            return None

    def reread(self, files: Iterable[CitedFile]) -> Iterator[CitedFile]:
        """Those with news, and those that were touched. Only the latter are read."""
        root, settled = f"{self._root}/", time.time_ns() - _SETTLED_NS
        for file in files:
            try:
                status = os.stat(root + file.path)  # noqa: PTH116 - a Path would take most of the time
                stamp = f"{status.st_ctime_ns} {status.st_size} {status.st_ino}"
                is_settled = status.st_ctime_ns < settled
            except OSError:
                stamp, is_settled = "gone", True
            if stamp != file.stamp:
                yield CitedFile(file.path, stamp if is_settled else None, self.digest(file.path), True)
            elif file.has_news:
                yield file
