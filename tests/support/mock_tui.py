"""A terminal program that looks and behaves enough like Claude Code for the "claude" screen rules.

    python mock_tui.py LOG

It appends {"submit": text}, {"choice": [labels]} (none after Esc) and {"end": why} to LOG, one on each line.
A word in the prompt says what the turn does:

    approve   asks whether to run `touch made.txt`
    choose    asks for one colour, or any text
    several   asks for several toppings
    hold      works until the file LOG.release is made, which it removes; Esc interrupts
    early     the same, but Esc puts the prompt back into the input
    limit     shows a usage limit that resets at 3pm UTC
    exit      ends the program

Making LOG.ask opens the approval at any time. While LOG.deaf exists, Enter is ignored.
"""

import codecs
import json
import os
import re
import select
import sys
import textwrap
import time
import tty
from dataclasses import dataclass, field
from pathlib import Path

PASTE_GUARD_S = 0.15
LIMIT = "You've hit your limit · resets 3pm (UTC)"
ALWAYS = "Yes, and don't ask again for touch commands"
WRITES = "Type something else"
UP, DOWN, ESCAPE, ENTER = "\x1b[A", "\x1b[B", "\x1b", "\r"
_INPUT = re.compile(
    r"\x1b\[200~(.*?)\x1b\[201~|(?!\x1b\[200~)(?:\x1b\[[\d;]*[A-Z~]|\x1b(?!\[)|[^\x1b])", re.DOTALL
)


@dataclass
class Menu:
    kind: str  # "approval", "single" or "multiple"
    subject: str
    options: list
    cursor: int = 0
    ticked: set = field(default_factory=set)
    written: str = ""

    def labels(self):
        return [self.written or each if each == WRITES else each for each in self.options]

    def rows(self, width):
        if self.kind == "approval":
            head = [
                " Bash command",
                "",
                "╌" * width,
                f" │ {self.subject}",
                "╌" * width,
                "",
                " Do you want to proceed?",
            ]
        else:
            head = ["  Ask", "", *_wrapped(self.subject, "  ", width)]
        rows = ["─" * width, *head]
        for at, label in enumerate(self.labels()):
            box = f"[{'✔' if at in self.ticked else ' '}] " if self.kind == "multiple" else ""
            rows += _wrapped(label, f" {'❯' if at == self.cursor else ' '} {at + 1}. {box}", width)
        if self.kind == "multiple":
            rows.append(f" {'❯' if self.cursor == len(self.options) else ' '}    Submit")
        return [*rows, "", " enter to select · esc to cancel"]

    def take(self, key):
        """Gives the chosen labels once it is over."""
        is_multiple = self.kind == "multiple"
        if key in (UP, DOWN):
            self.cursor = (self.cursor + (1 if key == DOWN else -1)) % (len(self.options) + is_multiple)
        elif key == ESCAPE:
            return []
        elif is_multiple and key in (" ", ENTER) and self.cursor < len(self.options):
            self.ticked ^= {self.cursor}
        elif key == ENTER:
            return [self.labels()[at] for at in (sorted(self.ticked) if is_multiple else [self.cursor])]
        return None

    def paste(self, text):
        if self.options[self.cursor : self.cursor + 1] == [WRITES]:
            self.written += text


def _wrapped(text, lead, width):
    return textwrap.wrap(text, width - 1, initial_indent=lead, subsequent_indent=" " * len(lead)) or [lead]


def approval(command="touch made.txt"):
    return Menu("approval", command, ["Yes", ALWAYS, "No"])


