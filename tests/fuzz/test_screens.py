"""Whatever a pane shows is read without a fault, by any agent's rules."""

from contextlib import suppress

from tests.fuzz.mutating import ODD_TEXT, fuzzed, spoilt_list, spoilt_text
from tests.screens.helpers import CAPTURED, NOW, captured
from zsx.core.commands import Answer
from zsx.core.errors import UsageError
from zsx.drivers.panes.screens.menus import picks_for, request_for
from zsx.drivers.panes.screens.reading import read_screen
from zsx.drivers.panes.screens.rules import agents

NAMES = sorted(path.stem for path in CAPTURED.glob("*.txt"))
BITS = [*ODD_TEXT, *"❯›●→│┃─╌", "❯ 1. ", "[x] ", "Submit", "\x1b[38;2m", "\x1b[48;5;9m", "\x1b[2m", "\x1b]0;"]


def test_words_after_a_blank_row_describe_the_option_above():
    screen = "Which?\n❯ 1. One\n\n     more\n  2. Two\n\nenter to confirm"
    assert read_screen(None, screen, NOW).menu.options[0][:2] == ("One", "more")


@fuzzed(300)
def test_a_spoilt_screen_is_read_and_its_menu_can_be_answered(random):
    name = random.choice(NAMES)
    rows = spoilt_list(random, captured(name).rstrip().split("\n"))
    for _ in range(random.choice([1, 3, 10]) if rows else 0):
        at = random.randrange(max(0, len(rows) - random.choice([8, 99])), len(rows))
        rows[at] = spoilt_text(random, rows[at], BITS)
    agent = random.choice([name.partition("-")[0], random.choice([None, *agents()])])
    if menu := read_screen(agent, "\n".join(rows), NOW).menu:
        assert -1 <= menu.cursor < len(menu.options)
        request = request_for(menu, "r")
        with suppress(UsageError):
            answer = (
                Answer("r", "reply", random.choice([*request.options, "1", "²"]))
                if menu.tool is None
                else Answer("r", "allow")
            )
            assert set(picks_for(menu, answer).options) <= set(menu.options)
