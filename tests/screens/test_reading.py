import random
import re

import pytest

from tests.screens.helpers import CAPTURED, NOW, captured, seen
from zsx.core.commands import Answer
from zsx.core.errors import UsageError
from zsx.drivers.panes.screens.menus import check_answer, picks_for, request_for
from zsx.drivers.panes.screens.reading import read_screen
from zsx.drivers.panes.screens.rules import agents

HOUR = 3_600_000
INPUTS = {
    "claude-idle": ("idle", ""),
    "claude-working": ("working", ""),
    "claude-working-40": ("working", ""),
    "claude-queued": ("working", ""),
    "claude-interrupted": ("idle", "do-slow"),
    "claude-quote": ("idle", ""),
    "claude-transcript": (None, None),
    "claude-popup": ("idle", "/"),
    "claude-pasted": ("idle", "[Pasted text #1 +2999 lines]"),
    "claude-bang-empty": ("idle", "!"),
    "claude-draft": ("idle", "one\n\n    two"),
    "codex-working": ("working", ""),
    "codex-working-40": ("working", ""),
    "codex-interrupted": ("idle", ""),
    "codex-quote": ("idle", ""),
    "codex-popup": ("idle", "/"),
    "codex-shaded": ("idle", ""),
    "gemini-idle": ("idle", ""),
    "gemini-working": ("working", ""),
    "gemini-draft": ("idle", "one\n\n     two"),
    "opencode-idle": ("idle", ""),
    "opencode-working": ("working", ""),
    "pi-idle": ("idle", ""),
    "pi-working": ("working", ""),
    "pi-draft": ("idle", "one\n\n  two"),
}
APPROVALS = {  # the tool, how the subject begins, and how "always" does
    "claude-bash": ("bash", "npm run build", "Yes, and don't ask again for npm run *, python3"),
    "claude-edit": ("edit", "notes61.txt", "Yes, and switch to accept edits"),
    "claude-fetch": ("fetch", "Claude wants to fetch", "Yes, and don't ask again for 127.0.0.1"),
    "codex-bash": ("bash", "npm run build", "Yes, and don't ask again for commands that start with `npm"),
    "codex-edit": ("edit", "/opt/zz-notes.txt", "Yes, and don't ask again for these files"),
    "gemini-bash": ("bash", "touch made.txt", "Allow for this session"),
    "opencode-bash": ("bash", "touch made.txt", "Allow always"),
}
QUESTIONS = {  # part of the subject, the first options, and the cursor
    "claude-trust": ("Trust this folder?", ("No, exit", "Yes, I trust this folder"), 0),
    "claude-key": ("use this API key?", ("Yes", "No (recommended)"), 1),
    "claude-ask": ("Which colour", ("Red", "Green", "Blue"), 0),
    "claude-tabs-next": ("Which toppings", ("Cheese", "Ham", "Olives"), 4),
    "claude-review": ("Toppings:  Cheese", ("Submit answers", "Cancel"), 0),
    "claude-plan": ("1. Do a\n2. Do b", ("Yes, and use auto mode", "Yes, manually approve edits"), 0),
    "claude-model": ("Select model", ("Default (recommended)", "Opus", "Fable"), 0),
    "codex-trust": ("Trust this folder?", ("Trust and continue", "Back to Agent Command Center"), 0),
    "codex-ask": ("Which colour?", ("Red", "Green", "None of the above"), 0),
    "codex-model": ("Select Model", ("GPT-6.3-Astra (current)", "GPT-6.2-Sol"), 0),
    "pi-model": ("Only showing models", ("claude-sonnet-4-5 [anthropic]",), 0),
}


def colourless(screen):
    return re.sub(r"\x1b\[[\d;]*m", "", screen)


def request(name):
    return request_for(seen(name).menu, "r")


@pytest.mark.prevents("misread pane")
@pytest.mark.parametrize("name", INPUTS)
def test_what_an_agent_is_doing_and_what_its_input_holds(name):
    for change in (str, colourless, lambda screen: screen + "   \n" * 20):
        sight = seen(name, change)
        assert (sight.doing, sight.draft, sight.menu, sight.limit) == (*INPUTS[name], None, None)


def test_a_suggestion_is_no_draft():
    assert seen("claude-ghost").draft == "/model"
    suggested = "❯\xa0\x1b[7mr\x1b[0;2mun the tests\x1b[0m"
    assert seen("claude-idle", lambda screen: re.sub("❯.*", suggested, screen)).draft == ""


def test_a_draft_that_fills_the_screen():
    assert seen("codex-tall").draft.startswith("b\n  a\n")


