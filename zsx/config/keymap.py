"""The action table with the user's `[keys]` on top."""

import re
from collections.abc import Iterator, Mapping, Sequence

from zsx.config.actions import ACTIONS, TYPING_CONTEXTS, Action, Context
from zsx.config.toml_files import suggestion

UserKeys = Mapping[str, str | Sequence[str]]

_NAMED = (
    *("enter", "escape", "tab", "space", "backspace", "delete", "insert"),
    *("home", "end", "pageup", "pagedown"),
    *("up", "down", "left", "right", *(f"f{number}" for number in range(1, 25))),
)
_MODIFIERS = ("alt", "ctrl", "shift", "super")
_SPELLINGS = {"esc": "escape", "return": "enter", "pgup": "pageup", "pgdn": "pagedown", "control": "ctrl"}
_ARRIVE_AS = {"ctrl+h": "backspace", "ctrl+i": "tab", "ctrl+m": "enter", "ctrl+[": "escape"}
_KEPT_BY_BROWSERS = ("ctrl+n", "ctrl+t", "ctrl+w", "ctrl+q")
_LABELS = {
    "escape": "esc",
    "up": "↑",
    "down": "↓",
    "left": "←",
    "right": "→",
    "pageup": "pgup",
    "pagedown": "pgdn",
}


def normal_key(key: str) -> str:
    if len(key) == 1:
        return key
    *modifiers, base = (
        _SPELLINGS.get(part, part) for part in re.split(r"\s*\+\s*(?=.)", key.strip().lower())
    )
    if modifiers == ["shift"] and len(base) == 1 and base.isalpha():
        return base.upper()
    return "+".join([*sorted(modifiers), base])


def key_label(key: str) -> str:
    if re.fullmatch(r"f\d+", key):
        return key.upper()
    return "+".join(_LABELS.get(part, part) for part in key.split("+"))


class Keymap:
    def __init__(self, user_keys: UserKeys, *, in_browser: bool = False) -> None:
        self._actions: dict[tuple[Context, str], str] = {}
        own = {name: _rebound(ACTIONS[name], keys) for name, keys in user_keys.items()}
        for action in ACTIONS.values():
            for context, keys in action.keys.items():
                if context not in own.get(action.name, {}):
                    self._actions.update({(context, key): action.name for key in keys})
        for name, contexts in own.items():
            for context, keys in contexts.items():
                for key in keys:
                    if context == "anywhere":  # or a default of the composer or the list would shadow it
                        self._actions.pop(("composer", key), None)
                        self._actions.pop(("list", key), None)
                    self._actions[context, key] = name
        if in_browser:  # alt stands in for ctrl, and comes first, so that hints name it
            kept = (each for each in self._actions.items() if each[0][1] in _KEPT_BY_BROWSERS)
            moved = {(context, key.replace("ctrl", "alt")): name for (context, key), name in kept}
            self._actions = moved | self._actions

    def action(self, context: Context, key: str) -> str | None:
        return self._actions.get((context, key))

    def keys(self, name: str, context: Context) -> list[str]:
        return [key for (where, key), action in self._actions.items() if action == name and where == context]

    def label(self, name: str, context: Context | None = None) -> str:
        """How to do it, for a hint: its first key, or else its `/` command."""
        action = ACTIONS[name]
        for where in [context] if context else action.keys:
            if keys := self.keys(name, where):
                return key_label(keys[0])
        return f"/{action.command}" if action.command else ""

    def reference(self, context: Context) -> list[tuple[str, Action]]:
        """Each action that has keys in this context, with their labels."""
        rows = ((self.keys(name, context), action) for name, action in ACTIONS.items())
        return [
            (f"{keys[0]}–{keys[-1]}" if len(keys) > 4 else " ".join(map(key_label, keys)), action)
            for keys, action in rows
            if keys
        ]


def key_problems(user_keys: UserKeys) -> Iterator[str]:
    taken: dict[tuple[Context, str], str] = {}
    for name, written in user_keys.items():
        if name not in ACTIONS:
            yield f"unknown key keys.{name}. {suggestion(name, ACTIONS)}"
            continue
        for context, keys in _rebound(ACTIONS[name], written).items():
            for key in keys:
                if problem := _key_problem(key, context):
                    yield f'keys.{name}: "{key}" {problem}'
                if (other := taken.setdefault((context, key), name)) != name:
                    yield f'keys.{name}: "{key}" is already given to {other}. Choose another key.'


def _rebound(action: Action, written: str | Sequence[str]) -> dict[Context, tuple[str, ...]]:
    """A plain character replaces the action's plain keys; any other key replaces those of its first context."""
    keys = [normal_key(key) for key in ([written] if isinstance(written, str) else written) if key]
    if not keys:
        return dict.fromkeys(action.keys, ())
    first = next(iter(action.keys))
    plain = [context for context in action.keys if context not in TYPING_CONTEXTS] or [first]
    rebound: dict[Context, tuple[str, ...]] = {}
    for key in keys:
        for context in plain if _is_typed(key) else [first]:
            rebound[context] = (*rebound.get(context, ()), key)
    return rebound


def _is_typed(key: str) -> bool:
    return len(key) == 1 or key == "space"


def _key_problem(key: str, context: Context) -> str | None:
    *modifiers, base = re.split(r"\+(?=.)", key)
    for modifier in modifiers:
        if modifier not in _MODIFIERS:
            return f"has an unknown modifier. {suggestion(modifier, _MODIFIERS)}"
    if len(base) != 1 and base not in _NAMED:
        return f'is not a key. Write it like "ctrl+t" or "f5". {suggestion(base, _NAMED)}'
    if key in _ARRIVE_AS:
        return f"reaches zsx as {_ARRIVE_AS[key]} in most terminals. Choose another key."
    if _is_typed(key) and context in TYPING_CONTEXTS:
        return "is needed for typing there. Add ctrl, or choose a function key."
    return None
