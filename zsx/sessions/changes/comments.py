"""Comments on the lines of a diff: keeping them until they are sent, and the prompt that they make."""

from collections.abc import Sequence
from pathlib import Path

import msgspec
from msgspec import Struct

from zsx.agent.mentions import with_mentions
from zsx.core import events as ev
from zsx.core.text import revealed
from zsx.sessions.changes.values import spelt
from zsx.store.log import Log
from zsx.tools.permissions.policy import Policy

LONGEST_QUOTE = 300  # characters of a line
_QUOTED_LINES = 20


class Quoted(Struct, frozen=True):
    sign: str  # "+", "-" or " "
    number: int  # of a removed line, the one that it had
    text: str


class Comment(Struct, frozen=True):
    path: str  # absolute
    lines: tuple[Quoted, ...]  # none for the file as a whole
    text: str = ""
    old_path: str | None = None

    @property
    def place(self) -> str:
        """Such as "line 3" or "removed lines 3-5"."""
        present = [line for line in self.lines if line.sign != "-"]
        if not (lines := present or self.lines):
            return "the whole file"
        first, last = lines[0].number, lines[-1].number
        return ("" if present else "removed ") + (
            f"line {first}" if first == last else f"lines {first}-{last}"
        )


def unsent(log: Log, session: str) -> list[Comment]:
    try:
        return msgspec.json.decode(log.drafts().get(f"comments:{session}", "[]"), type=list[Comment])
    except msgspec.DecodeError:
        return []


def keep_unsent(log: Log, session: str, comments: Sequence[Comment]) -> None:
    log.save_draft(f"comments:{session}", msgspec.json.encode(comments).decode() if comments else "")


def prompt_of(comments: Sequence[Comment], cwd: str, deny: Sequence[str]) -> str:
    policy = Policy(Path(cwd), "auto", (), deny)
    which = (
        "a comment on the changes. Address it"
        if len(comments) == 1
        else "comments on the changes. Address each"
    )
    parts = [f"I have {which}."]
    for comment in sorted(comments, key=lambda each: (each.path, [line.number for line in each.lines[:1]])):
        part = [_inert(f"{spelt(comment.path.removeprefix(f'{cwd}/'))}, {comment.place}:", policy)]
        if not policy.without_denied([comment]):
            part.append("(A deny rule covers this file, so it is not quoted.)")
        elif comment.lines:
            part.append(_inert(_quote(comment.lines), policy))
        parts.append("\n".join([*part, comment.text]))
    return "\n\n".join(parts)


def _quote(lines: Sequence[Quoted]) -> str:
    rows = [line.sign + revealed(line.text) for line in lines]
    if (left_out := len(rows) - _QUOTED_LINES) > 1:
        rows[_QUOTED_LINES // 2 : -_QUOTED_LINES // 2] = [f"[… {left_out:,} lines …]"]
    fence = "```"
    while any(fence in row for row in rows):
        fence += "`"
    return "\n".join([f"{fence}diff", *rows, fence])


def _inert(text: str, policy: Policy) -> str:
    """An `@path` that the user did not write must attach no file."""
    attaches = "@" in text and with_mentions(text, policy.root, policy, None) != [ev.UserMessage(text)]
    return text.replace("@", "\\@") if attaches else text
