"""What an agent's screen says about it."""

import re
from typing import Literal, NamedTuple

from zsx.core.limit_text import reset_time
from zsx.drivers.panes.screens.menu_reading import read_menu
from zsx.drivers.panes.screens.menus import Menu
from zsx.drivers.panes.screens.rules import InputRules, TurnRules, rules_for
from zsx.drivers.panes.screens.screen import Screen


class Sight(NamedTuple):
    doing: Literal["working", "idle"] | None  # None when it cannot be told, and under a menu
    menu: Menu | None
    limit: tuple[str, int] | None  # the banner, and when it resets if it was written just now
    text: str
    draft: str | None = None  # what its input holds; None when no input is seen


def read_screen(agent: str | None, ansi: str, now_ms: int) -> Sight:
    rules = rules_for(agent)
    screen = Screen(rules.ornament.sub(" ", ansi))
    text = screen.text
    box = next(filter(None, (pattern.search(text) for pattern in rules.input.boxes)), None)
    if found := read_menu(screen, rules.menu, box.start("footer") if box else 0):
        menu, start = found
        return Sight(None, menu, _limit(text[:start].rstrip(), rules.turn, now_ms), text)
    above = text[: box.start()].rstrip() if box else text
    draft = _draft(screen, box, rules.input) if box else None
    if rules.turn.working.search(above) or (box and rules.turn.working_footer.search(box["footer"])):
        return Sight("working", None, None, text, draft)
    return Sight("idle" if box else None, None, _limit(above, rules.turn, now_ms), text, draft)


def _draft(screen: Screen, box: re.Match[str], rules: InputRules) -> str:
    draft = rules.margin.sub("", box["input"]).strip()
    if not draft or rules.folded.search(draft):  # which may be drawn faint
        return draft
    if rules.placeholder.search(draft):
        return ""
    return rules.margin.sub("", screen.without_ghost(*box.span("input"))).strip()


def _limit(above: str, rules: TurnRules, now_ms: int) -> tuple[str, int] | None:
    if not (found := rules.banner.search(above)):
        return None
    banner = " ".join(re.sub(r"(?<=\w/)\n *", "", found["banner"]).replace("┃", "").split())
    resets_at = reset_time(banner, now_ms)
    return None if resets_at is None else (banner, resets_at)
