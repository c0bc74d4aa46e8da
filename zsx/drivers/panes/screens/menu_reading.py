"""Finding the menu that ends a screen."""

import re
import textwrap
from hashlib import blake2b
from typing import NamedTuple

from zsx.drivers.panes.screens.menus import Menu, Option, Role
from zsx.drivers.panes.screens.rules import MenuRules
from zsx.drivers.panes.screens.screen import Screen, squeezed

_ROW = re.compile(
    r" *(?:[↑↓] +(?=\d))?(?:(?P<number>\d{1,3})[.)] +)?(?P<rest>(?:\[(?P<tick>[ xX✔✓*])\] +)?(?P<label>.*))"
)
_SHORTCUT = re.compile(r" \((?:\w|esc|shift\+tab)\)$")
_RULE = re.compile(r" *[─╌]+$")
_MOST_ROWS_UNDER = 9


class _List(NamedTuple):
    options: list[Option]
    cursor: int
    start: int  # in the screen's text


def read_menu(screen: Screen, rules: MenuRules, start: int) -> tuple[Menu, int] | None:
    """The menu that comes after `start` in the screen's text, and where it begins."""
    buttons = _buttons(screen, rules)
    if not (found := buttons or _list(screen.text, rules, start)):
        return None
    above = screen.text[: found.start].rstrip()
    top = max((each.end() for each in rules.top.finditer(above)), default=0)
    numbers = [option.number for option in found.options if option.number]
    is_cut = bool(rules.cut.search(screen.text, top)) or min(numbers, default=1) > 1
    menu = _approval(above, found, rules) or _question(above[top:], found, rules)
    # The options are left out, as they scroll and can be written in.
    same = squeezed(f"{menu.tool} {menu.subject} {menu.reason} {menu.diff}")
    key = blake2b(same.encode(errors="replace"), digest_size=8).hexdigest()
    menu = menu._replace(key=key, is_cut=menu.is_cut or is_cut, is_sideways=bool(buttons))
    return menu, above.rfind("\n", 0, top) + 1 if _RULE.search(above[:top]) else top


def _approval(above: str, found: _List, rules: MenuRules) -> Menu | None:
    options = _with_roles(found.options, {"allow": rules.allow, "always": rules.always, "deny": rules.deny})
    if not {"allow", "deny"} <= {option.role for option in options}:
        return None
    for rule in rules.approvals:
        if asked := rule.pattern.search(above):
            # Rows stay rows: to join two could pass a second command off as an argument.
            parts = {name: _part(asked, name, rules) for name, text in asked.groupdict().items() if text}
            reason = " ".join(f"{parts.get('reason', '')} {parts.get('note', '')}".split())
            tool = rule.tool or parts.get("tool", "").lower()
            is_cut = "cut" in asked.groupdict()
            return Menu(
                "", parts.get("subject", ""), options, found.cursor, tool, reason, parts.get("diff"), is_cut
            )
    return None


def _part(asked: re.Match[str], name: str, rules: MenuRules) -> str:
    start, end = asked.span(name)
    row_start = asked.string.rfind("\n", 0, start) + 1
    indent = len(re.split(r"[^ │┃]", asked.string[row_start:start])[0])
    return _tidied(" " * indent + asked.string[start:end], rules)


def _question(head: str, found: _List, rules: MenuRules) -> Menu:
    options = _with_roles(found.options, {"writes": rules.writes})
    subject = _tidied(head, rules) or " / ".join(option.label for option in options)
    return Menu("", subject, options, found.cursor)


def _with_roles(options: list[Option], roles: dict[Role, re.Pattern[str]]) -> tuple[Option, ...]:
    return tuple(
        option._replace(role=next((role for role in roles if roles[role].search(option.label)), option.role))
        for option in options
    )


def _unframed(text: str, rules: MenuRules) -> str:
    return rules.frame.sub(lambda frame: " " * len(frame[0]), text)


def _tidied(text: str, rules: MenuRules) -> str:
    text = rules.cut.sub("", rules.noise.sub("", _unframed(text, rules)))
    return re.sub(r"\n{3,}", "\n\n", textwrap.dedent(re.sub(r"(?m) +$", "", text))).strip("\n")


def _buttons(screen: Screen, rules: MenuRules) -> _List | None:
    if not (row := rules.buttons.search(screen.text)):
        return None
    labels = list(re.compile(r"\S+(?: \S+)*").finditer(screen.text, *row.span("buttons")))
    plain = screen.styles[row.start("buttons") - 2].background
    lit = (at for at, label in enumerate(labels) if screen.styles[label.start()].background != plain)
    return _List([Option(label[0]) for label in labels], next(lit, -1), row.start())


