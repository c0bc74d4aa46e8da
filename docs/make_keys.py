"""Writes docs/keys.md from the action table."""

from pathlib import Path

from zsx.config.actions import COMMANDS, CONTEXT_TITLES
from zsx.config.keymap import Keymap

INTRODUCTION = """\
# Keys

<!-- Written by `make docs` from zsx/config/actions.py. -->

F1 shows this list in the app. Rebind an action by its name in [config.toml](config.md):

```toml
[keys]
inbox = "ctrl+e"
next_session = ["ctrl+down", "f9"]
jobs = "f6"        # a command with no key yet
editor = []        # no key at all
```

A key with a modifier, or a named one such as `f9`, replaces the action's keys in the first section where it
appears. A plain character replaces them in the sections where nothing is typed. If the key was another
action's by default, that action loses it.

Shift+Enter needs `ui.kitty_keyboard = true` and a terminal that supports it. The composer also takes the usual
editing keys, such as Ctrl+A, Ctrl+E, Ctrl+W, Ctrl+U, Ctrl+K, and Ctrl+Z and Alt+Z to undo and redo.
"""


def keys_page() -> str:
    lines = [INTRODUCTION]
    for context, title in CONTEXT_TITLES.items():
        lines += [f"## {title}", "", "| Keys | Does | Name |", "|---|---|---|"]
        for keys, action in Keymap({}).reference(context):
            lines.append(
                f"| {' '.join(f'`{key}`' for key in keys.split())} | {action.summary} | `{action.name}` |"
            )
        lines.append("")
    lines += ["## Commands", "", "| Command | Does | Name |", "|---|---|---|"]
    for action in COMMANDS.values():
        written = f"/{action.command} {action.argument}".strip().replace("|", "\\|")
        lines.append(f"| `{written}` | {action.summary} | `{action.name}` |")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    Path(__file__).with_name("keys.md").write_text(keys_page(), encoding="utf-8")
