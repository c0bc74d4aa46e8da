"""What one agent's screen and command line look like. Each agent has a file in agents/, laid over generic.toml.

A pattern is a regular expression in which ^ and $ fit at every row. An agent indents what it quotes, so
patterns that begin in the first column are not fooled by the conversation.
"""

import re
import tomllib
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from zsx.drivers.panes.backends.backend import Key

_FOLDER = Path(__file__).with_name("agents")
_Pattern = re.Pattern[str]


class _Table(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class InputRules(_Table, frozen=True):
    boxes: tuple[_Pattern, ...]  # to the screen's end, with the groups `input` and `footer`
    margin: _Pattern  # of an input's row
    placeholder: _Pattern  # for screens without colours
    folded: _Pattern  # stands for a paste
    unfolds: _Pattern  # offers to unfold a paste that is made again
    question: _Pattern  # one that is no menu, and that Enter would answer
    shell: _Pattern  # text that the agent would run rather than read
    listed: _Pattern  # a command that runs only from the list that a space would close
    warm_up_s: float  # for so long, a new input may show before the conversation has been loaded


class TurnRules(_Table, frozen=True):
    working: _Pattern  # above the input
    working_footer: _Pattern
    banner: _Pattern  # the last thing above the input or the menu, with the group `banner`
    inserting: _Pattern  # vim's mode, which the first Esc only leaves
    interrupt: tuple[Key, ...]


class ApprovalRule(_Table, frozen=True):
    tool: str
    pattern: _Pattern  # above the options, with the group `subject`, and perhaps `reason`, `diff` and `tool`


class MenuRules(_Table, frozen=True):
    cursors: str
    frame: _Pattern  # read as blanks
    top: _Pattern  # what is asked comes after its last match
    hint: _Pattern  # in the last paragraph
    needs_hint: bool  # else numbered options may also end the screen
    buttons: _Pattern  # options side by side, of which the chosen one has a background
    noise: _Pattern  # changes while the menu is the same
    cut: _Pattern
    writes: _Pattern  # an option that takes any text
    finish: _Pattern  # the row that ends a multiple choice
    allow: _Pattern
    always: _Pattern
    deny: _Pattern
    approvals: tuple[ApprovalRule, ...]


class CommandRules(_Table, frozen=True):
    program: _Pattern  # a path or a package
    resume: tuple[str, ...]  # the id follows
    keeps_operand: bool  # it is a folder, not a prompt
    dropped: tuple[str, ...]
    switches: tuple[str, ...]  # options without a value
    lists: tuple[str, ...]  # options with any number of values


class Rules(_Table, frozen=True):
    label: str
    ornament: _Pattern  # read as a blank
    input: InputRules
    turn: TurnRules
    menu: MenuRules
    command: CommandRules


@cache
def agents() -> tuple[str, ...]:
    return tuple(sorted(path.stem for path in _FOLDER.glob("*.toml") if path.stem != "generic"))


@cache
def rules_for(agent: str | None) -> Rules:
    tables = _read("generic")
    for name, own in (_read(agent) if agent and agent in agents() else {}).items():
        tables[name] = tables[name] | own if isinstance(own, dict) else own
    return msgspec.convert(tables, Rules, dec_hook=_compiled)


def _read(name: str) -> dict[str, Any]:
    return tomllib.loads((_FOLDER / f"{name}.toml").read_text("utf-8"))


def _compiled(_: type, pattern: str) -> _Pattern:
    return re.compile(pattern or "(?!)", re.MULTILINE)  # an empty one fits nothing
