"""The fold's table, with one rule for each type of event."""

from collections.abc import Callable
from typing import Any, TypeVar, get_args

from zsx.core.runtime import SessionRuntime

_Rule = TypeVar("_Rule", bound=Callable[[SessionRuntime, Any, int], None])
RULES: dict[type, Callable[[SessionRuntime, Any, int], None]] = {}


def rule(function: _Rule) -> _Rule:
    """Register a rule for the events that its `event` parameter is annotated with."""
    hint = function.__annotations__["event"]
    RULES.update(dict.fromkeys(get_args(hint) or [hint], function))
    return function


def changes_nothing(*kinds: type) -> None:
    RULES.update(dict.fromkeys(kinds, lambda state, event, at: None))