class MockTui:
    def __init__(self, log):
        self.log = Path(log)
        self.history = []  # (mark, text)
        self.draft = ""
        self.menu = None
        self.prompt = None  # of the turn under way
        self._pasted_at = -PASTE_GUARD_S
        self._pastes = 0

    def on_submit(self, text):
        """Before the turn begins."""

    def on_menu(self, menu):
        """As it opens."""

    def on_choice(self, menu, labels):
        """There are no labels after Esc."""

    def on_turn_end(self, why, reply):
        """`why` is "done", "denied", "interrupted", "limit" or "exit"."""

    def begin(self, text):
        words = set(re.findall(r"\w+", text))
        if "approve" in words:
            self.ask(approval())
        elif "choose" in words:
            self.ask(Menu("single", "Which colour?", ["Red", "Green", "Blue", WRITES]))
        elif "several" in words:
            self.ask(Menu("multiple", "Which toppings?", ["Cheese", "Ham", "Olives"]))
        elif "limit" in words:
            self.end("limit", LIMIT)
        elif "exit" in words:
            self.end("exit", "Bye.")
            os.write(1, b"\x1b[2J\x1b[HBye.\r\n")
            sys.exit()
        elif not words & {"hold", "early"}:
            self.end("done", "Noted.")

    def ask(self, menu):
        self.menu = menu
        self.on_menu(menu)

    def end(self, why, reply):
        self.prompt = None
        self.history.append(({"done": "● ", "limit": "∷ "}.get(why, "  ⎿  "), reply))
        self.on_turn_end(why, reply)
        self.record(end=why)

    def record(self, **entry):
        with self.log.open("a") as file:
            file.write(json.dumps(entry) + "\n")

    def paste(self, text):
        if self.menu:
            self.menu.paste(text)
        else:
            self.draft += text.replace("\r", "\n")
            self._pasted_at = time.monotonic()
            self._pastes += 1

    def press(self, key):
        if self.menu:
            if (labels := self.menu.take(key)) is not None:
                self._choose(labels)
        elif key == ESCAPE and self.prompt:
            if "early" in self.prompt:
                self.draft = self.prompt
            self.end("interrupted", "Interrupted · What should Claude do instead?")
        elif key == ENTER:
            self._enter()
        elif key == "\x15":
            self.draft = self.draft[: self.draft.rfind("\n") + 1]
        elif key == "\x7f":
            self.draft = self.draft[:-1]
        elif key.isprintable():
            self.draft += key

    def _choose(self, labels):
        menu, self.menu = self.menu, None
        self.on_choice(menu, labels)
        self.record(choice=labels)
        if labels in ([], ["No"]):
            self.end("denied", "Interrupted · What should Claude do instead?")
        else:
            self.end("done", f"You chose {', '.join(labels)}.")

    def _enter(self):
        if time.monotonic() - self._pasted_at < PASTE_GUARD_S or self._file("deaf").exists():
            return
        if self.draft.endswith("\\"):
            self.draft = self.draft[:-1] + "\n"
        elif text := self.draft.strip():
            self.draft, self.prompt = "", text
            self.history.append(("❯ ", text[:200]))
            self.on_submit(text)
            self.record(submit=text)
            self.begin(text)

    def _file(self, ending):
        return Path(f"{self.log}.{ending}")

    def _follow_files(self):
        if self.prompt and not self.menu and self._file("release").exists():
            self._file("release").unlink()
            self.end("done", "Released.")
        if self._file("ask").exists():
            self._file("ask").unlink()
            self.ask(approval())

    def rows(self, width):
        rows = [" \x1b[1mMock Code\x1b[0m", ""]
        for mark, text in self.history[-20:]:
            rows += [*_wrapped(text, mark, width), ""]
        if self.menu:
            return rows + self.menu.rows(width)
        if self.prompt:
            rows += ["\x1b[38;5;174m✻ Working…\x1b[0m", ""]
        lines = self.draft.split("\n")
        if len(self.draft) > 800 or len(lines) > 3:
            lines = [f"[Pasted text #{self._pastes} +{len(lines) - 1} lines]"]
        box = [row for at, line in enumerate(lines) for row in _wrapped(line, "  " if at else "❯ ", width)]
        if not self.draft:
            box = ['❯ \x1b[2mTry "fix the tests"\x1b[0m']
        return [
            *rows,
            "─" * width,
            *box,
            "─" * width,
            "  esc to interrupt" if self.prompt else "  ? for shortcuts",
        ]

    def run(self):
        tty.setraw(0)
        os.write(1, b"\x1b[?2004h")
        decode, unread, drawn = codecs.getincrementaldecoder("utf-8")("replace").decode, "", None
        while True:
            self._follow_files()
            width, height = os.get_terminal_size()
            if (rows := self.rows(width)[-height:]) != drawn:
                drawn = rows
                whole = "\r\n".join(f"\x1b[2K{row}" for row in rows + [""] * (height - len(rows)))
                os.write(1, f"\x1b[H{whole}".encode())
            if select.select([0], [], [], 0.05)[0]:
                if not (data := os.read(0, 1 << 16)):
                    return
                unread += decode(data)
                while found := _INPUT.match(unread):
                    unread = unread[found.end() :]
                    self.press(found[0]) if found[1] is None else self.paste(found[1])


def entries(log, kind):
    """What a run has recorded of one kind: "submit", "choice" or "end"."""
    lines = Path(log).read_text().split("\n")[:-1] if Path(log).exists() else []
    return [entry[kind] for entry in map(json.loads, lines) if kind in entry]


if __name__ == "__main__":
    MockTui(sys.argv[1]).run()