def _list(text: str, rules: MenuRules, start: int) -> _List | None:
    cursors = list(re.compile(rf"(?m)^[ │┃]*([{rules.cursors}]) +\S").finditer(text, start))
    if not cursors:
        return None
    mark = cursors[-1].start(1)
    rows = [row.rstrip() for row in _unframed(f"{text[:mark]} {text[mark + 1 :]}", rules).split("\n")]
    at = text.count("\n", 0, mark)
    parsed = [found for row in rows if (found := _ROW.match(row))]
    first, last = _extent(parsed, at, rules)
    under = "\n".join(rows[last + 1 :]).strip()
    is_numbered = any(row["number"] for row in parsed[first : last + 1])
    is_hinted = rules.hint.search(" ".join(under.rpartition("\n\n")[2].split()))
    if not (is_hinted or (is_numbered and not under and not rules.needs_hint)):
        return None
    if len(re.findall(r"(?m)^.", under)) > _MOST_ROWS_UNDER or re.search(r"(?m)^[●•✻⏺] ", under):
        return None
    width = max(map(len, text.split("\n")))
    options, starts = _options(parsed[first : last + 1], is_numbered, width, rules)
    if len(options) < 2 and not is_numbered:
        return None
    cursor = sum(first + row <= at for row in starts) - 1
    return _List(options, cursor, sum(len(row) + 1 for row in text.split("\n")[:first]))


def _extent(rows: list[re.Match[str]], at: int, rules: MenuRules) -> tuple[int, int]:
    """The first and the last row of the options around the cursor's."""
    anchor = at
    if rules.finish.search(rows[at]["label"]):
        anchor = next((row for row in range(at, -1, -1) if rows[row]["tick"]), at)
    column, number = rows[anchor].start("rest"), rows[anchor]["number"]
    ends = []
    for step in (-1, 1):
        end, expected = anchor, int(number or 0) + step
        for index in range(anchor + step, len(rows) if step > 0 else -1, step):
            row = rows[index]
            if number and row["number"] == str(expected) and abs(row.start("rest") - column) <= 1:
                end, expected = index, expected + step
            elif not row[0] or _RULE.match(row[0]):
                if not number:
                    break
            elif _indent(row) < column - 1 or (not number and _indent(row) < column):
                break
            elif (step > 0 and end == index - 1) or (not number and _indent(row) == column):
                end = index
        ends.append(end)
    return ends[0], max(ends[1], at)


def _indent(row: re.Match[str]) -> int:
    return len(row[0]) - len(row[0].lstrip())


def _options(
    rows: list[re.Match[str]], is_numbered: bool, width: int, rules: MenuRules
) -> tuple[list[Option], list[int]]:
    """And the row on which each begins."""
    options: list[Option] = []
    starts: list[int] = []
    column = rows[0].start("rest")
    for index, row in enumerate(rows):
        if not (words := row[0].strip()) or _RULE.match(words) or re.fullmatch(r"\(\d+/\d+\)", words):
            continue
        before = rows[index - 1][0] if index else ""
        is_wrapped = len(before) + len(words.split()[0]) >= width - 4
        is_finish = bool(rows[0]["tick"] and rules.finish.search(words) and _indent(row) <= column)
        if is_numbered:
            begins = bool(row["number"]) and _indent(row) < column
        else:
            begins = _indent(row) == column and not (is_wrapped and words[0].islower())
        if begins or is_finish or not options:
            label, _, description = row["label"].partition("  ")
            number = int(row["number"]) if row["number"] else None
            is_ticked = row["tick"] != " " if row["tick"] else None
            options.append(
                Option(label, description.strip(), number, is_ticked, "finish" if is_finish else "")
            )
            starts.append(index)
        elif (last := options[-1]).description or not (before and (is_wrapped or words[0].islower())):
            options[-1] = last._replace(description=f"{last.description} {words}".strip())
        else:
            is_split = len(before.split()[-1]) + len(words.split()[0]) > width - column or before[-1] in "-/"
            gap = "" if is_split and (len(before) >= width - 1 or before[-1] in "-/") else " "
            options[-1] = last._replace(label=last.label + gap + words)
    return [each._replace(label=_SHORTCUT.sub("", each.label).rstrip(" ✔✓")) for each in options], starts