@pytest.mark.parametrize("name", APPROVALS)
def test_an_approval(name):
    tool, subject, always = APPROVALS[name]
    asked = request(name)
    assert (asked.kind, asked.tool) == ("approval", tool)
    assert asked.subject.startswith(subject)
    assert asked.always[0].startswith(always)
    assert "only part" not in asked.reason
    picked = [picks_for(seen(name).menu, Answer("r", choice)).options[0] for choice in ("allow", "deny")]
    assert re.fullmatch("Yes|Yes, proceed|Allow once", picked[0].label)
    assert re.match("No|Reject", picked[1].label)


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_a_command_is_whole_or_said_to_be_cut(agent):
    assert request(f"{agent}-bash-40").subject.endswith("here\npython3 second.py")
    assert "1 one" in request(f"{agent}-edit").diff.replace("+", "")
    huge = request(f"{agent}-huge")
    assert (huge.tool, "only part" in huge.reason) == ("bash", True)


@pytest.mark.parametrize("name", QUESTIONS)
def test_a_question(name):
    subject, options, cursor = QUESTIONS[name]
    asked = request(name)
    assert (asked.kind, asked.options[: len(options)], seen(name).menu.cursor) == (
        "question",
        options,
        cursor,
    )
    assert subject in asked.subject
    assert asked.multiple == (name == "claude-tabs-next")
    assert seen(name, colourless).menu == seen(name).menu


def test_a_menus_key_outlasts_its_width_cursor_and_ticks():
    pairs = [
        ("claude-bash", "claude-bash-40"),
        ("codex-bash", "codex-bash-40"),
        ("claude-tabs", "claude-tabs-other"),
        ("claude-tabs-2", "claude-tabs-next"),
    ]
    assert [seen(one).menu.key for one, _ in pairs] == [seen(other).menu.key for _, other in pairs]
    assert len({seen(one).menu.key for one, _ in pairs}) == len(pairs)
    another = seen("claude-bash", lambda screen: screen.replace("second.py", "second.sh"))
    assert another.menu.key != seen("claude-bash").menu.key


def test_an_option_is_the_same_however_it_is_wrapped():
    assert request("codex-bash-40").always == request("codex-bash").always


@pytest.mark.parametrize(
    ("name", "choice", "text", "labels", "written"),
    [
        ("claude-ask", "reply", "green", ["Green"], ""),
        ("claude-ask", "reply", "3", ["Blue"], ""),
        ("claude-ask", "reply", "dark\nred", ["Type something else"], "dark red"),
        ("claude-ask", "deny", "", [], ""),
        ("claude-tabs-2", "reply", "Ham\nfigs", ["Ham", "Type something else"], "figs"),
        ("claude-tabs-2", "reply", "1, 3", ["Cheese", "Olives"], ""),
    ],
)
def test_what_an_answer_picks(name, choice, text, labels, written):
    picks = picks_for(seen(name).menu, Answer("r", choice, text))
    assert ([option.label for option in picks.options], picks.written) == (labels, written)


@pytest.mark.parametrize(
    ("name", "choice", "text"),
    [("claude-trust", "allow", ""), ("claude-trust", "reply", "Yes"), ("claude-bash", "reply", "Yes")],
)
def test_an_answer_that_fits_no_option(name, choice, text):
    with pytest.raises(UsageError):
        check_answer(seen(name).menu, Answer("r", choice, text))


def test_a_limit_is_read_in_its_own_zone():
    reason, resets_at = seen("claude-limit").limit
    assert reason.endswith("resets 3pm (Europe/Paris)")
    assert resets_at == NOW + 4 * HOUR
    assert NOW < seen("codex-limit").limit[1] < NOW + 28 * HOUR  # local


@pytest.mark.parametrize(
    "change",
    [
        lambda screen: screen.replace("resets 3pm", "sorry"),
        lambda screen: screen.replace("You've hit your limit", "Down"),
        lambda screen: screen.replace("Paris)\n", "Paris)\n\n❯ go on\n"),
    ],
    ids=["no time", "no limit", "before the last prompt"],
)
def test_what_is_no_limit(change):
    assert seen("claude-limit", change).limit is None


def test_an_unknown_program_is_never_called_idle_and_a_list_is_no_menu():
    assert read_screen("aider", captured("claude-idle"), NOW).doing is None
    assert read_screen(None, captured("codex-working"), NOW).doing == "working"
    listed = "Pick one\n> 1. Tea\n  2. Coffee\n"
    assert read_screen(None, listed, NOW).menu is None
    menu = read_screen(None, listed + "\nEnter to select", NOW).menu
    assert (menu.tool, [option.label for option in menu.options]) == (None, ["Tea", "Coffee"])


def test_any_mix_of_rows_can_be_read():
    chance = random.Random(7)
    screens = [captured(path.stem).split("\n") for path in sorted(CAPTURED.iterdir())]
    menus = 0
    for _ in range(1500):
        rows = [row for row in chance.choice(screens) if chance.random() < 0.9]
        rows.insert(chance.randrange(len(rows) + 1), chance.choice(chance.choice(screens)))
        width = chance.choice([5, 30, 999, 999])
        if menu := read_screen(
            chance.choice([*agents(), None]), "\n".join(row[:width] for row in rows), NOW
        ).menu:
            menus += 1
            assert -menu.is_sideways <= menu.cursor < len(menu.options)
    assert menus > 50
