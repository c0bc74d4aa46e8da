"""A menu on an agent's screen, the request that it becomes, and what an answer to that means."""

from typing import Literal, NamedTuple

from zsx.core import commands as cmd
from zsx.core.errors import UsageError
from zsx.core.values import Request
from zsx.drivers.panes.screens.screen import squeezed

Role = Literal["", "allow", "always", "deny", "writes", "finish"]
CUT = "The screen shows only part of this. Attach to see it all."


class Option(NamedTuple):
    label: str
    description: str = ""
    number: int | None = None
    is_ticked: bool | None = None  # None without a box
    role: Role = ""


class Menu(NamedTuple):
    key: str  # the same wherever the cursor and the ticks are, and at any width
    subject: str
    options: tuple[Option, ...]  # those in view
    cursor: int
    tool: str | None = None  # of an approval
    reason: str = ""
    diff: str | None = None
    is_cut: bool = False
    is_sideways: bool = False

    @property
    def is_multiple(self) -> bool:
        return any(option.is_ticked is not None for option in self.options)

    @property
    def offered(self) -> list[Option]:
        return [option for option in self.options if option.role not in ("writes", "finish")]

    def having(self, role: Role) -> Option | None:
        return next((option for option in self.options if option.role == role), None)


class Picks(NamedTuple):
    """With no option, the menu is to be dismissed."""

    options: tuple[Option, ...] = ()
    written: str = ""  # into the option that takes any text
    told: str = ""  # to the agent, once the menu has gone


def request_for(menu: Menu, id: str) -> Request:
    notes = [menu.reason, CUT if menu.is_cut else ""]
    if menu.tool is not None:
        always = (option.label,) if (option := menu.having("always")) else ()
        return Request(id, "approval", "", menu.tool, menu.subject, _lines(notes), menu.diff, always)
    notes += [f"{each.label}: {each.description}" for each in menu.offered if each.description]
    options = tuple(each.label for each in menu.offered)
    return Request(
        id, "question", "", "ask", menu.subject, _lines(notes), options=options, multiple=menu.is_multiple
    )


def check_answer(menu: Menu, answer: cmd.Answer) -> None:
    picks_for(menu, answer)


def picks_for(menu: Menu, answer: cmd.Answer) -> Picks:
    text = answer.text.strip()
    if answer.choice == "deny":
        refusal = menu.having("deny")
        return Picks((refusal,) if refusal else (), told=text)
    if menu.tool is not None:
        if answer.choice == "reply" or not (option := menu.having(answer.choice)):
            raise UsageError(f"This approval does not offer “{answer.choice}”. Allow it or deny it.")
        return Picks((option,))
    if answer.choice != "reply" or not text:
        raise _no_such_option(menu, "This is a question")
    if not _named(menu, text):
        text = request_for(menu, "").meant_by(text)
    lines = [line.strip() for line in text.splitlines() if line.strip()] if menu.is_multiple else [text]
    options = tuple(dict.fromkeys(option for line in lines if (option := _named(menu, line))))
    if not (others := [line for line in lines if not _named(menu, line)]):
        return Picks(options)
    if not (writes := menu.having("writes")):
        raise _no_such_option(menu, f"“{others[0][:60]}” is not one of the options")
    return Picks((*options, writes), written=" ".join(", ".join(others).split()))


def _named(menu: Menu, text: str) -> Option | None:
    """Exactly, or else whatever its case and wrapping."""
    found = [each for each in menu.offered if each.label == text] or [
        each
        for each in menu.offered
        if squeezed(each.label).casefold() == (squeezed(text).casefold() or None)
    ]
    if len(found) > 1:
        raise UsageError(f"Several options read “{text}”. Attach, and choose there.")
    return found[0] if found else None


def _no_such_option(menu: Menu, cause: str) -> UsageError:
    return UsageError(f"{cause}. Reply with one of: {'; '.join(each.label for each in menu.offered)}.")


def _lines(notes: list[str]) -> str:
    return "\n".join(filter(None, notes))
