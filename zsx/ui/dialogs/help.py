"""Every key and command, from the action table."""

from zsx.config.actions import COMMANDS, CONTEXT_TITLES
from zsx.ui.dialogs.base import Scroll, ScrollingDialog
from zsx.ui.rows import BOLD, Row, row, span

_KEY_COLUMN = 20
_MARKS = (
    "! approval   ? question   ⚑ calls you   ● working   ◔ limited",
    "+ unread     ■ stopped    ✗ failed      ○ idle      – archived",
    "▣ runs in a pane",
)
_PREFIXES = (
    ("@file", "Attach a file"),
    ("/command", "Give a command"),
    ("//command", "Give the agent's own, where zsx has one too"),
    ("!line", "Run it in the shell"),
)


class Help(ScrollingDialog):
    title = "Help"
    context = "panels"
    placement = "sheet"
    width = 80

    def opened(self) -> None:
        self.scroll = Scroll()

    def rows(self, width: int, height: int) -> tuple[list[Row], list[Row]]:
        palette, keymap = self.desk.palette, self.desk.keymap
        sections = {
            title: [(keys, action.summary) for keys, action in keymap.reference(context)]
            for context, title in CONTEXT_TITLES.items()
        }
        sections[CONTEXT_TITLES["composer"]] += _PREFIXES
        sections["Commands"] = [(f"/{name}", action.summary) for name, action in COMMANDS.items()]
        rows = [row(width, [span(marks, palette.muted)]) for marks in _MARKS]
        for title, entries in sections.items():
            rows += [Row(), row(width, [span(title, palette.text + BOLD)])]
            rows += [
                row(width, [span(f"  {keys:<{_KEY_COLUMN}} ", palette.accent), span(words, palette.text)])
                for keys, words in entries
            ]
        hints = self.hints(width, ("page_down", "more"), ("back", "close"))
        return self.scroll.view(rows, width, height - len(hints), palette.muted), hints
