import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from zsx.core.text import clipped, one_line, revealed, split_open_escape, terminal_safe, valid_data

hostile = st.text(st.sampled_from("\x1b\x9b[]0;2Jm\x07\\\r\n\ta \u202e\u2028\ud83d\ude00\udcff"), max_size=20)


@pytest.mark.prevents("raw control code")
@given(hostile)
def test_no_control_code_gets_through(text):
    for safe in (terminal_safe(text), one_line(text, 8), revealed(text)):
        assert all(char in "\n\t" or unicodedata.category(char) not in ("Cc", "Cf", "Cs") for char in safe)
        assert terminal_safe(safe) == safe
    assert len(one_line(text, 8)) <= 8 and "\n" not in one_line(text)


@pytest.mark.prevents("invalid Unicode", "raw control code")
@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("\x1b[2J\x1b]0;title\x07\x1b[31mred\x1b[0m", "red"),
        ("10%\r90%\r\nnext", "90%\nnext"),
        ("\ud83d\ude00 \ud83d", "😀 \ufffd"),
        ("[/ [a=1] 👩‍💻\t日本語", "[/ [a=1] 👩‍💻\t日本語"),
    ],
)
def test_what_a_terminal_is_shown(text, shown):
    assert terminal_safe(text) == shown


def test_an_escape_sequence_is_dropped_whole_wherever_a_stream_splits_it():
    text = "a\x1b[1;31mb\x1b]0;title\x07c\x1b]8;;url\x1b\\d\x9b2Je"
    for cut in range(len(text)):
        ready, held = split_open_escape(text[:cut])
        assert terminal_safe(ready) + terminal_safe(held + text[cut:]) == "abcde"


def test_an_approval_shows_what_a_terminal_would_hide():
    assert revealed("rm x\rls\u200b") == "rm x<U+000D>ls<U+200B>"


@pytest.mark.prevents("invalid Unicode")
def test_nested_data_is_made_valid():
    assert valid_data({"\udcff": [("\ud83d", 1)]}) == {"\ufffd": [["\ufffd", 1]]}


def test_clipping_keeps_both_ends():
    assert clipped("abcdefgh", 4) == "ab\n[… 4 characters cut …]\ngh"
