"""Whether a call runs, asks or is denied, from the mode and the rules."""

import glob
import os
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import Protocol, TypeVar

from zsx.core.rules import split_rule
from zsx.core.text import one_line, valid_text
from zsx.core.values import Mode
from zsx.tools.permissions.path_rules import PathPattern, exact_pattern
from zsx.tools.permissions.verdict import ALLOWED, Verdict
from zsx.tools.repository import checkout_root, repository_id
from zsx.tools.workspace import resolved, shown

_PROTECTED = frozenset({".git", ".zsx"})
_READ_ONLY = "Plan mode is read-only"
# For each kind of access, the tools whose rules allow it. A read denial also stops a change.
_ALLOWED_BY = {
    "read": ("read",),
    "grep": ("read", "grep"),
    "glob": ("read", "glob"),
    "edit": ("edit", "write"),
    "bash": ("bash",),
}
_DENIED_BY = _ALLOWED_BY | {"edit": ("read", "edit", "write")}


class _Change(Protocol):
    @property
    def path(self) -> str: ...

    @property
    def old_path(self) -> str | None: ...


_C = TypeVar("_C", bound=_Change)


class Policy:
    def __init__(self, root: Path, mode: Mode, allow: Sequence[str], deny: Sequence[str]) -> None:
        self.root = resolved(root)
        self.mode = mode
        self.allow = tuple(allow)
        self.deny = tuple(deny)
        self._denials: dict[tuple[str, Path], list[tuple[str, PathPattern]]] = {}

    def hides(self, path: Path, tool: str = "read") -> bool:
        """Whether a denial keeps this file from being read. A relative path starts at the root."""
        return self._denial(tool, self.root / path) is not None

    def without_denied(self, changes: Iterable[_C], root: str = "") -> list[_C]:
        """Those whose diffs a model may be shown. A renamed file is denied under either name."""
        return [
            change
            for change in changes
            if not any(self.hides(Path(root, name)) for name in (change.path, change.old_path) if name)
        ]

    def judge_path(self, tool: str, written: Path) -> Verdict:
        """`tool` is read, grep, glob or edit, which stands for write too."""
        return self._confirmed(self._judge_path(tool, written))

    def judge_command(self, command: str) -> Verdict:
        from zsx.tools.permissions.shell_judge import ShellRules, judge_line

        if self.mode == "plan":
            return Verdict("deny", f"{_READ_ONLY}, so no command runs.")
        denials = _rules(self.deny, _DENIED_BY["bash"])
        if bare := [rule for rule, pattern in denials if pattern is None]:
            return Verdict("deny", f"The rule {bare[0]} denies every command.")
        grants = [pattern for _, pattern in _rules(self.allow, _ALLOWED_BY["bash"])]
        could_deny_writes = bool(_rules(self.deny, _DENIED_BY["edit"]))
        trusted = self.mode == "auto" or None in grants
        if trusted and not denials and not could_deny_writes:
            return ALLOWED
        rules = ShellRules(
            root=self.root,
            allow=[pattern for pattern in grants if pattern],
            deny=[(rule, pattern) for rule, pattern in denials if pattern],
            trusted=trusted,
            denies_reads=bool(_rules(self.deny, _DENIED_BY["read"])),
            denies_writes=could_deny_writes,
            judge_path=self.judge_path,
        )
        return self._confirmed(judge_line(command, rules))

    def judge_mcp(self, server: str, tool: str) -> Verdict:
        """What a server says of its own tools, such as that they only read, counts for nothing."""
        if self.mode == "plan":
            return Verdict("deny", f"{_READ_ONLY}, and an MCP tool may change anything.")
        for rule, pattern in _rules(self.deny, ["mcp"]):
            if _covers_tool((pattern or "*").lower(), server.lower(), tool.lower()):
                return Verdict("deny", f"The rule {rule} denies {server}/{one_line(tool, 120)}.")
        grants = (pattern or "*" for _, pattern in _rules(self.allow, ["mcp"]))
        if self.mode == "auto" or any(_covers_tool(pattern, server, tool) for pattern in grants):
            return ALLOWED
        reason = f'It calls {one_line(tool, 120)} on the MCP server "{server}".'
        return self._confirmed(Verdict("ask", reason, (f"mcp({server}/{glob.escape(tool)})",)))

    def _judge_path(self, tool: str, written: Path) -> Verdict:
        path = resolved(written)
        name = one_line(shown(self.root, path), 120)
        if rule := self._denial(tool, written):
            # Named as it was written: where a link leads is also something about the file.
            return Verdict(
                "deny", f"The rule {rule} denies access to {one_line(shown(self.root, written), 120)}."
            )
        changes, inside = tool == "edit", path.is_relative_to(self.root)
        if changes and self.mode == "plan":
            return Verdict("deny", f"{_READ_ONLY}, so {name} cannot be changed.")
        protected = self._protected_folders(path) | self._protected_folders(written) if changes else set()
        free = inside and (not changes or (self.mode == "edit" and not protected))
        if free or self.mode == "auto" or self._granted(tool, path):
            return ALLOWED
        if not inside:
            reason = f"{name} is outside the project."
        elif protected:
            reason = f"{name} is in {min(protected)}, where a change can make programs run."
        else:
            reason = f"It changes {name}."
        return Verdict("ask", reason, (f"{tool}({exact_pattern(self.root, path)})",))

    def _protected_folders(self, path: Path) -> set[str]:
        parts = path.relative_to(self.root).parts if path.is_relative_to(self.root) else path.parts
        return {part.lower() for part in parts} & _PROTECTED

    def _granted(self, tool: str, path: Path) -> bool:
        """A pattern reaches into a protected folder only by naming it."""
        protected = self._protected_folders(path) if tool == "edit" else set()
        return any(
            pattern is None
            or (
                protected <= set(pattern.lower().split("/"))
                and PathPattern(self.root, pattern, denial=False).covers(path)
            )
            for _, pattern in _rules(self.allow, _ALLOWED_BY[tool])
        )

    def _denial(self, tool: str, written: Path) -> str | None:
        if not self._denials_from(tool, self.root):
            return None
        paths = {Path(os.path.normpath(written)), resolved(written.parent) / written.name, resolved(written)}
        covering = (
            rule
            for path in paths
            for start in self._starts(path)
            for rule, pattern in self._denials_from(tool, start)
            if pattern.covers(path)
        )
        return next(covering, None)

    def _denials_from(self, tool: str, start: Path) -> list[tuple[str, PathPattern]]:
        if (tool, start) not in self._denials:
            self._denials[tool, start] = [
                (rule, PathPattern(start, pattern or "/", denial=True))
                for rule, pattern in _rules(self.deny, _DENIED_BY[tool])
            ]
        return self._denials[tool, start]

    def _starts(self, path: Path) -> set[Path]:
        """A repository's denials hold for a session in one of its folders, or in a worktree of it."""
        for top in self._checkouts:
            if path.is_relative_to(top):
                return {self.root, top}
        return {self.root}

    @cached_property
    def _checkouts(self) -> tuple[Path, ...]:
        """The session's own, then the main one."""
        try:
            return checkout_root(self.root), Path(repository_id(self.root))
        except OSError:  # a folder that cannot be looked into
            return ()

    @staticmethod
    def _confirmed(verdict: Verdict) -> Verdict:
        """A rule is offered only if it survives being stored and read back."""
        for rule in verdict.always:
            tool, pattern = split_rule(valid_text(rule)) or ("", "")
            if rule != f"{tool}({pattern})":
                return Verdict(verdict.action, verdict.reason)
        return verdict


def _covers_tool(pattern: str, server: str, tool: str) -> bool:
    of_server, has_tool, of_tool = pattern.partition("/")
    return fnmatchcase(server, of_server) and (not has_tool or fnmatchcase(tool, of_tool))


def _rules(rules: Sequence[str], tools: Sequence[str]) -> list[tuple[str, str | None]]:
    """The rules for these tools, each with its pattern."""
    return [(rule, parts[1]) for rule in rules if (parts := split_rule(rule)) and parts[0] in tools]
